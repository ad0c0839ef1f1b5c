package report

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Pool says in a sentence or two why a pool is not simply protected, and what to do. It is empty if there is nothing to say.
func Pool(cat *catalog.Catalog, policy *plan.Policy, a plan.PoolAssessment, problem WriteProblem) string {
	return text.Sentences(stateMessage(cat, policy, a, problem), HoldEnded(a.Pool.Name, a.Replaced), entryStays(policy, a))
}

func stateMessage(cat *catalog.Catalog, policy *plan.Policy, a plan.PoolAssessment, problem WriteProblem) string {
	name := a.Pool.Name
	delay := text.Sentences(stillClosed(cat, a), cmp.Or(problem.sentence(), frozenMessage(a)))
	switch a.State {
	case v1alpha1.PoolSkipped:
		return fmt.Sprintf("NodePool %s has a node class of the group %.80q, so its nodes do not come from Karpenter's AWS provider.", name, a.Pool.NodeClassGroup)
	case v1alpha1.PoolUnknown:
		if a.EntryOff() {
			return fmt.Sprintf("NodePool %s has no entry, and new pods get no affinity until the controller's version is known.", name)
		}
		if a.Pool.Entry != nil {
			return fmt.Sprintf("NodePool %s keeps its entry until the controller's version is known.", name)
		}
		return fmt.Sprintf("NodePool %s gets no entry until the controller's version is known.", name)
	case v1alpha1.PoolBlocked:
		if a.Backstop != nil {
			return text.Sentences(backstopMessage(policy, a), problem.sentence(), frozenMessage(a))
		}
		return blockedMessage(cat, a)
	case v1alpha1.PoolDrifted:
		return driftMessage(cat, policy, a, delay)
	case v1alpha1.PoolHeld:
		return text.Sentences(heldMessage(policy, a), Included(cat, policy, a), delay)
	default:
		return text.Sentences(Included(cat, policy, a), delay)
	}
}

// Preview is Pool for a pool as it would stand after a change.
func Preview(cat *catalog.Catalog, v plan.Preview) string {
	if v.After.State == v1alpha1.PoolHeld && v.Auditing != nil {
		return fmt.Sprintf("NodePool %s could still launch %s, which running nodes use. Policy %s only audits, so the operator closes no type for it until spec.mode is Enforce.",
			v.After.Pool.Name, text.List(plan.HeldTypes(v.Decision.Held), text.Few), v.Auditing.Name)
	}
	v.After.Replaced = nil // a preview names those nodes itself
	return Pool(cat, v.Policy, v.After, WriteProblem{})
}

// Exemption completes "NodePool web ..." with why no policy would change the pool. It is empty if one would.
func Exemption(planner *plan.Planner, pool plan.Pool) string {
	switch planner.Exemption(pool) {
	case plan.ExemptNoNodeClass:
		return "has no spec.template.spec.nodeClassRef.group, so it is not known to use Karpenter's AWS provider"
	case plan.ExemptOtherProvider:
		return fmt.Sprintf("is skipped, because its node class is in the group %q and not the AWS provider's", pool.NodeClassGroup)
	case plan.ExemptUnselected:
		return "matches no policy's nodePoolSelector"
	case plan.ExemptSuspended:
		return fmt.Sprintf("stays as it is, because policy %s is suspended", planner.Selecting(pool)[0].Name)
	default:
		return ""
	}
}

// Included tells of the unsupported types that a pool can launch because the policy includes them. It is empty if there are none.
func Included(cat *catalog.Catalog, policy *plan.Policy, a plan.PoolAssessment) string {
	if a.Included.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("NodePool %s can launch %s, which policy %s includes although the controller does not support it. A pod with its own security groups that gets such a node stays Pending. "+
		"Take it out of spec.instanceTypes.include, or correct the controller's version if that is wrong.", a.Pool.Name, text.List(Families(cat, a.Included.All()), text.Few), policy.Name)
}

func driftMessage(cat *catalog.Catalog, policy *plan.Policy, a plan.PoolAssessment, delay string) string {
	finding := "has an entry that is out of date"
	switch a.Drift {
	case plan.DriftClosesRunningType:
		return text.Sentences(delay, "Karpenter will replace its running nodes of those types.")
	case plan.DriftUnprotectedPods:
		return fmt.Sprintf("NodePool %s has no entry%s, so only their affinity keeps pods off its unsupported types. %s",
			a.Pool.Name, when(a.Pool.Rendered(), " that the operator keeps current"), Pods(policy, a.Pods))
	case plan.DriftStarved:
		finding = "has an entry that no longer fits its requirements, and would " + obstacle(a.Obstacle)
	case plan.DriftUnpermittedTypes:
		finding = CanLaunch(cat, a.Unpermitted, judge(policy)+" does not allow")
	case plan.DriftFutureTypes:
		finding = "can launch instance types that AWS has yet to release"
	}
	advice := cmp.Or(delay, "The operator has yet to write its entry.")
	switch {
	case !policy.Enforces && a.Pool.Rendered():
		advice = "Run kubectl trunkcompat render on its manifest again, and deploy it."
	case !policy.Enforces:
		advice = "Set spec.mode to Enforce to protect it."
	case policy.Spec.Suspend:
		advice = "Set spec.suspend to false to protect it."
	}
	return fmt.Sprintf("NodePool %s %s. %s", a.Pool.Name, finding, advice)
}

func frozenMessage(a plan.PoolAssessment) string {
	if a.InvalidPolicy != nil {
		return fmt.Sprintf("Its entry is frozen until the selector of policy %s is corrected.", a.InvalidPolicy.Name)
	}
	if a.NeedsNodeClass {
		return fmt.Sprintf("What NodePool %s can launch depends on its EC2NodeClass, so its entry is frozen until the operator may list and watch EC2NodeClasses.", a.Pool.Name)
	}
	return when(a.FrozenByFault, "Its entry is frozen: see the NodePoolsInSync condition.")
}

