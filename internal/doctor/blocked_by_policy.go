package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const explainsWhy = "The command says why one of the types is closed."

// blockedByPolicy finds a pod or a pool for which trunkcompat's own entry or affinity closes every type that would
// suit.
//
// Karpenter's event about a pool counts for six minutes. An outdated affinity is found only on a Pending pod; status
// names the running ones too.
func blockedByPolicy(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, d := range f.Pods.Value.waitingForBranches() {
		findings = append(findings, blockedByAffinity(f, d)...)
	}
	if !slices.ContainsFunc(f.Pools.Value, func(pool plan.PoolFacts) bool { return pool.Pool.Entry != nil }) {
		if f.Planner.Affinity() == nil {
			return findings, f.Pools.Err
		}
		return findings, cmp.Or(f.Pools.Err, f.Pods.Err)
	}
	for _, d := range f.Pods.Value.Waiting {
		findings = append(findings, blockedPods(f, d)...)
	}
	for _, pool := range f.Pools.Value {
		// An event from before the pool's last change may be about requirements that are gone.
		if pool.StillFindsNothing(f.Now) && !pool.NothingToLaunch.At.Before(pool.Pool.Changed.Add(-resolve.ClockSkew)) {
			findings = append(findings, starvedPool(f, pool)...)
		}
	}
	return findings, cmp.Or(f.Pods.Err, f.KarpenterEventsErr)
}

func blockedPods(f *Facts, d *Demand) []Finding {
	var pools, closed []string
	for _, pool := range f.Pools.Value {
		o := f.offerOf(pool, d)
		if len(o.open) > 0 {
			return nil
		}
		if len(o.useful) > 0 {
			pools, closed = append(pools, pool.Pool.Name), append(closed, o.useful...)
		}
	}
	if len(pools) == 0 {
		return nil
	}
	message := fmt.Sprintf("Karpenter could launch only %s for it, which trunkcompat's entry in NodePool %s closes.",
		f.families(closed), text.List(pools, text.Few))
	if !slices.ContainsFunc(closed, f.Planner.Catalog().Has) {
		message = fmt.Sprintf("It asks for a type of the family %s. The catalogue has no such type, so trunkcompat's entry in "+
			"NodePool %s closes it. The name is new, or misspelt.", instancetype.Family(closed[0]), text.List(pools, text.Few))
	}
	return d.findings(message, blockedFix(f, "Let the pod run on other types.", pools[0], closed[0], d.Branches > 0))
}

// blockedByAffinity finds pods whose pools have changed since they got the affinity.
func blockedByAffinity(f *Facts, d *Demand) []Finding {
	pod, restricted := d.WithoutAffinity()
	if !restricted || len(f.openTypes(d)) > 0 {
		return nil
	}
	closed := f.openTypes(&Demand{Wants: d.Wants, Pod: pod})
	if len(closed) == 0 {
		return nil
	}
	todo := fix("Give the pod a NodePool with a type that the controller supports. "+explainsWhy, f.plugin("explain", closed[0]))
	affinity := f.Planner.Affinity()
	if slices.ContainsFunc(closed, func(name string) bool {
		return f.policyOf("").ServesPods(name) && (affinity == nil || affinity.Matches(name))
	}) {
		todo = fix(warnOfBarePods("The controller now supports such a type, but an affinity never changes: restart the pod.", d.Pods...))
	}
	return d.findings("Karpenter could launch only "+f.families(closed)+" for it, which the node affinity from trunkcompat closes.", todo)
}

func starvedPool(f *Facts, starved plan.PoolFacts) []Finding {
	pool := starved.Pool
	closed := slices.DeleteFunc(instancetype.Names(f.candidates(starved)), pool.Entry.Matches)
	if len(closed) == 0 {
		return nil
	}
	causes := possibleCauses("its requirements or zones leave only types that trunkcompat's entry closes, which are "+f.families(closed),
		"a shortage of capacity for its other types", "Karpenter is starting, or cannot list instance types")
	message := text.Sentences("Karpenter finds no compatible instance type for this pool.", causes,
		quote("Karpenter", starved.NothingToLaunch.Message))
	todo := blockedFix(f, "Widen the pool's requirements.", pool.Name, closed[0], false)
	waiting := filter(f.Pods.Value.Waiting, func(d *Demand) bool { return len(f.offerOf(starved, d).open) > 0 })
	return []Finding{newFinding(Error, "NodePool/"+pool.Name, message, todo, standsAlone, f.podsOf(waiting)...)}
}

func blockedFix(f *Facts, first, pool, example string, needsTrunk bool) Fix {
	otherWay := report.Advice(f.Planner.Catalog(), f.pool(pool).StepsToOpen(example, needsTrunk))
	return fix(text.Sentences(first, otherWay, explainsWhy), f.plugin("explain", example))
}
