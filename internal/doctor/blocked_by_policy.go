package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const explainsWhy = "The command says why one of the types is closed."

// blockedByPolicy finds the pods and pools that our own entry or affinity holds back.
func blockedByPolicy(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, d := range f.Pods.Value.waitingForBranches() {
		findings = append(findings, blockedByAffinity(f, d)...)
	}
	if !slices.ContainsFunc(f.Pools.Value, func(pool Pool) bool { return pool.Pool.Entry != nil }) {
		return findings, cmp.Or(f.Pools.Err, lo.Ternary(f.Planner.Affinity() != nil, f.Pods.Err, nil))
	}
	for _, d := range f.Pods.Value.Waiting {
		findings = append(findings, blockedPods(f, d)...)
	}
	for _, pool := range f.Pools.Value {
		// An event from before the pool's last change may be about requirements that are gone.
		if at := pool.NothingToLaunch.At; !at.IsZero() && !at.Before(pool.Pool.Changed.Add(-resolve.ClockSkew)) {
			findings = append(findings, starvedPool(f, &pool)...)
		}
	}
	return findings, cmp.Or(f.Pods.Err, f.KarpenterEventsErr)
}

func blockedPods(f *Facts, d *Demand) []Finding {
	var pools, closed []string
	for o := range f.offers(d) {
		if len(o.open) > 0 {
			return nil
		}
		if len(o.useful) > 0 {
			pools, closed = append(pools, o.pool.Name), append(closed, o.useful...)
		}
	}
	if len(pools) == 0 {
		return nil
	}
	return d.findings(
		fmt.Sprintf("Karpenter could launch only %s for it, which trunkcompat's entry in NodePool %s closes.", f.families(closed), text.List(pools, text.Few)),
		blockedFix(f, "Let the pod run on other types", pools[0], closed[0], d.Branches > 0))
}

// blockedByAffinity finds pods whose pools have changed since they got the affinity.
func blockedByAffinity(f *Facts, d *Demand) []Finding {
	launchable := func(d *Demand) (all []string) {
		for o := range f.offers(d) {
			all = append(all, o.open...)
		}
		return all
	}
	pod, restricted := d.WithoutAffinity()
	if !restricted || len(launchable(d)) > 0 {
		return nil
	}
	closed := launchable(&Demand{Wants: d.Wants, Pod: pod})
	if len(closed) == 0 {
		return nil
	}
	todo := fix("Give the pod a NodePool with a type that the controller supports. "+explainsWhy, f.plugin("explain", closed[0]))
	if slices.ContainsFunc(closed, f.Planner.Baseline().ServesPods) {
		todo = fix("The controller now supports such a type, but an affinity never changes: restart the pod.")
	}
	return d.findings(fmt.Sprintf("Karpenter could launch only %s for it, which the node affinity from trunkcompat closes.", f.families(closed)), todo)
}

func starvedPool(f *Facts, starved *Pool) []Finding {
	var closed []string
	pool := starved.Pool
	for _, t := range f.admitted(starved) {
		if !pool.Entry.Matches(t.Name) {
			closed = append(closed, t.Name)
		}
	}
	if len(closed) == 0 {
		return nil
	}
	return []Finding{{
		Severity: Error,
		Object:   "NodePool/" + pool.Name,
		Message: fmt.Sprintf("Karpenter finds no compatible instance type for this pool. Its requirements, or its zones, may leave only types that trunkcompat's entry closes: %s.",
			f.families(closed)),
		Fix:  blockedFix(f, "Widen the pool's requirements", pool.Name, closed[0], false),
		Pods: f.podsOf(lo.Filter(f.Pods.Value.Waiting, func(d *Demand, _ int) bool { return len(f.offerOf(starved, d).open) > 0 })),
	}}
}

// blockedFix advises opening a type only if no pod that needs a trunk could then get stuck on it.
func blockedFix(f *Facts, first, poolName, example string, needsTrunk bool) Fix {
	facts, _ := f.poolFacts(poolName)
	pool := facts.Pool
	policy, found := f.assess(poolName)
	var then string
	switch {
	case pool.Rendered():
		then = ", and render the pool's manifest again"
	case policy != nil && policy.Spec.Suspend:
		then = ", and set spec.suspend to false"
	}
	var otherWay string
	switch v := f.Planner.JudgeOf(pool).Judge(example); {
	case v.MayBeUnsupported:
		otherWay = "The controller may well support the closed types. " + report.SettleDoubt(f.Planner.JudgeOf(pool).Controller) + then + "."
	case v.Unsupported && needsTrunk:
		// Opening the type would only give the pod a node without a trunk.
	case v.Rule == resolve.RuleExcluded:
		otherWay = "If a closed type is wanted, take it out of the policy's spec.instanceTypes.exclude" + then + "."
	case !v.Unsupported || (f.podsProtectedIn(poolName) && v.Rule != resolve.RuleRejected):
		otherWay = "If a closed type is wanted, add it to the policy's spec.instanceTypes.include" + then + "."
	case facts.NeedsEntry() != plan.AffinitySuffices:
		// No setting opens the type to some of the pool's pods only.
	case !lo.EveryBy(found.Policies, (*plan.Policy).SuitsProtectPods):
		otherWay = "To open such a type to the pods that need no trunk, set the policy's spec.protect to Both. " +
			"Once its condition PodsProtected is True, add the type to spec.instanceTypes.include" + then + "."
	case policy != nil && lo.EveryBy(found.Policies, func(p *plan.Policy) bool { return p.Spec.Protect == v1alpha1.ProtectPods }):
		otherWay = text.Sentences("The entry comes off once every pod with its own security groups has the affinity.", report.Pods(policy, found.Pods))
	default:
		otherWay = "To open such types to the pods that need no trunk, " +
			lo.Ternary(policy == nil, "select the pool with a policy that has spec.protect Pods", "set spec.protect to Pods in each policy that selects the pool") +
			lo.Ternary(pool.Rendered(), ", and take the entry out of its manifest", then) + "."
	}
	return fix(text.Sentences(first+".", otherWay, explainsWhy), f.plugin("explain", example))
}
