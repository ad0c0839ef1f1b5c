// Package report puts the planner's answers into words: conditions, messages and events. It decides nothing.
package report

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const maxMessageBytes = 2048

// reporter words one policy's assessment.
type reporter struct {
	plan.Assessment
	inputs   plan.Inputs
	problems Problems
	// pools has the assessment's pools with their messages, those that need attention first.
	pools []v1alpha1.NodePoolStatus
}

// Status returns a policy's new status. While nothing changes, it equals the one before.
func Status(object *v1alpha1.TrunkCompatibilityPolicy, in plan.Inputs, a plan.Assessment, problems Problems, now time.Time) v1alpha1.TrunkCompatibilityPolicyStatus {
	r := reporter{Assessment: a, inputs: in, problems: problems}
	for _, pool := range a.Pools {
		r.pools = append(r.pools, v1alpha1.NodePoolStatus{
			Name: pool.Pool.Name, State: pool.State, PodsOnly: pool.EntryOff(), HeldInstanceTypes: atMost(plan.HeldTypes(pool.Held), v1alpha1.MaxListedInstanceTypes),
			Message: text.Clip(Pool(in.Catalog, a.Policy, pool, problems.Writes[pool.Pool.Name]), maxMessageBytes),
		})
	}
	slices.SortStableFunc(r.pools, func(a, b v1alpha1.NodePoolStatus) int {
		return cmp.Or(plan.CompareStates(a.State, b.State), cmp.Compare(min(len(b.Message), 1), min(len(a.Message), 1)))
	})
	status := v1alpha1.TrunkCompatibilityPolicyStatus{
		ObservedGeneration:       object.Generation,
		Controller:               controllerStatus(a.Policy.Controller, in.State.Notice, object.Status.Controller, now),
		Karpenter:                KarpenterStatus(a.Karpenter, a.Policy),
		AllowedInstanceTypeCount: count32(len(a.Policy.AllowedTypes())),
		ProvenInstanceTypes:      atMost(a.Policy.Proven(), v1alpha1.MaxListedInstanceTypes),
		RejectedInstanceTypes:    atMost(a.Policy.Support.RejectedTypes(), v1alpha1.MaxListedInstanceTypes),
		SelectedNodePoolCount:    count32(a.Selected()),
		ProtectedNodePoolCount:   count32(len(a.In(v1alpha1.PoolProtected))),
		NodePools:                atMost(r.pools, v1alpha1.MaxListedObjects),
		OffendingNodeCount:       count32(len(a.Offending)),
		OffendingNodes:           atMost(a.Offending, v1alpha1.MaxListedObjects),
		Conditions:               slices.Clone(object.Status.Conditions),
	}
	if platform := in.State.Platform; platform.Known() {
		status.Platform = &v1alpha1.PlatformStatus{KubernetesVersion: platform.KubernetesVersion, PlatformVersion: platform.PlatformVersion}
	}
	if a.Pods.Listed {
		status.UnprotectedPodCount = new(count32(a.Pods.Count()))
	}
	if !a.Policy.ProtectsPods() {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionPodsProtected)
	}
	for _, condition := range r.conditions() {
		condition.ObservedGeneration = object.Generation
		condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
		condition.Message = text.Clip(condition.Message, maxMessageBytes)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	return status
}

func controllerStatus(c resolve.Controller, notice resolve.Notice, before *v1alpha1.ControllerStatus, now time.Time) *v1alpha1.ControllerStatus {
	if !c.Known() {
		return nil
	}
	status := &v1alpha1.ControllerStatus{Version: c.Version, Source: c.Source, Exact: c.Exact, ObservedAt: metav1.NewTime(now).Rfc3339Copy()}
	switch {
	case (c.Source == v1alpha1.SourceNodeEvent || c.Source == v1alpha1.SourceEarlierNodeEvent) && !notice.FirstSeen.IsZero():
		status.ObservedAt = metav1.NewTime(notice.FirstSeen).Rfc3339Copy()
	case before != nil && before.Version == c.Version:
		status.ObservedAt = before.ObservedAt
	}
	return status
}

// KarpenterStatus compares a release of Karpenter with a policy's controller. It is nil if the release is unknown.
func KarpenterStatus(k resolve.Karpenter, policy *plan.Policy) *v1alpha1.KarpenterStatus {
	if !k.Known() {
		return nil
	}
	status := &v1alpha1.KarpenterStatus{Version: k.Version, Exact: k.Exact}
	if skew := policy.KarpenterSkew(); skew != nil {
		status.AheadInstanceTypeCount, status.BehindInstanceTypeCount = new(count32(skew.Ahead)), new(count32(skew.Behind))
	}
	return status
}

func atMost[T any](items []T, limit int) []T {
	if len(items) == 0 {
		return nil
	}
	return items[:min(len(items), limit)]
}

func count32(n int) int32 { return int32(n) } //nolint:gosec // it counts objects in one cluster