func stillClosed(cat *catalog.Catalog, a plan.PoolAssessment) string {
	var until string
	switch {
	case len(a.StillClosed) == 0:
		return ""
	case a.WaitsFor == nil:
		until = "the entry is no longer frozen"
	case a.WaitsFor.Spec.Suspend:
		until = "you set spec.suspend to false in policy " + a.WaitsFor.Name
	default:
		until = "policy " + a.WaitsFor.Name + " knows the controller's version"
	}
	return fmt.Sprintf("NodePool %s cannot launch %s (%s) until %s.",
		a.Pool.Name, text.Count(len(a.StillClosed), "allowed instance type"), text.List(Families(cat, a.StillClosed), text.Few), until)
}

func heldMessage(policy *plan.Policy, a plan.PoolAssessment) string {
	held, nodes := a.Held, lo.SumBy(a.Held, func(h plan.Hold) int { return h.Nodes })
	it, use := text.Plural(len(held), "it", "them"), text.Plural(nodes, "uses", "use")
	which := judge(policy) + " does not allow"
	wayOut := fmt.Sprintf("Set spec.replaceNodes to Always to close %s; Karpenter will then replace those nodes.", it)
	var risk string
	switch {
	case lo.EveryBy(held, func(h plan.Hold) bool { return policy.Judge(h.InstanceType).Unsupported }):
		which = judge(policy) + " does not support"
		risk = when(a.ReplaceNodes != v1alpha1.ReplaceNever && inactiveAdvice(policy) == "" && lo.NoneBy(held, func(h plan.Hold) bool { return h.HasTrunk }),
			fmt.Sprintf("If a pod gets stuck on %s, the hold ends and Karpenter replaces the healthy nodes of that type.", text.Plural(len(held), "it", "one")))
		risk = text.Sentences(risk, when(!policy.ProtectsPods() && a.NeedsEntry == plan.AffinitySuffices, fmt.Sprintf("With spec.protect Both, new pods with their own security groups keep off %s.", it)))
	case lo.EveryBy(held, func(h plan.Hold) bool { return h.InDoubt }):
		which = lo.Ternary(policy.Controller.Between, "controller ", "a controller of at least ") + policy.Controller.Version + " may not support"
		wayOut = fmt.Sprintf("%s, or list %s in spec.instanceTypes.include or exclude.", SettleDoubt(policy.Controller), it)
	}
	switch {
	case lo.EveryBy(held, func(h plan.Hold) bool { return h.HasTrunk }):
		wayOut = fmt.Sprintf("A node with a trunk is never replaced for lack of support. If the controller does support %s, correct spec.controllerVersion or use spec.instanceTypes.include; if not, use exclude.", it)
	case lo.EveryBy(held, func(h plan.Hold) bool { return h.SinceBackstop }):
		wayOut = "Karpenter launched such nodes when it found no allowed type, so even replaceNodes Always spares them. Once an allowed type is on offer, delete their NodeClaims."
	case inactiveAdvice(policy) != "":
		wayOut = inactiveAdvice(policy)
	case a.Pods.Gap != plan.NoPodGap && a.Pods.Gap != plan.PodsNotAskedFor && (a.Pods.Gap != plan.PodsUnprotected || a.Pods.RestartHelps()):
		wayOut = Pods(policy, a.Pods)
	case lo.EveryBy(held, func(h plan.Hold) bool { return h.ForOtherPods }):
		wayOut = fmt.Sprintf("Even replaceNodes Always spares the nodes of a pool that has had spec.protect Pods. To replace them, list %s in spec.instanceTypes.exclude.", it)
	case policy.Spec.ReplaceNodes == v1alpha1.ReplaceAlways && a.ReplaceNodes != v1alpha1.ReplaceAlways:
		wayOut = fmt.Sprintf("Another policy on this pool has spec.replaceNodes %s, which wins.", a.ReplaceNodes)
	}
	if a.Pods.Gap == plan.PodsUnprotected && !a.Pods.RestartHelps() {
		risk = text.Sentences(Pods(policy, a.Pods), risk)
	}
	return fmt.Sprintf("NodePool %s can still launch %s, which %s, because %s %s %s. That can last for ever, as Karpenter goes on launching %s. %s",
		a.Pool.Name, text.List(plan.HeldTypes(held), text.Few), which, text.Count(nodes, "running node"), use, it, it, text.Sentences(risk, wayOut))
}

// judge names what closes a type, for a message.
func judge(p *plan.Policy) string {
	rules := p.Spec.InstanceTypes
	switch {
	case !p.Controller.Known() || rules.Base != v1alpha1.BaseCompatible || len(rules.Exclude) > 0:
		return "this policy"
	case p.Controller.Exact || p.Controller.FromEarlierPlatform || p.Controller.Between:
		return "controller " + p.Controller.Version
	default:
		return "the lower bound " + p.Controller.Version
	}
}

// inactiveAdvice says what keeps a policy from changing any pool, or is empty. No other setting has an effect until then.
func inactiveAdvice(policy *plan.Policy) string {
	switch {
	case !policy.Enforces:
		return "This policy only audits: set spec.mode to Enforce for the operator to act."
	case policy.Spec.Suspend:
		return "This policy is suspended: set spec.suspend to false for the operator to act."
	default:
		return ""
	}
}

// SettleDoubt says how to get an exact version. The probe would not help with one that the catalogue lacks.
func SettleDoubt(c resolve.Controller) string {
	return lo.Ternary(c.Between, "Run kubectl trunkcompat catalog update", "Find the version with kubectl trunkcompat probe")
}
