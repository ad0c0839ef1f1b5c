package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

func met(reason string, message ...string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: reason, Message: sentences(message...)}
}

func unmet(reason string, message ...string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: sentences(message...)}
}

func undecided(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reason, Message: message}
}

func sameRelease(a, b string) bool {
	first, _ := catalog.ParseVersion(a)
	second, _ := catalog.ParseVersion(b)
	return first == second
}

func (p *Planner) conditions(report Report, around Circumstances) []metav1.Condition {
	version, pools, nodes := p.versionResolved(report.Policy, around), p.poolsInSync(report, around), p.nodesCompatible(report, around)
	pools.Message = sentences(pools.Message, around.WebhookTrouble)

	ready := met(v1alpha1.ReasonProtected, pools.Message)
	for _, c := range []metav1.Condition{nodes, pools, version} {
		if c.Status != metav1.ConditionTrue {
			ready = unmet(c.Reason, c.Message)
		}
	}
	if nodes.Reason == v1alpha1.ReasonStuckNodeClaims {
		ready = nodes
	}
	version.Type, pools.Type = v1alpha1.ConditionVersionResolved, v1alpha1.ConditionNodePoolsInSync
	nodes.Type, ready.Type = v1alpha1.ConditionNodesCompatible, v1alpha1.ConditionReady
	return []metav1.Condition{version, pools, nodes, ready}
}

func (p *Planner) versionResolved(policy *Policy, around Circumstances) metav1.Condition {
	c, state := policy.Controller, p.inputs.State
	const pin = "Set spec.controllerVersion if you know it."
	var rejected string
	if len(state.Rejected) > 0 {
		rejected = fmt.Sprintf("The controller has rejected %s.", firstFew(slices.Sorted(maps.Keys(state.Rejected)), 2*few))
	}
	switch {
	case policy.Spec.InstanceTypes.Base == v1alpha1.BaseNone:
		return met(v1alpha1.ReasonNotNeeded, "With base None the allowed types do not depend on the controller's version.", rejected)
	case c.Version == "":
		return unmet(v1alpha1.ReasonVersionUnknown,
			"The controller's version is unknown, so entries stay as they are. It announces itself when it next sets up a node.",
			pin, rejected, around.EKSTrouble)
	case !c.Known():
		return unmet(v1alpha1.ReasonVersionUnknown,
			fmt.Sprintf("Controller %s (%s) is older than every catalogued release, so entries stay as they are. Use base None and list the types in spec.instanceTypes.include.", c.Version, c.Source))
	}

	var origin, doubt string
	switch c.Source {
	case v1alpha1.SourcePinned:
		origin = fmt.Sprintf("Controller %s is pinned by spec.controllerVersion.", c.Version)
		if notice := state.CurrentNotice(); notice != "" && !sameRelease(notice, c.Version) {
			origin += fmt.Sprintf(" The controller's own notice disagrees: it says %s. Remove the pin to follow it.", notice)
		}
	case v1alpha1.SourceNodeEvent:
		origin = fmt.Sprintf("The controller announced %s in a node event.", c.Version)
	case v1alpha1.SourceEarlierNodeEvent:
		origin = fmt.Sprintf("The controller announced %s before the platform became %s.", c.Version, state.Platform)
	case v1alpha1.SourcePlatformVersion:
		origin = sentences(fmt.Sprintf("Platform %s maps to controller %s.", state.Platform, c.Version), c.Basis)
	}
	if c.Standing {
		doubt = "Its types stand until the controller announces its version again."
	} else if !c.Exact {
		doubt = fmt.Sprintf("That is a lower bound: only types that %s and every later release support are allowed.", c.Releases[0].Version)
	}
	if c.BeyondCatalog {
		doubt += " The catalogue is outdated: run kubectl trunkcompat catalog update."
	}
	if c.Source == v1alpha1.SourcePinned {
		return met(string(c.Source), origin, doubt, rejected)
	}
	return met(string(c.Source), origin, doubt, rejected, around.EKSTrouble)
}

func (p *Planner) poolsInSync(report Report, around Circumstances) metav1.Condition {
	policy := report.Policy
	switch {
	case around.KarpenterMissing:
		return unmet(v1alpha1.ReasonKarpenterNotInstalled, "The cluster does not serve karpenter.sh/v1. Install Karpenter v1.0 or later; the operator will notice.")
	case policy.SelectorError != nil:
		return unmet(v1alpha1.ReasonInvalidSelector, fmt.Sprintf("Correct spec.nodePoolSelector; until then its entries are frozen: %v.", policy.SelectorError))
	case p.inputs.Fault.Reason != "":
		return unmet(p.inputs.Fault.Reason, "Entries are frozen.", p.inputs.Fault.Message)
	case around.SaveTrouble != "":
		return unmet(v1alpha1.ReasonStateUnreadable, around.SaveTrouble)
	case report.Selected() == 0:
		return unmet(v1alpha1.ReasonNoNodePoolsSelected, "No NodePool of Karpenter's AWS provider matches spec.nodePoolSelector. Compare it with kubectl get nodepools --show-labels.")
	case !policy.Resolved():
		return unmet(v1alpha1.ReasonVersionUnknown, "There is no controller version to judge the NodePools by: see the VersionResolved condition.")
	}
	// The state of the pool that needs attention most is also the reason.
	worst := report.Pools[0]
	if worst.State == v1alpha1.PoolProtected {
		return met(v1alpha1.ReasonProtected, count(report.Selected(), "NodePool")+" can launch only allowed instance types.", worst.Message)
	}
	var also string
	if others := report.In(worst.State)[1:]; len(others) > 0 {
		also = fmt.Sprintf("Also %s: %s.", worst.State, firstFew(mapped(others, func(pool PoolReport) string { return pool.Name }), few))
	}
	return unmet(string(worst.State), worst.Message, also)
}

