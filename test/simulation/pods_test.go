package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

const podENI = "vpc.amazonaws.com/pod-eni"

// podKind is who creates a pod.
type podKind string

const (
	deployment podKind = "Deployment"
	job        podKind = "Job"
	daemonSet  podKind = "DaemonSet"
	namesNode  podKind = "pod that names its node"
)

// workload is what a pod is made from.
type workload struct {
	kind        podKind
	wantsPodENI bool
	demand      *demand
	// owner is empty until the workload has had a pod.
	owner string
}

// pod is a workload's pod, as it was admitted.
type pod struct {
	workload
	object *corev1.Pod
	// admits is what is left of the workload's demand after admission.
	admits places
	// vouchedFor says that a replica which knew all that the leader did let it in as a protected pod.
	vouchedFor bool
}

// needsTrunk reports whether the pod requests pod-eni, and has not finished.
func (p *pod) needsTrunk() bool { return p.wantsPodENI && p.object.Status.Phase != corev1.PodSucceeded }

func (p *pod) pending() bool {
	return p.object.Spec.NodeName == "" && p.object.Status.Phase != corev1.PodSucceeded
}

// mayGetAffinity is false for a pod whose node the scheduler does not choose.
func (k workload) mayGetAffinity() bool { return k.kind == deployment || k.kind == job }

func (k workload) manifest(name string, created time.Time) *corev1.Pod {
	object := &corev1.Pod{Spec: *k.demand.spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: name, UID: types.UID(name), ResourceVersion: "1", CreationTimestamp: metav1.NewTime(created),
	}}
	object.Spec.Containers = []corev1.Container{{Name: "app"}}
	if k.wantsPodENI {
		object.Spec.Containers[0].Resources.Requests = onePodENI
	}
	if k.kind == namesNode {
		object.Spec.NodeName = "some-node"
		object.ManagedFields = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}}
	} else {
		kind := strings.Replace(string(k.kind), "Deployment", "ReplicaSet", 1)
		object.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: k.owner, UID: types.UID(k.owner), Controller: new(true)}}
	}
	return object
}

func (w *world) podWebhookUp() bool {
	return w.webhookEnabled && !w.podWebhookDown && !w.has(webhookDown)
}

// createPod sends even pods without pod-eni to the webhook, which must not rely on the API server to hold them back.
func (w *world) createPod(k workload) {
	name := "pod-" + w.revision.next()
	k.owner = cmp.Or(k.owner, "owner-of-"+name)
	p := &pod{workload: k, object: k.manifest(name, w.stamp()), admits: k.demand.admits}
	if w.podWebhookUp() {
		by := w.admitter()
		admitted, warned := w.admitPod(by, p.object)
		w.checkAdmission(by, p, admitted, warned)
		p.object = admitted
	}
	w.pods = append(w.pods, p)
}

// admitPod returns the very same object if the webhook leaves it as it is.
func (w *world) admitPod(by *replica, object *corev1.Pod) (admitted *corev1.Pod, warned bool) {
	var request admission.Request
	request.Kind.Kind, request.Object.Raw = "Pod", must(json.Marshal(object))
	response := by.Webhook.HandlePod(silent, request)
	if !response.Allowed {
		w.breaks(neverWorse, "the webhook denied a pod: %v", response.Result)
	}
	if len(response.Patches) == 0 {
		return object, len(response.Warnings) > 0
	}
	admitted = &corev1.Pod{}
	return must(admitted, json.Unmarshal(patched(request, response), admitted)), len(response.Warnings) > 0
}

var unfinished = fields.ParseSelectorOrDie(kube.UnfinishedPods)

func (a api) EachPod(_ context.Context, visit func(plan.Pod)) error {
	if a.w.sawPodsListed(); a.w.has(freshReadsFail) {
		return errUnavailable
	}
	a.w.eachPod(visit)
	return nil
}

func (w *world) eachPod(visit func(plan.Pod)) {
	for _, p := range w.pods {
		if unfinished.Matches(fields.Set{"status.phase": string(p.object.Status.Phase)}) {
			visit(kube.DecodePod(p.object))
		}
	}
	for _, m := range w.machines {
		for _, p := range m.pods() {
			visit(p)
		}
	}
}

func (a api) ProbePodWebhook(_ context.Context, p policy) (bool, error) {
	switch stored, exists := a.w.policies.rows[p.Name]; {
	case a.w.has(statusWritesFail):
		return false, errUnavailable
	case !exists:
		return false, errNotFound
	case p.ResourceVersion != stored.ResourceVersion:
		return false, errConflict
	case !a.w.podWebhookUp():
		return false, nil
	}
	var request admission.Request
	request.Kind.Kind, request.DryRun, request.Object.Raw = v1alpha1.Kind, new(true), must(json.Marshal(p))
	var answer policy
	err := json.Unmarshal(patched(request, a.w.admitter().Webhook.HandlePod(silent, request)), &answer)
	return answer.Status.ObservedGeneration == kube.PodWebhookAnswer, err
}
