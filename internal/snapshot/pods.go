package snapshot

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// eachPod also shows the pods to a scanner, so that they are listed only once.
func (c *Cluster) eachPod(ctx context.Context, scanner *plan.PodScanner, visit func(*corev1.Pod)) error {
	read := 0
	_, err := kube.Each(ctx, c.CoreV1().Pods("").List, metav1.ListOptions{FieldSelector: kube.UnfinishedPods}, func(pod *corev1.Pod) error {
		if read++; read%progressStep == 0 {
			c.options.Progress("Reading pods: %s", text.Number(read))
		}
		scanner.Add(kube.DecodePod(pod))
		visit(pod)
		return nil
	})
	return err
}

// CountPodENIPods counts, by node, the unfinished pods that have their own security groups.
func (c *Cluster) CountPodENIPods(ctx context.Context, scanner *plan.PodScanner) (map[string]int, error) {
	counts := map[string]int{}
	return counts, c.eachPod(ctx, scanner, func(pod *corev1.Pod) { counts[pod.Spec.NodeName] += min(kube.Branches(pod), 1) })
}

// WithPods returns the planner with what it needs to know of the pods.
func (s *Snapshot) WithPods(ctx context.Context, planner *plan.Planner, webhookWorks bool) *plan.Planner {
	if planner.PodScanBasis() == "" {
		return planner
	}
	scanner := planner.NewPodScanner(s.Cache.AllFacts())
	err := s.eachPod(ctx, scanner, func(*corev1.Pod) {})
	return planner.WithPods(scanner.Result(webhookWorks, err))
}

// PodWebhookWorks believes the operator, unless that is known to have stopped. To try the webhook would be a write.
func (s *Snapshot) PodWebhookWorks(ctx context.Context) bool {
	answers := []string{v1alpha1.ReasonProtected, v1alpha1.ReasonUnprotectedPods, v1alpha1.ReasonOutdatedAffinity}
	if s.Inputs.State.ReadOnly || !slices.ContainsFunc(s.Inputs.Policies, func(policy v1alpha1.TrunkCompatibilityPolicy) bool {
		c := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionPodsProtected)
		return c != nil && slices.Contains(answers, c.Reason) && policy.Spec.Mode == v1alpha1.ModeEnforce
	}) {
		return false
	}
	lease, held, _ := s.Leader(ctx)
	return held || lease.Namespace == ""
}
