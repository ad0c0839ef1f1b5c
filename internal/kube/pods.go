package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Branches returns how much pod-eni a pod requests.
func Branches(pod *corev1.Pod) (branches int) {
	for i := range pod.Spec.Containers {
		branches += quantity(pod.Spec.Containers[i].Resources.Requests, ResourcePodENI)
	}
	for i := range pod.Spec.InitContainers {
		branches = max(branches, quantity(pod.Spec.InitContainers[i].Resources.Requests, ResourcePodENI))
	}
	return branches
}

// WantsWindowsAddress reports whether a pod requests PrivateIPv4Address.
func WantsWindowsAddress(pod *corev1.Pod) bool {
	wants := func(c corev1.Container) bool { return quantity(c.Resources.Requests, ResourcePrivateIPv4) > 0 }
	return slices.ContainsFunc(pod.Spec.Containers, wants)
}

// DecodeNewPod reads the facts out of a pod that is being created.
func DecodeNewPod(pod *corev1.Pod) plan.Pod {
	decoded := plan.Pod{
		Identity: plan.PodIdentity{
			Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), ResourceVersion: pod.ResourceVersion,
			Created: pod.CreationTimestamp.UTC(),
		},
		Workload: workloadOf(pod), Needs: plan.NeedsNothing, Node: pod.Spec.NodeName, NamesNode: pod.Spec.NodeName != "",
		Gated: len(pod.Spec.SchedulingGates) > 0, Ending: pod.DeletionTimestamp != nil, DoNotDisrupt: doNotDisrupt(pod),
		HardSpread: slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, IsHardSpread),
	}
	if Branches(pod) > 0 {
		decoded.Needs = plan.NeedsTrunk
	} else if WantsWindowsAddress(pod) {
		decoded.Needs = plan.NeedsWindowsAddress
	}
	if decoded.Needs == plan.NeedsTrunk || decoded.Node == "" {
		decoded.Pod = requirements.NewPod(&pod.Spec)
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil && owner.APIVersion == "apps/v1" && (owner.Kind == "ReplicaSet" || owner.Kind == plan.KindStatefulSet) {
		decoded.Identity.ReplicaOf = string(owner.UID)
	}
	return decoded
}

// IsHardSpread reports whether a constraint must be met, and counts only the nodes that the pod's affinity admits.
func IsHardSpread(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.DoNotSchedule && lo.FromPtr(c.NodeAffinityPolicy) != corev1.NodeInclusionPolicyIgnore
}

// DecodePod is DecodeNewPod for an unfinished pod in a list.
func DecodePod(pod *corev1.Pod) plan.Pod {
	decoded := DecodeNewPod(pod)
	// The scheduler's binding makes nobody the manager of nodeName.
	decoded.NamesNode = decoded.Needs == plan.NeedsTrunk && len(ManagersOf(pod, "nodeName")) > 0
	return decoded
}

func workloadOf(pod *corev1.Pod) plan.Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return plan.Workload{Namespace: pod.Namespace, Kind: plan.KindPod, Name: pod.Name}
	}
	hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if name, found := strings.CutSuffix(owner.Name, "-"+hash); found && owner.Kind == "ReplicaSet" {
		return plan.Workload{Namespace: pod.Namespace, Kind: "Deployment", Name: name}
	}
	return plan.Workload{Namespace: pod.Namespace, Kind: owner.Kind, Name: owner.Name}
}

// A page of pods takes a few megabytes once it is decoded.
const (
	podsPerPage    = 250
	podPageTimeout = time.Minute
)

// EachPod visits the unfinished pods.
func (c *Client) EachPod(ctx context.Context, visit func(plan.Pod)) error {
	if err := c.eachPod(ctx, UnfinishedPods, visit); err != nil {
		return fmt.Errorf("cannot list pods: %w", err)
	}
	return nil
}

// PodsOn lists the unfinished pods on a node.
func (c *Client) PodsOn(ctx context.Context, node string) (pods []plan.Pod, _ error) {
	selector := UnfinishedPods + "," + fields.OneTermEqualSelector("spec.nodeName", node).String()
	if err := c.eachPod(ctx, selector, func(pod plan.Pod) { pods = append(pods, pod) }); err != nil {
		return nil, fmt.Errorf("cannot list the pods on %s: %w", node, err)
	}
	return pods, nil
}

func (c *Client) eachPod(ctx context.Context, selector string, visit func(plan.Pod)) error {
	page := func(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
		ctx, cancel := context.WithTimeout(ctx, podPageTimeout)
		defer cancel()
		return c.CoreV1().Pods("").List(ctx, options)
	}
	_, err := Each(ctx, page, metav1.ListOptions{FieldSelector: selector, Limit: podsPerPage}, func(pod *corev1.Pod) error {
		visit(DecodePod(pod))
		return nil
	})
	return err
}

// DeletePod deletes a pod only if it is just as it was seen, so that one which has been scheduled since survives.
func (c *Client) DeletePod(ctx context.Context, pod plan.PodIdentity) error {
	asSeen := &metav1.Preconditions{UID: new(types.UID(pod.UID)), ResourceVersion: &pod.ResourceVersion}
	return c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: asSeen})
}

// PodWebhookAnswer is the observedGeneration that the pod webhook puts into a dry run of a policy's status.
const PodWebhookAnswer = -2

// ProbePodWebhook reports whether the API server calls the pod webhook. A dry run of a pod would need the right
// to create pods, so the webhook also takes dry runs of a policy's status.
func (c *Client) ProbePodWebhook(ctx context.Context, policy v1alpha1.TrunkCompatibilityPolicy) (bool, error) {
	answer, err := c.updateStatus(ctx, policy, metav1.DryRunAll)
	return err == nil && answer.Status.ObservedGeneration == PodWebhookAnswer, err
}
