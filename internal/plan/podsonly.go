package plan

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Under protect Pods a pool's entry comes off once every pod that could use the pool is protected. Putting it back
// for a pod that slips through could replace the nodes of other pods, so the state records that it stays off.

// FreshPodList is how long a list of the pods can take an entry off. After that, pods may have slipped past the webhook.
const FreshPodList = 15 * time.Second

// PodsOnly returns what the state should record about such pools, by pool. Only a planner WithPods takes an entry off.
func (p *Planner) PodsOnly(pools []PoolFacts, now time.Time) map[string]resolve.PodsOnly {
	records, fresh := map[string]resolve.PodsOnly{}, p.pods.Ended.IsZero() || now.Sub(p.pods.Ended) <= FreshPodList
	for _, f := range pools {
		record, found := p.inputs.State.PodsOnly[f.Pool.Name]
		if !found && p.pods.Basis == "" {
			continue
		}
		policies := p.governing(f.Pool)
		switch {
		case record.Active && f.mayLoseEntry(policies):
		case record.Active && len(policies) == 0 && slices.ContainsFunc(p.policies, (*Policy).mayBePodsOnly):
		case fresh && p.WouldTakeEntryOff(f):
			record = resolve.PodsOnly{Active: true}
		case found:
			if record.Active {
				record = resolve.PodsOnly{Until: now}
			}
			permitted := p.intersect(policies)
			record.Launched = slices.Compact(slices.Sorted(slices.Values(lo.FilterMap(f.Claims, func(claim Claim, _ int) (string, bool) {
				return claim.InstanceType, fromPodsOnly(record, claim) && !permitted.permits(claim.InstanceType)
			}))))
			if len(record.Launched) == 0 && !now.Before(record.Until.Add(resolve.ClockSkew)) {
				continue
			}
		default:
			continue
		}
		records[f.Pool.Name] = record
	}
	return records
}

// WouldTakeEntryOff reports whether a pool's entry should now come off, if the list of the pods is still true.
func (p *Planner) WouldTakeEntryOff(f PoolFacts) bool {
	policies := p.governing(f.Pool)
	return !p.inputs.State.PodsOnly[f.Pool.Name].Active && onlyPods(policies) && !f.mayHideWindows() && !p.frozen(policies) &&
		lo.EveryBy(policies, func(policy *Policy) bool { return policy.acts() && p.ProtectsPodsIn(policy, f) })
}

// AsIfSaved returns the planner that the operator would have once it has saved what PodsOnly says.
func (p *Planner) AsIfSaved(pools []PoolFacts, now time.Time) *Planner {
	saved := *p
	saved.inputs.State.PodsOnly = p.PodsOnly(pools, now)
	return &saved
}

// mayBePodsOnly reports whether a policy with an invalid selector may be the one under which a pool's entry came off.
func (p *Policy) mayBePodsOnly() bool {
	return p.invalid() && p.Enforces && p.Spec.Protect == v1alpha1.ProtectPods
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

// mayHideWindows reports whether an EC2NodeClass that we may not read could make the pool run Windows.
func (f PoolFacts) mayHideWindows() bool { return f.NodeClassForbidden && f.Pool.User.MayRunWindows() }

// onlyPods reports whether none of the policies that share a pool wants its entry for good.
func onlyPods(policies []*Policy) bool {
	return len(policies) > 0 && lo.EveryBy(policies, func(policy *Policy) bool { return policy.Spec.Protect == v1alpha1.ProtectPods })
}

// mayLoseEntry reports whether neither the pool nor any of its policies needs the entry for good.
func (f PoolFacts) mayLoseEntry(policies []*Policy) bool {
	return onlyPods(policies) && f.NeedsEntry() == AffinitySuffices
}

// podsOnly reports whether the pool's entry is off.
func (s situation) podsOnly() bool {
	return s.planner.inputs.State.PodsOnly[s.Pool.Name].Active && s.mayLoseEntry(s.policies)
}

// fromPodsOnly reports whether a running node dates from when its pool's entry was off, or is of a type that does.
func fromPodsOnly(record resolve.PodsOnly, claim Claim) bool {
	before := !record.Until.IsZero() && claim.Created.Before(record.Until.Add(resolve.ClockSkew))
	return claim.running() && (record.Active || before || slices.Contains(record.Launched, claim.InstanceType))
}
