package plan

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// situation is one pool at one moment, with the policies that decide about it.
type situation struct {
	PoolFacts
	candidates
	planner  *Planner
	policies []*Policy
	now      time.Time
	// untrimmed lists even the types that the user's requirements rule out, so that the entry outlasts edits to a manifest.
	untrimmed bool
}

func (p *Planner) situationOf(f PoolFacts, now time.Time) situation {
	return situation{PoolFacts: f, candidates: p.candidatesOf(f), planner: p, policies: p.governing(f.Pool), now: now}
}

// Decide says what the operator wants a stored pool to hold.
func (p *Planner) Decide(f PoolFacts, now time.Time) Decision { return p.situationOf(f, now).decide() }

// Render says what entry a manifest should carry. Set f.Stored and f.Claims to keep running nodes held.
func (p *Planner) Render(f PoolFacts, now time.Time) Decision {
	s := p.situationOf(f, now)
	s.untrimmed = true
	if s.Pool.Rendered() {
		s.Pool.Policies = PolicyNames(s.policies) // it then counts as the operator's, and is replaced
	}
	d := s.decide()
	d.Policies, d.Changes = nil, !d.Entry.Equal(f.Pool.Entry) || len(f.Pool.Policies) > 0
	return d
}

// decide applies the first rule that fits.
func (s situation) decide() Decision {
	switch ungoverned := len(s.policies) == 0; {
	case ungoverned && s.Pool.Rendered():
		// The entry is the user's.
		return Decision{Entry: s.Pool.Entry}
	case ungoverned && !s.planner.inputs.Fault.PoliciesUnread:
		// Our entry goes when it is no longer wanted.
		return s.remove()
	case ungoverned || s.frozen():
		// Failure changes nothing.
		return s.freeze()
	default:
		return s.enforce()
	}
}

// frozen reports whether the entry must stay as it is, because something that it depends on cannot be read.
func (s situation) frozen() bool { return s.planner.frozen(s.policies) || s.needsNodeClass() }

// needsNodeClass reports whether the EC2NodeClass, which we may not read, could make an entry starve the pool.
func (s situation) needsNodeClass() bool {
	return s.NodeClassForbidden && (s.user.ReservedOnly() || s.starvesOnlyWindows(s.wanted(filter(s.policies, (*Policy).Resolved)).Entry))
}

// enforce has the rules for a pool whose inputs are all usable. Again the first that fits applies.
func (s situation) enforce() Decision {
	resolved, acting := filter(s.policies, (*Policy).Resolved), filter(s.policies, (*Policy).acts)
	if s.podsOnly() {
		// The pods have their affinity. A rendered entry is the user's, and a policy that cannot act opens nothing.
		if s.Pool.Rendered() || len(acting) < len(s.policies) {
			return s.freeze()
		}
		d := s.remove()
		d.PodsOnly = true
		return d
	}
	if len(acting) == len(s.policies) && !s.Pool.Rendered() && !s.untrimmed && s.backstop() != nil {
		// Karpenter has found nothing to launch.
		d := s.write(s.wanted(mapped(acting, (*Policy).reopening)), s.remove)
		d.Reopens = true
		return d
	}
	if len(resolved) > 0 && s.starvation().Exists() {
		// No pool is left with nothing to launch, so this entry is replaced even under suspension.
		return s.write(s.wanted(resolved), s.remove)
	}
	if len(acting) == 0 {
		return s.freeze()
	}
	wanted := s.wanted(acting)
	switch {
	case s.Pool.Rendered() && s.safe(s.Pool.Entry, s.planner.intersect(acting), wanted.Held):
		// The user's entry stays for as long as it protects the pool.
		return Decision{Entry: s.Pool.Entry, Held: wanted.Held}
	case len(acting) < len(s.policies):
		// A policy that cannot act might object to any type that opens, so the others may only close types.
		wanted.Entry = wanted.Entry.Intersect(s.Pool.Entry)
		return s.write(wanted, s.keep)
	case s.Pool.Rendered():
		return s.write(wanted, s.keep)
	default:
		return s.write(wanted, s.remove)
	}
}

// wanted returns the entry that some policies ask for, with its holds.
func (s situation) wanted(policies []*Policy) (d Decision) {
	permitted := s.planner.intersect(policies)
	d.Held, d.EndedHolds = s.holds(permitted)
	if _, listed := s.Pool.User.ListedTypes(); (!s.untrimmed || listed) && s.safe(nil, permitted, nil) {
		return d // the user's own requirements protect the pool
	}
	d.Entry = &requirements.Entry{Operator: requirements.NotIn}
	if permitted.allowlists() {
		d.Entry.Operator = requirements.In
	}
	types := s.admitted
	if s.untrimmed {
		types = s.all
	}
	open := func(name string) bool { return permitted.permits(name) || isHeld(d.Held, name) }
	for _, t := range types {
		if open(t.Name) == d.Entry.IsAllowlist() {
			d.Entry.Types = append(d.Entry.Types, t.Name)
		}
	}
	// A running type is never trimmed away: the edit that rules it out may be undone while the entry is frozen.
	for name := range runningTypes(s.Claims) {
		if i, listed := slices.BinarySearch(d.Entry.Types, name); !listed && d.Entry.IsAllowlist() && open(name) {
			d.Entry.Types = slices.Insert(d.Entry.Types, i, name)
		}
	}
	return d
}

// write decides for the wanted entry. If that would break the pool, the fallback decides.
func (s situation) write(wanted Decision, fallback func() Decision) Decision {
	if wanted.Entry == nil {
		return s.remove()
	}
	if obstacle := s.obstacle(wanted.Entry, wanted.Held); obstacle.Exists() {
		d := fallback()
		d.Obstacle = obstacle
		return d
	}
	wanted.Policies = slices.Sorted(slices.Values(PolicyNames(s.policies)))
	return wanted.against(s.Pool)
}

// freeze leaves the entry as it is, unless the user's edit has made it starve the pool.
func (s situation) freeze() Decision {
	if obstacle := s.starvation(); obstacle.Exists() {
		return Decision{Obstacle: obstacle}.against(s.Pool)
	}
	return s.keep()
}

func (s situation) keep() Decision {
	return Decision{Entry: s.Pool.Entry, Policies: s.Pool.Policies, Changes: s.Pool.AnnotationLost, EndedHolds: s.stillEnded()}
}

func (s situation) remove() Decision { return Decision{}.against(s.Pool) }
