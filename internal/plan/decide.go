package plan

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// situation is one pool at one moment, with the policy that the operator enforces on it.
type situation struct {
	PoolFacts
	candidates
	planner *Planner
	policy  EffectivePolicy
	now     time.Time
	// untrimmed lists even the types that the user's requirements rule out, so that the entry outlasts edits to a manifest.
	untrimmed bool
	// recording lets a stuck pod end a hold. Every other decision learns of that from the state, so that all agree.
	recording bool
}

func (p *Planner) situationOf(f PoolFacts, policy EffectivePolicy, now time.Time) situation {
	return situation{PoolFacts: f, candidates: p.candidatesOf(f), planner: p, policy: policy.enforced(), now: now}
}

// Decide says what the operator wants a stored pool to hold.
func (p *Planner) Decide(f PoolFacts, now time.Time) Decision {
	return p.situationOf(f, p.Effective(f.Pool), now).decide()
}

// decide applies the first rule that fits.
func (s situation) decide() Decision {
	switch enforced := s.policy.Enforced(); {
	case !enforced && s.Pool.Rendered():
		return Decision{Mode: UserEntry, Entry: s.Pool.Entry}
	case !enforced && !s.planner.inputs.Fault.PoliciesUnread:
		// Our entry goes when it is no longer wanted.
		return s.remove(Unmanaged)
	case s.entryOff() && s.policy.acts() && !s.Pool.Rendered():
		return s.remove(EntryOff)
	case s.entryOff():
		// A rendered entry is the user's, and a policy that cannot act opens nothing.
		d := s.freeze()
		d.Mode = EntryOff
		return d
	case !enforced || s.policy.frozen():
		// Failure changes nothing.
		return s.freeze()
	default:
		return s.enforce()
	}
}

// enforce has the rules for a pool whose inputs are all usable. Again the first that fits applies.
func (s situation) enforce() Decision {
	allAct, acting := s.policy.Suspended == nil && s.policy.Unresolved == nil, s.policy.unsuspended()
	switch {
	case allAct && !s.Pool.Rendered() && !s.untrimmed && s.backstop() != nil:
		// Karpenter has found nothing to launch.
		return s.write(s.wanted(s.policy.reopened(), Reopened), s.remove)
	case s.policy.resolved() && s.starvation().Exists():
		// No pool is left with nothing to launch, so this entry is replaced even under suspension.
		d := s.write(s.wanted(s.policy, Enforced), s.remove)
		d.Starved = true
		return d
	case !acting.resolved():
		return s.freeze()
	}
	wanted := s.wanted(acting, Enforced)
	switch {
	case s.Pool.Rendered() && s.safe(s.Pool.Entry, acting, wanted.Held):
		// The user's entry stays for as long as it protects the pool.
		return Decision{Mode: UserEntry, Entry: s.Pool.Entry, Held: wanted.Held}
	case !allAct:
		// A policy that cannot act might object to any type that opens, so the others may only close types.
		wanted.Mode, wanted.Entry = Frozen, wanted.Entry.Intersect(s.Pool.Entry)
		return s.write(wanted, s.keep)
	case s.Pool.Rendered():
		return s.write(wanted, s.keep)
	default:
		return s.write(wanted, s.remove)
	}
}

// wanted returns the entry that has the types of some policy, with its holds.
func (s situation) wanted(policy EffectivePolicy, mode Mode) Decision {
	d := Decision{Mode: mode}
	d.Held, d.EndedHolds = s.holds(policy)
	d.Unsaved = !lo.Every(s.planner.inputs.State.EndedHolds[s.Pool.Name], d.EndedHolds)
	if _, listed := s.Pool.User.ListedTypes(); (!s.untrimmed || listed) && s.safe(nil, policy, nil) {
		return d // the user's own requirements protect the pool
	}
	d.Entry = &requirements.Entry{Operator: requirements.NotIn}
	if policy.allowlist {
		d.Entry.Operator = requirements.In
	}
	types := s.matching
	if s.untrimmed {
		types = s.all
	}
	open := func(name string) bool { return policy.Allows(name) || isHeld(d.Held, name) }
	for _, t := range types {
		if open(t.Name) == policy.allowlist {
			d.Entry.Types = append(d.Entry.Types, t.Name)
		}
	}
	// A running type is never trimmed away: the edit that rules it out may be undone while the entry is frozen.
	for _, name := range runningTypes(s.Claims) {
		if i, listed := slices.BinarySearch(d.Entry.Types, name); !listed && policy.allowlist && open(name) {
			d.Entry.Types = slices.Insert(d.Entry.Types, i, name)
		}
	}
	return d
}

// write decides for the wanted entry. If that would break the pool, the fallback decides.
func (s situation) write(wanted Decision, fallback func(Mode) Decision) Decision {
	if wanted.Entry == nil {
		return s.remove(wanted.Mode)
	}
	if obstacle := s.obstacle(wanted.Entry, wanted.Held); obstacle.Exists() {
		d := fallback(Blocked)
		d.Obstacle = obstacle
		return d
	}
	wanted.Policies = PolicyNames(s.policy.Policies)
	return wanted.against(s.Pool)
}

// freeze leaves the entry as it is, unless the user's edit has made it starve the pool.
func (s situation) freeze() Decision {
	if obstacle := s.starvation(); obstacle.Exists() {
		return Decision{Mode: Blocked, Obstacle: obstacle, Starved: true}.against(s.Pool)
	}
	return s.keep(Frozen)
}

func (s situation) keep(mode Mode) Decision {
	return Decision{Mode: mode, Entry: s.Pool.Entry, Policies: s.Pool.Policies, Changes: s.Pool.AnnotationLost, EndedHolds: s.stillEnded()}
}

func (s situation) remove(mode Mode) Decision { return Decision{Mode: mode}.against(s.Pool) }
