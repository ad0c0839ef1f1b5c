package report

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func (r reporter) nodesCompatible() metav1.Condition {
	policy := r.Policy
	name := func(node v1alpha1.OffendingNode) string { return fmt.Sprintf("%s (%s)", node.Name, node.InstanceType) }
	if stuck := r.OffendingFor(v1alpha1.OffenceStuck); len(stuck) > 0 {
		return unmet(v1alpha1.ReasonStuckNodeClaims,
			fmt.Sprintf("Pods %s for a trunk on %s: %s.", lo.Ternary(r.StuckAfter > 0, "have waited over "+r.StuckAfter.String(), "wait in vain"), text.Count(len(stuck), "node"), text.ListOf(stuck, name)),
			r.stuckAdvice(stuck), r.holdsEnded())
	}
	switch {
	case len(r.Offending) > 0:
		return unmet(v1alpha1.ReasonOffendingNodes,
			fmt.Sprintf("The controller does not support the instance type of %s: %s.", text.Count(len(r.Offending), "node"), text.ListOf(r.Offending, name)),
			"Pods with their own security groups cannot count on a trunk there.", r.offendingAdvice(), r.holdsEnded())
	case policy.SelectorError != nil:
		return undecided(v1alpha1.ReasonInvalidSelector, "There is no valid selector to find the nodes by.")
	case r.inputs.Fault.Input == plan.InputCluster || r.inputs.Fault.Input == plan.InputState:
		return undecided(v1alpha1.ReasonStateUnreadable, "Not everything that the nodes are judged by can be read: see the NodePoolsInSync condition.")
	case !policy.Resolved():
		return undecided(v1alpha1.ReasonVersionUnknown, "There is no controller version to judge the nodes by.")
	default:
		return met(v1alpha1.ReasonNoOffendingNodes, "No node of the selected NodePools is stuck, or lacks a trunk because its type is unsupported.")
	}
}

// holdsEnded counts the healthy nodes that Karpenter will replace, in all pools.
func (r reporter) holdsEnded() string {
	pools := lo.Filter(r.Pools, func(pool plan.PoolAssessment, _ int) bool { return len(pool.Replaced) > 0 })
	nodes := lo.SumBy(pools, func(pool plan.PoolAssessment) int { return len(pool.Replaced) })
	return when(nodes > 0, fmt.Sprintf("Karpenter will replace %s in NodePool %s, because the hold on %s type has ended.",
		text.Count(nodes, "healthy node"), poolNames(pools), text.Plural(nodes, "its", "their")))
}

// poolOf returns how the pool of an offending node stands.
func (r reporter) poolOf(node v1alpha1.OffendingNode) plan.PoolAssessment {
	return r.Pools[slices.IndexFunc(r.Pools, func(pool plan.PoolAssessment) bool { return pool.Pool.Name == node.NodePool })]
}

// relaunchAdvice is for nodes whose pools go on launching their types, because the pool is Blocked or the policy
// includes the type. It is empty for others.
func (r reporter) relaunchAdvice(nodes []v1alpha1.OffendingNode) string {
	if lo.EveryBy(nodes, func(node v1alpha1.OffendingNode) bool {
		return r.Policy.Judge(node.InstanceType).Rule == resolve.RuleIncluded
	}) {
		return fmt.Sprintf("The policy includes %s, so Karpenter would launch it again: take it out of spec.instanceTypes.include first.", nodes[0].InstanceType)
	}
	if slices.ContainsFunc(nodes, func(node v1alpha1.OffendingNode) bool { return r.poolOf(node).State != v1alpha1.PoolBlocked }) {
		return ""
	}
	return fmt.Sprintf("NodePool %s is Blocked, so Karpenter would launch the type again: widen its requirements first.", nodes[0].NodePool)
}

func (r reporter) offendingAdvice() string {
	policy := r.Policy
	if pods := r.poolOf(r.Offending[0]).Pods; pods.Gap != plan.PodsNotAskedFor && policy.Enforces {
		return "Such nodes do no harm once every pod that could use their pool has the affinity."
	}
	if advice := cmp.Or(r.relaunchAdvice(r.Offending), inactiveAdvice(policy)); advice != "" {
		return advice
	}
	alwaysWouldHelp := policy.Spec.ReplaceNodes != v1alpha1.ReplaceAlways && slices.ContainsFunc(r.Offending, func(node v1alpha1.OffendingNode) bool {
		return slices.ContainsFunc(r.poolOf(node).Held, func(h plan.Hold) bool { return h.InstanceType == node.InstanceType && !h.OutlastsAlways() })
	})
	keepThem := when(r.poolOf(r.Offending[0]).NeedsEntry == plan.AffinitySuffices, " With spec.protect Both, they do no harm.")
	if alwaysWouldHelp {
		return "Set spec.replaceNodes to Always to have Karpenter replace such nodes." + keepThem
	}
	return "Karpenter replaces such nodes once their pool closes the type, as its disruption budgets allow." + keepThem
}

func (r reporter) stuckAdvice(stuck []v1alpha1.OffendingNode) string {
	policy := r.Policy
	for _, node := range stuck {
		if cause := r.problems.DeletionErrors[node.NodePool]; cause != "" {
			return "The operator could not delete " + cause + "."
		}
	}
	switch {
	case !slices.ContainsFunc(stuck, func(node v1alpha1.OffendingNode) bool { return policy.Judge(node.InstanceType).Unsupported }):
		return "The type is not known to be unsupported, so the cause may be another: run kubectl trunkcompat doctor."
	case r.poolOf(stuck[0]).PodsOnly:
		return StuckWithoutEntry(r.poolOf(stuck[0]))
	case r.relaunchAdvice(stuck) != "":
		return r.relaunchAdvice(stuck)
	case inactiveAdvice(policy) != "":
		return inactiveAdvice(policy) + " Once the pool closes the type, delete the NodeClaim to free them."
	case policy.Spec.StuckNodeClaims.Action == v1alpha1.StuckDelete:
		return "The operator deletes such a NodeClaim once its pool can no longer launch the type, unless karpenter.sh/do-not-disrupt or another policy on the pool forbids that."
	default:
		return "Once the pool closes the type, delete the NodeClaim to free them, or set spec.stuckNodeClaims.action to Delete."
	}
}
