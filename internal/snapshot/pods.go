package snapshot

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// eachPod also shows the pods to a scanner, so that they are listed only once.
func (c *Cluster) eachPod(ctx context.Context, scanner *plan.PodScanner, visit func(*corev1.Pod) error) error {
	read := 0
	_, err := kube.Each(ctx, c.CoreV1().Pods("").List, metav1.ListOptions{FieldSelector: kube.UnfinishedPods}, func(pod *corev1.Pod) error {
		if read++; read%progressStep == 0 {
			c.options.Progress("Reading pods: %s", text.Number(read))
		}
		if scanner.Needed() {
			if decoded, ok := kube.DecodePod(pod); ok {
				scanner.Add(decoded)
			}
		}
		return visit(pod)
	})
	return err
}

// CountPodENIPods counts, by node, the unfinished pods that have their own security groups.
func (c *Cluster) CountPodENIPods(ctx context.Context, scanner *plan.PodScanner) (map[string]int, error) {
	counts := map[string]int{}
	return counts, c.eachPod(ctx, scanner, func(pod *corev1.Pod) error {
		counts[pod.Spec.NodeName] += min(kube.Branches(pod), 1)
		return nil
	})
}

// pods keeps only counts of the bound pods, and one copy of what the unbound ones have in common.
func (c *Cluster) pods(ctx context.Context, scanner *plan.PodScanner) (doctor.Pods, error) {
	pods := doctor.Pods{Branches: map[string]int{}}
	demands := map[string]*doctor.Demand{}
	err := c.eachPod(ctx, scanner, func(pod *corev1.Pod) error {
		pods.Count++
		branches := kube.Branches(pod)
		if branches > 0 {
			pods.Asking++
			pods.Branches[pod.Spec.NodeName] += branches
		}
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			return nil
		}
		demand := doctor.NewDemand(pod, branches)
		key, err := json.Marshal(demand)
		if err != nil {
			return err
		}
		if demands[string(key)] == nil {
			demands[string(key)], pods.Waiting = demand, append(pods.Waiting, demand)
		}
		demand = demands[string(key)]
		demand.Names = append(demand.Names, pod.Name)
		return nil
	})
	return pods, explain(err, "list", corev1.Resource("pods"))
}

// PodWebhookWorks believes the operator, unless that is known to have stopped. To try the webhook would be a write.
func (s *Snapshot) PodWebhookWorks(ctx context.Context) bool {
	if !slices.ContainsFunc(s.Inputs.Policies, func(policy v1alpha1.TrunkCompatibilityPolicy) bool {
		c := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionPodsProtected)
		return c != nil && policy.Spec.Mode == v1alpha1.ModeEnforce && (c.Reason == v1alpha1.ReasonProtected || c.Reason == v1alpha1.ReasonUnprotectedPods)
	}) {
		return false
	}
	lease, held, _ := s.Leader(ctx)
	return held || lease.Namespace == ""
}
