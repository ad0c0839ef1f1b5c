package plan

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Under protect Pods a pool's entry comes off once every pod that could use the pool is protected. Putting it back
// for a pod that slips through could replace the nodes of other pods, so the state records that it stays off.

// nextPodsOnly returns what the state should record about a pool's entry being off, if anything.
func (p *Planner) nextPodsOnly(f PoolFacts, policy EffectivePolicy, now time.Time) (_ resolve.PodsOnly, keep bool) {
	record, found := p.inputs.State.PodsOnly[f.Pool.Name]
	switch {
	case record.Active && f.mayLoseEntry(policy),
		record.Active && !policy.Enforced() && slices.ContainsFunc(p.policies, (*Policy).mayBePodsOnly):
		return record, true
	case p.pods.fresh(now) && p.takesEntryOff(f, policy):
		return resolve.PodsOnly{Active: true}, true
	case !found:
		return record, false
	case record.Active:
		record = resolve.PodsOnly{Until: now}
	}
	record.Launched = closedTypes(filter(f.Claims, fromPodsOnly(record)), policy)
	return record, len(record.Launched) > 0 || now.Before(record.Until.Add(resolve.ClockSkew))
}

// takesEntryOff reports whether a pool's entry should now come off, if the list of the pods is still true.
func (p *Planner) takesEntryOff(f PoolFacts, policy EffectivePolicy) bool {
	return !p.inputs.State.PodsOnly[f.Pool.Name].Active && f.mayLoseEntry(policy) && policy.acts() && p.podsIn(policy, f).Protected()
}

// mayBePodsOnly reports whether a policy with an invalid selector may be the one under which a pool's entry came off.
func (p *Policy) mayBePodsOnly() bool {
	return p.invalid() && p.Enforces() && p.Spec.Protect == v1alpha1.ProtectPods
}

// EntryNeed is why an affinity on pods cannot take the place of a pool's entry.
type EntryNeed int

// The needs.
const (
	AffinitySuffices EntryNeed = iota
	// ForWindows is a pool whose pods all need the controller, and request no pod-eni.
	ForWindows
	// ForStatic is a pool that could fill up with types that its pods cannot use.
	ForStatic
)

// NeedsEntry says why the pool keeps its entry whatever protect says.
func (f PoolFacts) NeedsEntry() EntryNeed {
	switch {
	case f.Pool.User.With(f.NodeClass).Windows():
		return ForWindows
	case f.Pool.Static:
		return ForStatic
	default:
		return AffinitySuffices
	}
}

// mayLoseEntry reports whether neither the pool nor an enforced policy needs the entry for good.
func (f PoolFacts) mayLoseEntry(policy EffectivePolicy) bool {
	return policy.Enforced() && policy.KeepsEntry == nil && f.NeedsEntry() == AffinitySuffices
}

func (s situation) entryOff() bool {
	return s.planner.inputs.State.PodsOnly[s.Pool.Name].Active && s.mayLoseEntry(s.policy)
}

// fromPodsOnly accepts the nodes that date from when their pool's entry was off, or are of a type that does.
func fromPodsOnly(record resolve.PodsOnly) func(Claim) bool {
	return func(claim Claim) bool {
		before := !record.Until.IsZero() && claim.Created.Before(record.Until.Add(resolve.ClockSkew))
		return record.Active || before || slices.Contains(record.Launched, claim.InstanceType)
	}
}
