package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Decision is what a pool should look like, and why.
type Decision struct {
	// Entry is nil for none.
	Entry *requirements.Entry
	// Policies is the annotation. It is empty without an entry, and for one that `render` wrote.
	Policies []string
	// Changes says that the pool, as given, has to be written.
	Changes bool
	// Refusal completes "an entry would ...", when that keeps the pool from having the entry it needs.
	Refusal string
	Held    []Hold
	// EndedHolds are types that running nodes use and the entry blocks all the same.
	EndedHolds []string
}

// NoEntryRevision is the revision of every decision without an entry.
const NoEntryRevision = "none"

// Revision is a short hash of what the decision wants the pool to hold.
func (d Decision) Revision() string {
	if d.Entry == nil {
		return NoEntryRevision
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %q", d.Policies, d.Entry.Operator, d.Entry.Types))
	return hex.EncodeToString(sum[:8])
}

// SatisfiedBy reports whether a pool holds what the decision wants.
func (d Decision) SatisfiedBy(pool Pool) bool {
	return d.Entry.Equal(pool.Entry) && slices.Equal(d.Policies, pool.Policies) && !pool.AnnotationLost && (!pool.Untidy || pool.Rendered())
}

// request is one way of asking for a decision.
type request struct {
	PoolFacts
	now      time.Time
	policies []*Policy
	// frozen keeps the entry as it is, unless it starves the pool.
	frozen bool
	// resumed is planned as though it were not suspended.
	resumed *Policy
	// render asks for an untrimmed entry, and replaces an earlier rendered one.
	render bool
	// choice is worked out if it is nil.
	choice *choice
}

func (p *Planner) newRequest(f PoolFacts, now time.Time) request {
	r := request{PoolFacts: f, now: now, policies: p.governing(f.Pool)}
	r.frozen = p.inputs.Fault.Reason != "" ||
		slices.ContainsFunc(r.policies, func(policy *Policy) bool { return policy.SelectorError != nil })
	return r
}

// mayWiden reports whether the entry may open types. It may not while it is frozen, or any of its policies cannot act.
func (r request) mayWiden() bool {
	return !r.frozen && !slices.ContainsFunc(r.policies, func(policy *Policy) bool { return policy.Spec.Suspend || !policy.Resolved() })
}

// Decide says what the operator wants a stored pool to hold.
func (p *Planner) Decide(f PoolFacts, now time.Time) Decision {
	return p.decide(p.newRequest(f, now))
}

// Render says what entry a manifest should carry. Set f.Stored and f.Claims to keep running nodes held.
func (p *Planner) Render(f PoolFacts, now time.Time) Decision {
	r := p.newRequest(f, now)
	r.render = true
	d := p.decide(r)
	d.Policies = nil
	d.Changes = !d.Entry.Equal(f.Pool.Entry) || len(f.Pool.Policies) > 0
	return d
}

// Admit says what a pool that is being written should hold. f.Stored is nil for a new pool. Unless the
// leader is asking, an entry from a policy that this replica has not heard of yet is carried over.
func (p *Planner) Admit(f PoolFacts, leaderAsks bool, now time.Time) Decision {
	carried := f
	carried.Pool = p.carriedOver(f)
	if !leaderAsks && slices.ContainsFunc(carried.Pool.Policies, func(name string) bool { return p.Policy(name) == nil }) {
		return p.CarryOver(f)
	}
	return p.Decide(carried, now).against(f.Pool)
}

// CarryOver is Admit for a replica that cannot plan: the stored entry stays, unless it starves the pool.
func (p *Planner) CarryOver(f PoolFacts) Decision {
	incoming := f.Pool
	f.Pool = p.carriedOver(f)
	if len(f.Pool.Policies) == 0 {
		return p.keep(f)
	}
	return p.freeze(f, p.choiceOf(f)).against(incoming)
}

// carriedOver is the incoming pool with the operator's stored entry, since every apply arrives without it.
func (p *Planner) carriedOver(f PoolFacts) Pool {
	pool, stored := f.Pool, f.current()
	if stored.Entry == nil || stored.Rendered() {
		return pool
	}
	// An older, rendered list may lack a type that the operator has since opened, and that nodes now use.
	replacesNodes := slices.ContainsFunc(f.Claims, func(claim Claim) bool {
		return claim.holds() && !pool.Entry.Admits(claim.InstanceType) && stored.CanLaunch(claim.InstanceType)
	})
	lostAnnotation := !pool.HandedOver && pool.Entry.Equal(stored.Entry)
	if !pool.Rendered() || lostAnnotation || (replacesNodes && len(p.governing(pool)) > 0) {
		pool.Entry, pool.Policies, pool.Untidy = stored.Entry, stored.Policies, false
	}
	return pool
}

func (d Decision) against(pool Pool) Decision {
	d.Changes = !d.SatisfiedBy(pool)
	return d
}

func (p *Planner) decide(r request) Decision {
	pool := r.Pool
	if len(r.policies) == 0 {
		switch {
		case pool.Rendered():
			return Decision{Entry: pool.Entry}
		case !p.inputs.Fault.PoliciesUnread:
			return Decision{}.against(pool)
		}
	}
	if r.choice == nil {
		r.choice = new(p.choiceOf(r.PoolFacts))
	}
	c := *r.choice
	starved := c.refusal(pool.Entry) != ""
	// An entry that starves its pool is replaced even under suspension.
	active := filter(r.policies, func(policy *Policy) bool {
		return policy.Resolved() && (!policy.Spec.Suspend || policy == r.resumed || starved)
	})
	if r.frozen || len(active) == 0 {
		return p.freeze(r.PoolFacts, c)
	}

	permitted := p.intersect(active)
	held, ended := p.holds(r.PoolFacts, permitted, mostCautious(r.policies), r.now)
	userOwned := pool.Rendered() && !starved && !r.render
	if userOwned && c.safe(pool.Entry, permitted, held) {
		return Decision{Entry: pool.Entry, Held: held}
	}
	entry := c.entry(permitted, held, runningTypes(r.Claims), !r.render)
	mayNotWiden := len(active) < len(r.policies) && !starved
	if mayNotWiden {
		entry = entry.Intersect(pool.Entry)
	}
	refusal := c.refusal(entry)
	if refusal == "" && entry != nil && c.onlyHeld(entry, held) {
		refusal = "leave it only the types of its running nodes, none of which is allowed"
	}
	if refusal != "" {
		d := Decision{}.against(pool)
		if userOwned || mayNotWiden {
			d = p.keep(r.PoolFacts)
		}
		d.Refusal = refusal
		return d
	}
	if entry == nil {
		return Decision{}.against(pool)
	}
	names := mapped(r.policies, policyName)
	slices.Sort(names)
	return Decision{Entry: entry, Policies: names, Held: held, EndedHolds: ended}.against(pool)
}

// freeze leaves the entry as it is, unless the user's edit has made it starve the pool.
func (p *Planner) freeze(f PoolFacts, c choice) Decision {
	if refusal := c.refusal(f.Pool.Entry); refusal != "" {
		return Decision{Refusal: refusal}.against(f.Pool)
	}
	return p.keep(f)
}

func (p *Planner) keep(f PoolFacts) Decision {
	return Decision{Entry: f.Pool.Entry, Policies: f.Pool.Policies, Changes: f.Pool.AnnotationLost, EndedHolds: p.stillEnded(f)}
}
