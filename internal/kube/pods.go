package kube

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// DecodeNewPod reads the facts out of a pod that is being created. ok is false unless it requests pod-eni.
func DecodeNewPod(pod *corev1.Pod) (_ plan.Pod, ok bool) {
	if Branches(pod) == 0 {
		return plan.Pod{}, false
	}
	bound := pod.Spec.NodeName != ""
	return plan.Pod{Pod: requirements.NewPod(&pod.Spec), Name: pod.Name, Workload: workloadOf(pod), NamesNode: bound, Pending: !bound}, true
}

// DecodePod is DecodeNewPod for an unfinished pod in a list. ok is also false if Karpenter would never reschedule it.
func DecodePod(pod *corev1.Pod) (_ plan.Pod, ok bool) {
	decoded, ok := DecodeNewPod(pod)
	if !ok {
		return plan.Pod{}, false
	}
	// The scheduler's binding makes nobody the manager of nodeName.
	decoded.NamesNode = slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
	// Karpenter makes room for a StatefulSet's pod while the old one is still ending.
	kind := decoded.Workload.Kind
	return decoded, kind != "Node" && (pod.DeletionTimestamp == nil || kind == "StatefulSet")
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

// EachPod visits the pods that DecodePod accepts.
func (c *Client) EachPod(ctx context.Context, visit func(plan.Pod)) error {
	page := func(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
		ctx, cancel := context.WithTimeout(ctx, podPageTimeout)
		defer cancel()
		return c.CoreV1().Pods("").List(ctx, options)
	}
	_, err := Each(ctx, page, metav1.ListOptions{FieldSelector: UnfinishedPods, Limit: podsPerPage}, func(pod *corev1.Pod) error {
		if decoded, ok := DecodePod(pod); ok {
			visit(decoded)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot list pods: %w", err)
	}
	return nil
}

// PodWebhookAnswer is the observedGeneration that the pod webhook puts into a dry run of a policy's status.
const PodWebhookAnswer = -2

// ProbePodWebhook reports whether the API server calls the pod webhook. A dry run of a pod would need the right
// to create pods, so the webhook also takes dry runs of a policy's status.
func (c *Client) ProbePodWebhook(ctx context.Context, policy v1alpha1.TrunkCompatibilityPolicy) (bool, error) {
	answer, err := c.updateStatus(ctx, policy, metav1.DryRunAll)
	return err == nil && answer.Status.ObservedGeneration == PodWebhookAnswer, err
}