func (p *Planner) nodesCompatible(report Report, around Circumstances) metav1.Condition {
	policy := report.Policy
	name := func(node v1alpha1.OffendingNode) string { return fmt.Sprintf("%s (%s)", node.Name, node.InstanceType) }
	if stuck := report.OffendingFor(v1alpha1.OffenceStuck); len(stuck) > 0 {
		return unmet(v1alpha1.ReasonStuckNodeClaims,
			fmt.Sprintf("Pods have waited over %s for a trunk on %s: %s.", policy.Spec.StuckNodeClaims.After.Duration, count(len(stuck), "node"), firstFew(mapped(stuck, name), few)),
			stuckAdvice(report, stuck, around))
	}
	switch {
	case len(report.Offending) > 0:
		return unmet(v1alpha1.ReasonOffendingNodes,
			fmt.Sprintf("The controller does not support the instance type of %s: %s.", count(len(report.Offending), "node"), firstFew(mapped(report.Offending, name), few)),
			"Pods with their own security groups cannot count on a trunk there.", offendingAdvice(report))
	case policy.SelectorError != nil:
		return undecided(v1alpha1.ReasonInvalidSelector, "There is no valid selector to find the nodes by.")
	case p.inputs.Fault.Reason == v1alpha1.ReasonStateUnreadable:
		return undecided(v1alpha1.ReasonStateUnreadable, "Not everything that the nodes are judged by can be read: see the NodePoolsInSync condition.")
	case !policy.Resolved():
		return undecided(v1alpha1.ReasonVersionUnknown, "There is no controller version to judge the nodes by.")
	default:
		return met(v1alpha1.ReasonNoOffendingNodes, "No node of the selected NodePools is stuck, or lacks a trunk because its type is unsupported.")
	}
}

// poolOf returns how the pool of an offending node stands.
func (r Report) poolOf(node v1alpha1.OffendingNode) PoolReport {
	return r.Pools[slices.IndexFunc(r.Pools, func(pool PoolReport) bool { return pool.Name == node.NodePool })]
}

// blockedAdvice is for nodes whose pools cannot get an entry, and so go on launching their types. It is empty for others.
func blockedAdvice(report Report, nodes []v1alpha1.OffendingNode) string {
	if slices.ContainsFunc(nodes, func(node v1alpha1.OffendingNode) bool { return report.poolOf(node).State != v1alpha1.PoolBlocked }) {
		return ""
	}
	return fmt.Sprintf("NodePool %s is Blocked, so Karpenter would launch the type again: widen its requirements first.", nodes[0].NodePool)
}

func offendingAdvice(report Report) string {
	policy := report.Policy
	if advice := cmp.Or(blockedAdvice(report, report.Offending), inactiveAdvice(policy)); advice != "" {
		return advice
	}
	alwaysWouldHelp := policy.Spec.ReplaceNodes != v1alpha1.ReplaceAlways && slices.ContainsFunc(report.Offending, func(node v1alpha1.OffendingNode) bool {
		return slices.ContainsFunc(report.poolOf(node).Held, func(h Hold) bool { return h.InstanceType == node.InstanceType && !h.HasTrunk })
	})
	if alwaysWouldHelp {
		return "Set spec.replaceNodes to Always to have Karpenter replace such nodes."
	}
	return "Karpenter replaces such nodes once their pool blocks the type, as its disruption budgets allow."
}

func stuckAdvice(report Report, stuck []v1alpha1.OffendingNode, around Circumstances) string {
	policy := report.Policy
	for _, node := range stuck {
		if trouble := around.DeletionTroubles[node.NodePool]; trouble != "" {
			return trouble
		}
	}
	switch {
	case !slices.ContainsFunc(stuck, func(node v1alpha1.OffendingNode) bool { return policy.Judge(node.InstanceType).Unsupported }):
		return "The type is not known to be unsupported, so the cause may be another: run kubectl trunkcompat doctor."
	case blockedAdvice(report, stuck) != "":
		return blockedAdvice(report, stuck)
	case inactiveAdvice(policy) != "":
		return inactiveAdvice(policy) + " Once the pool blocks the type, delete the NodeClaim to free them."
	case policy.Spec.StuckNodeClaims.Action == v1alpha1.StuckDelete:
		return "The operator deletes such a NodeClaim once its pool can no longer launch the type, unless karpenter.sh/do-not-disrupt or another policy on the pool forbids that."
	default:
		return "Once the pool blocks the type, delete the NodeClaim to free them, or set spec.stuckNodeClaims.action to Delete."
	}
}
