package plan

import (
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Hold keeps a type launchable that is not allowed, because closing it would replace running nodes.
type Hold struct {
	InstanceType string
	Nodes        int
	Reason       HoldReason
}

// HoldReason is what would have to change for a hold to end.
type HoldReason int

// The reasons, the strongest first. replaceNodes Always ends only the last.
const (
	// HasTrunk is a node with a trunk, or on Windows its addresses. Nothing ends this hold while the type lacks only support.
	HasTrunk HoldReason = iota
	// SinceBackstop is a node that was launched because nothing else could be.
	SinceBackstop
	// TypeInDoubt is a type that is closed only because the version is inexact.
	TypeInDoubt
	// ForOtherPods is a type that protect Pods has opened to other pods, or will.
	ForOtherPods
	// NodesRunning is any other running node.
	NodesRunning
)

func isHeld(held []Hold, name string) bool {
	return slices.ContainsFunc(held, func(h Hold) bool { return h.InstanceType == name })
}

// HeldTypes returns the types of some holds.
func HeldTypes(held []Hold) []string {
	return mapped(held, func(h Hold) string { return h.InstanceType })
}

// runningTypes lists, sorted, the types whose closing would make Karpenter replace a node.
func runningTypes(claims []Claim) (names []string) {
	for i := range claims {
		if at, listed := slices.BinarySearch(names, claims[i].InstanceType); !listed && claims[i].running() {
			names = slices.Insert(names, at, claims[i].InstanceType)
		}
	}
	return names
}

// replacesUnasked reports whether a hold can end although its type is not excluded.
func (e EffectivePolicy) replacesUnasked() bool {
	return e.ReplaceNodes.Value == v1alpha1.ReplaceWhenStuck || e.ReplaceNodes.Value == v1alpha1.ReplaceAlways
}

// holds sorts the running types that a policy does not allow into those that are held and those whose hold has ended.
func (s situation) holds(policy EffectivePolicy) (held []Hold, ended []string) {
	replace := s.policy.ReplaceNodes.Value
	for _, name := range runningTypes(s.Claims) {
		if policy.Allows(name) {
			continue
		}
		v, claims := policy.Judge(name), filter(s.Claims, func(claim Claim) bool { return claim.InstanceType == name })
		running := filter(claims, Claim.running)
		hold := Hold{InstanceType: name, Nodes: len(running), Reason: s.holdReason(v, running)}

		excluded, strands := v.Rule == resolve.RuleExcluded, v.Unsupported && slices.ContainsFunc(claims, s.strandsPods)
		remembered := slices.Contains(s.planner.inputs.State.EndedHolds[s.Pool.Name], name)
		// A type that only the user's own requirements rule out counts as open, so that undoing that edit stops the replacement.
		open := s.current().Entry.Matches(name)
		switch {
		case hold.Reason == HasTrunk,
			// This also reopens a type, so that undoing an exclude stops the replacement. A rendered entry is the user's word.
			!s.policy.replacesUnasked() && !excluded && (open || !s.current().Rendered()):
			held = append(held, hold)
		case !open && remembered:
			ended = append(ended, name)
		case !open:
			// No other hold reopens a closed type.
		case replace == v1alpha1.ReplaceAlways && hold.Reason == NodesRunning,
			replace != v1alpha1.ReplaceNever && (remembered || strands || excluded):
			ended = append(ended, name)
		default:
			held = append(held, hold)
		}
	}
	return held, ended
}

func (s situation) holdReason(v Verdict, running []Claim) HoldReason {
	state := &s.planner.inputs.State
	switch {
	case v.LacksSupport && slices.ContainsFunc(running, func(claim Claim) bool { return claim.Node.Served() }):
		return HasTrunk
	case slices.ContainsFunc(running, fromBackstop(state.Backstops[s.Pool.Name])):
		return SinceBackstop
	case v.InDoubt:
		return TypeInDoubt
	case s.mayLoseEntry(s.policy) || slices.ContainsFunc(running, fromPodsOnly(state.PodsOnly[s.Pool.Name])):
		return ForOtherPods
	default:
		return NodesRunning
	}
}

// stillEnded lists the remembered ends of holds whose nodes are not gone yet.
func (s situation) stillEnded() []string {
	running := runningTypes(s.Claims)
	return filter(s.planner.inputs.State.EndedHolds[s.Pool.Name], func(name string) bool { return slices.Contains(running, name) })
}

// AllowedEverywhere lists the types that run in some pools, and that each of those pools allows. No NodeClaim
// of such a type can change a decision, so a fresh read may leave them out. They are usually all the NodeClaims.
func (p *Planner) AllowedEverywhere(pools []PoolFacts) []string {
	running := lo.Union(mapped(pools, func(f PoolFacts) []string { return runningTypes(f.Claims) })...)
	running = filter(running, p.types.Has)
	for _, f := range pools {
		running = filter(running, p.Effective(f.Pool).enforced().Allows)
	}
	slices.Sort(running)
	return running
}
