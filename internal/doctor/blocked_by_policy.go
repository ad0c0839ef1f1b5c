package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// blockedByPolicy finds the pods and pools that our own entry holds back.
func blockedByPolicy(f *Facts) ([]Finding, error) {
	if !slices.ContainsFunc(f.Pools.Value, func(pool Pool) bool { return pool.Pool.Entry != nil }) {
		return nil, f.Pools.Err
	}
	var findings []Finding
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
	for pool, types := range f.offers(d) {
		useful := slices.DeleteFunc(types, func(name string) bool { return d.Branches > 0 && !f.canTrunk(name) })
		if slices.ContainsFunc(useful, pool.Entry.Admits) {
			return nil
		}
		if len(useful) > 0 {
			pools, closed = append(pools, pool.Name), append(closed, useful...)
		}
	}
	if len(pools) == 0 {
		return nil
	}
	return d.findings(Error,
		fmt.Sprintf("Karpenter could launch only %s for it, which trunkcompat's entry in NodePool %s closes.", f.families(closed), text.List(pools, text.Few)),
		blockedFix(f, "Let the pod run on other types", pools[0], closed[0]))
}

func starvedPool(f *Facts, starved *Pool) []Finding {
	var closed []string
	pool := starved.Pool
	for _, t := range f.admitted(starved) {
		if !pool.Entry.Admits(t.Name) {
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
		Fix: blockedFix(f, "Widen the pool's requirements", pool.Name, closed[0]),
	}}
}

func blockedFix(f *Facts, first, poolName, example string) Fix {
	include := "add it to the policy's spec.instanceTypes.include"
	pool, _ := f.pool(poolName)
	switch policy := f.Planner.PolicyOf(pool); {
	case pool.Rendered():
		include += ", and render the pool's manifest again"
	case policy != nil && policy.Spec.Suspend:
		include += ", and set spec.suspend to false"
	}
	otherWay := "use a pool that no policy selects, or " + include
	if f.Planner.JudgeOf(pool).Judge(example).Unsupported {
		// Including it would let pods with their own security groups get stuck on it.
		otherWay = "use a tainted pool that no policy selects"
	}
	return fix(first+". If a closed type is wanted and needs no trunk, "+otherWay+". To see why one is closed:", f.plugin("explain", example))
}
