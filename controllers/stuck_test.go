package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const deleting = pinned + ", stuckNodeClaims: {action: Delete}"

func (w *world) claims() (names []string) {
	w.Helper()
	claims := fixture.ListOf(fixture.NodeClaimKind)
	w.must(w.cluster.Client.List(w.Context(), claims))
	for _, claim := range claims.Items {
		names = append(names, claim.GetName())
	}
	return names
}

func (w *world) awaitClaims(count int) {
	w.Helper()
	lab.Eventually(w, func() error {
		if names := w.claims(); len(names) != count {
			return fmt.Errorf("got the NodeClaims %v, want %d", names, count)
		}
		return nil
	})
}

func protectedPodOn(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "job", Namespace: namespace, Annotations: map[string]string{fixture.DoNotDisrupt: "30m"}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "job", Image: "job"}}},
	}
}

func TestOnlyAHopelessNodeClaimIsDeleted(t *testing.T) {
	w := newWorld(t)
	mark := map[string]string{fixture.DoNotDisrupt: "true"}
	w.pool("web")
	w.pool("blocked", family("r8a"))
	for _, name := range []string{"cautious", "suspended"} {
		w.create(fixture.NodePool{Name: name, Labels: map[string]string{"kind": name}}.Object())
		w.launch(stuck("in-"+name+"-pool", name, "r8a.xlarge"))
	}
	w.launch(stuck("would-launch-again", "blocked", "r8a.xlarge"))
	w.launch(stuck("young", "web", "r8a.xlarge").StuckSince(time.Now()))
	w.launch(stuck("supported", "web", "m5.large"))
	w.launch(stuck("excluded-but-supported", "web", "c5.large"))
	markedClaim, markedNode := stuck("marked-claim", "web", "r8a.xlarge"), stuck("marked-node", "web", "r8a.xlarge")
	markedClaim.Annotations = mark
	w.launch(markedClaim)
	node := markedNode.Node()
	node.Annotations = mark
	w.create(node.Object(), markedNode.Object())
	w.launch(stuck("marked-pod", "web", "r8a.xlarge"))
	w.create(protectedPodOn("marked-pod"))
	spared := w.claims()
	w.launch(stuck("z-hopeless", "web", "r8a.xlarge"))
	w.policy("default", deleting+", instanceTypes: {exclude: [c5.large]}")
	w.policy("cautious", pinned+", stuckNodeClaims: {action: Report}, nodePoolSelector: {matchLabels: {kind: cautious}}")
	w.policy("suspended", deleting+", suspend: true, nodePoolSelector: {matchLabels: {kind: suspended}}")

	w.start().awaitEvent(nodepool.EventNodeClaimDeleted, "z-hopeless", "r8a.xlarge")
	w.rest()
	if left := w.claims(); !slices.Equal(left, spared) {
		t.Errorf("got %v, want %v", left, spared)
	}
	if _, ok := w.cache.Nodes.Get("z-hopeless"); !ok {
		t.Error("the Node was deleted too")
	}
}

func TestDeletionLimitOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	w.pool("web")
	for i := range 7 {
		w.launch(stuck(fmt.Sprint("stuck-", i), "web", "r8a.xlarge"))
	}
	w.policy("default", deleting)
	started := time.Now()
	w.start().awaitClaims(2)
	w.start().rest()
	if left := w.claims(); len(left) != 2 && time.Since(started) < time.Minute {
		t.Errorf("within a minute, only %v are left", left)
	}
}

func TestANodeClaimBecomesStuckWithNoEventToSaySo(t *testing.T) {
	w := newWorld(t)
	w.pool("web")
	w.create(podENIPod("waits", "Job", "report"))
	w.policy("default", pinned+", stuckNodeClaims: {after: 1m}")
	w.start().await("default", ready(v1alpha1.ReasonProtected))
	w.launch(fixture.NodeClaim{Name: "slow", NodePool: "web", InstanceType: "m5.large"}.StuckSince(time.Now().Add(-58 * time.Second)))
	w.await("default", ready(v1alpha1.ReasonStuckNodeClaims))
}

func TestARefusedDeletionHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	w.forbidden = "/a-guarded"
	w.create(podENIPod("waits", "Job", "report"))
	w.pool("web")
	for _, name := range []string{"a-guarded", "b", "c", "d", "e"} {
		w.launch(stuck(name, "web", "r8a.xlarge"))
	}
	w.policy("default", deleting)
	w.start().awaitClaims(1)
	w.await("default", func(s status) bool {
		return strings.Contains(message(s, v1alpha1.ConditionReady), "could not delete NodeClaim a-guarded")
	})
	if attempts := slices.DeleteFunc(w.rest(), func(write string) bool { return !strings.HasSuffix(write, w.forbidden) }); len(attempts) != 1 {
		t.Errorf("got the attempts %v", attempts)
	}
}

func TestAFailureToDeleteIsForgottenOnceItIsOver(t *testing.T) {
	w := newWorld(t)
	w.podsUnreadable.Store(true)
	w.create(podENIPod("waits", "Job", "report"))
	w.pool("web")
	w.launch(stuck("hopeless", "web", "r8a.xlarge"))
	w.launch(stuck("spared", "web", "r8a.xlarge"))
	w.create(protectedPodOn("spared"))
	w.policy("default", deleting)
	failing := func(s status) bool { return strings.Contains(message(s, v1alpha1.ConditionReady), "could not delete") }
	w.start().await("default", failing)
	w.podsUnreadable.Store(false)
	w.awaitClaims(1)
	w.await("default", func(s status) bool { return !failing(s) })
}

func TestAFinishedPodProtectsNoNodeClaim(t *testing.T) {
	w := newWorld(t)
	w.pool("web")
	w.launch(stuck("done", "web", "r8a.xlarge"))
	pod := protectedPodOn("done")
	w.create(pod)
	pod.Status.Phase = corev1.PodSucceeded
	w.must(w.cluster.Client.Status().Update(t.Context(), pod))
	w.policy("default", deleting)
	w.start().awaitClaims(0)
}
