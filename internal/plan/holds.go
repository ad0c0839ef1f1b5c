package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Hold keeps a type launchable that is not allowed, because closing it would replace running nodes.
type Hold struct {
	InstanceType string
	Nodes        int
	// InDoubt says that the type is closed only because the version is inexact.
	InDoubt bool
	// HasTrunk says that one of the nodes has a trunk, or on Windows its addresses, so that no setting of replaceNodes ends the hold.
	HasTrunk bool
	// SinceBackstop says that one of the nodes was launched because nothing else could be, so that Always does not end the hold.
	SinceBackstop bool
	// ForOtherPods says that protect Pods has opened the type to other pods, or will, so that Always does not end the hold.
	ForOtherPods bool
}

// OutlastsAlways reports whether replaceNodes Always leaves the hold, for a reason other than doubt.
func (h Hold) OutlastsAlways() bool { return h.HasTrunk || h.SinceBackstop || h.ForOtherPods }

func isHeld(held []Hold, name string) bool {
	return slices.ContainsFunc(held, func(h Hold) bool { return h.InstanceType == name })
}

// caution is the most cautious settings among the policies that share a pool.
type caution struct {
	replaceNodes v1alpha1.ReplaceNodes
	deleteStuck  bool
}

func mostCautious(policies []*Policy) caution {
	order := []v1alpha1.ReplaceNodes{v1alpha1.ReplaceAlways, v1alpha1.ReplaceWhenStuck, v1alpha1.ReplaceNever}
	c := caution{replaceNodes: order[0], deleteStuck: len(policies) > 0}
	for _, policy := range policies {
		if slices.Index(order, policy.Spec.ReplaceNodes) > slices.Index(order, c.replaceNodes) {
			c.replaceNodes = policy.Spec.ReplaceNodes
		}
		c.deleteStuck = c.deleteStuck && policy.Spec.StuckNodeClaims.Action == v1alpha1.StuckDelete
	}
	return c
}

// runningTypes counts, by type, the nodes that Karpenter would replace if the type were closed.
func runningTypes(claims []Claim) map[string]int {
	running := map[string]int{}
	for _, claim := range claims {
		if claim.running() {
			running[claim.InstanceType]++
		}
	}
	return running
}

// holds sorts the running types that policies do not permit into those that are held and those whose hold has ended.
func (s situation) holds(policies intersection) (held []Hold, ended []string) {
	running, c := runningTypes(s.Claims), mostCautious(s.policies)
	for _, name := range slices.Sorted(maps.Keys(running)) {
		if policies.permits(name) {
			continue
		}
		objections := mapped(
			filter(policies.policies, func(policy *Policy) bool { return !policy.Allows(name) }),
			func(policy *Policy) resolve.Verdict { return policy.Judge(name) })
		inDoubt := lo.EveryBy(objections, func(v resolve.Verdict) bool { return v.InDoubt })
		stuck := slices.ContainsFunc(s.Claims, func(claim Claim) bool {
			return claim.InstanceType == name && stuckForAll(s.policies, claim, s.now)
		})
		hasTrunk := lo.EveryBy(objections, func(v resolve.Verdict) bool { return v.LacksSupport }) &&
			slices.ContainsFunc(s.Claims, func(claim Claim) bool { return claim.InstanceType == name && claim.running() && claim.Node.Served() })
		sinceBackstop := slices.ContainsFunc(s.Claims, func(claim Claim) bool {
			return claim.InstanceType == name && fromBackstop(s.planner.inputs.State.Backstops[s.Pool.Name], claim)
		})
		forOtherPods := s.mayLoseEntry(s.policies) || slices.ContainsFunc(s.Claims, func(claim Claim) bool {
			return claim.InstanceType == name && fromPodsOnly(s.planner.inputs.State.PodsOnly[s.Pool.Name], claim)
		})
		// A type that only the user's own requirements rule out counts as open, so that undoing that edit stops the replacement.
		open := s.current().Entry.Matches(name)
		switch remembered := slices.Contains(s.planner.inputs.State.EndedHolds[s.Pool.Name], name); {
		case hasTrunk:
			held = append(held, Hold{InstanceType: name, Nodes: running[name], InDoubt: inDoubt, HasTrunk: true})
		case remembered && (!open || c.replaceNodes != v1alpha1.ReplaceNever):
			ended = append(ended, name)
		case !open:
			// A hold never reopens a closed type.
		case c.endsHold(objections, inDoubt, stuck, sinceBackstop || forOtherPods):
			ended = append(ended, name)
		default:
			held = append(held, Hold{InstanceType: name, Nodes: running[name], InDoubt: inDoubt, SinceBackstop: sinceBackstop, ForOtherPods: forOtherPods})
		}
	}
	return held, ended
}

func (c caution) endsHold(objections []resolve.Verdict, inDoubt, stuck, outlastsAlways bool) bool {
	switch {
	case c.replaceNodes == v1alpha1.ReplaceAlways && !outlastsAlways:
		return !inDoubt
	case c.replaceNodes != v1alpha1.ReplaceNever:
		return slices.ContainsFunc(objections, func(v resolve.Verdict) bool {
			return v.Rule == resolve.RuleExcluded || (stuck && v.Unsupported)
		})
	default:
		return false
	}
}

// PermittedEverywhere lists the types that run in some pools, and that every policy of those pools permits. No NodeClaim
// of such a type can change a decision, so a fresh read may leave them out. They are usually all the NodeClaims.
func (p *Planner) PermittedEverywhere(pools []PoolFacts) []string {
	var policies []*Policy
	running := map[string]int{}
	for _, f := range pools {
		policies = append(policies, p.governing(f.Pool)...)
		maps.Copy(running, runningTypes(f.Claims))
	}
	permitted := p.intersect(policies)
	return filter(slices.Sorted(maps.Keys(running)), func(name string) bool {
		return p.types.Has(name) && permitted.permits(name)
	})
}

// stillEnded lists the remembered ends of holds whose nodes are not gone yet.
func (s situation) stillEnded() []string {
	running := runningTypes(s.Claims)
	return filter(s.planner.inputs.State.EndedHolds[s.Pool.Name], func(name string) bool { return running[name] > 0 })
}

// EndedHolds returns what the state should remember about holds that have ended, by pool.
func (p *Planner) EndedHolds(pools []PoolFacts, now time.Time) map[string][]string {
	ended := map[string][]string{}
	for _, f := range pools {
		policies := p.intersect(p.governing(f.Pool))
		runsClosedType := slices.ContainsFunc(f.Claims, func(c Claim) bool { return c.running() && !policies.permits(c.InstanceType) })
		if !runsClosedType && len(p.inputs.State.EndedHolds[f.Pool.Name]) == 0 {
			continue
		}
		if types := p.Decide(f, now).EndedHolds; len(types) > 0 {
			ended[f.Pool.Name] = types
		}
	}
	return ended
}

// Remembers reports whether the state already holds every end of a hold that a decision rests on.
func (p *Planner) Remembers(pool string, d Decision) bool {
	saved := p.inputs.State.EndedHolds[pool]
	return lo.EveryBy(d.EndedHolds, func(name string) bool { return slices.Contains(saved, name) })
}

// HeldTypes returns the types of some holds.
func HeldTypes(held []Hold) []string {
	return mapped(held, func(h Hold) string { return h.InstanceType })
}
