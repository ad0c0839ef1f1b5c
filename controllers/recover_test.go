package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func (w *world) node(name string) *corev1.Node {
	w.Helper()
	node := &corev1.Node{}
	w.must(w.cluster.Client.Get(w.Context(), client.ObjectKey{Name: name}, node))
	return node
}

func (w *world) awaitTainted(name string, want bool) {
	w.Helper()
	lab.Eventually(w, func() error {
		taints := w.node(name).Spec.Taints
		if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.NoTrunkTaint }) != want {
			return fmt.Errorf("node %s has the taints %v", name, taints)
		}
		return nil
	})
}

func TestRecoverTaintsAStuckNodeAndDeletesOnlyAnEmptyOne(t *testing.T) {
	w := newWorld(t)
	w.pool("web")
	for _, name := range []string{"empty", "occupied", "served-later"} {
		w.launch(stuck(name, "web", "r8a.xlarge").StuckSince(time.Now()))
		w.create(fixture.Rejection(name, "r8a.xlarge", time.Now()))
		pod := protectedPodOn(name)
		if pod.Name, pod.Annotations = "on-"+name, nil; name == "empty" {
			pod.OwnerReferences = podENIPod("", "DaemonSet", "agent").OwnerReferences
		}
		w.create(pod)
	}
	w.patch(w.node("occupied"), `{"spec": {"taints": [{"key": "theirs", "effect": "NoSchedule"}]}}`)
	w.create(podENIPod("waits", "Job", "report"))
	w.policy("default", pinned)

	w.start().awaitEvent(nodepool.EventNodeTainted, "occupied", v1alpha1.NoTrunkTaint)
	w.awaitEvent(nodepool.EventNodeClaimDeleted, "empty")
	// The node "empty" outlives its NodeClaim here, as it does while EC2 terminates it.
	s := w.await("default", func(s status) bool { return ready(v1alpha1.ReasonProtected)(s) && s.OffendingNodeCount == 2 })
	if w.rest(); !slices.Equal(w.claims(), []string{"occupied", "served-later"}) || s.OffendingNodes[0].Reason != v1alpha1.OffenceAbandoned {
		t.Errorf("the NodeClaims are %v, and the offending nodes %v", w.claims(), s.OffendingNodes)
	}

	served := w.node("served-later")
	served.Status.Allocatable[fixture.PodENI] = podENIPod("", "", "").Spec.Containers[0].Resources.Requests[fixture.PodENI]
	w.must(w.cluster.Client.Status().Update(t.Context(), served))
	w.awaitTainted("served-later", false)

	w.awaitTainted("occupied", true)
	w.remove(named("default"))
	w.awaitTainted("occupied", false)
	if taints := w.node("occupied").Spec.Taints; len(taints) != 1 || taints[0].Key != "theirs" {
		t.Errorf("the node is left with %v", taints)
	}
}

func TestARefusedTaintIsReported(t *testing.T) {
	w := newWorld(t)
	w.forbidden = "/nodes/hopeless"
	w.pool("web")
	w.launch(stuck("hopeless", "web", "r8a.xlarge"))
	w.create(podENIPod("waits", "Job", "report"))
	w.policy("default", pinned)
	w.start().await("default", func(s status) bool {
		return strings.Contains(message(s, v1alpha1.ConditionReady), "could not change the taints of node hopeless")
	})
}

func TestAPodThatHasJustBeenScheduledIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	pod := podENIPod("lucky", "ReplicaSet", "shop")
	w.must(w.cluster.Client.Create(t.Context(), pod))
	seen := kube.DecodePod(pod).Identity
	w.must(w.cluster.Client.SubResource("binding").Create(t.Context(), pod, &corev1.Binding{Target: corev1.ObjectReference{Name: "node"}}))
	api, err := kube.NewClient(w.cluster.Config, namespace)
	w.must(err)
	if err := api.DeletePod(t.Context(), seen); !apierrors.IsConflict(err) {
		t.Errorf("got %v", err)
	}
}
