package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"
)

// Writer is who sent a write to a NodePool.
type Writer int

// The writers that admission tells apart.
const (
	ByUser Writer = iota
	// ByAnnotate is `kubectl annotate`, with which users take our annotation off on purpose.
	ByAnnotate
	ByLeader
	// ByTerraform is the resource kubernetes_manifest, which fails unless it reads back what it wrote.
	ByTerraform
)

// TerraformManager is the field manager of Terraform's and OpenTofu's kubernetes_manifest.
const TerraformManager = "Terraform"

// Write is a NodePool on its way into the cluster. Stored is nil for a new pool.
type Write struct {
	PoolFacts
	By Writer
	// FreshClaims says that the Claims were just read from the API server, and not from a cache.
	FreshClaims bool
	// StandingAside says that an older operator acts in place of this one.
	StandingAside bool
}

// Action is what the webhook does to a write.
type Action int

// The webhook's actions.
const (
	// Pass lets the write through as it came.
	Pass Action = iota
	// HandOver marks the entry as the user's.
	HandOver
	// SetEntry makes the pool hold the Decision and the Revision.
	SetEntry
)

// Admission is the answer to a Write.
type Admission struct {
	Action   Action
	Decision Decision
	Revision string
	// NeedsFreshClaims says that this answer rests on a cache. Ask again with FreshClaims for a better one.
	NeedsFreshClaims bool
	// Fallbacks is set if another admission rule could fail the user's write for this answer, so that it needs a dry run.
	// It lists what to try then, in order: the stored entry, and none.
	Fallbacks func() []Admission
}

// Mutate says what the webhook does to a write. The first rule that fits applies.
func (p *Planner) Mutate(w Write, now time.Time) Admission {
	incoming, stored := w.Pool, cmp.Or(w.Stored, &Pool{})
	leaderAsks := w.By == ByLeader || incoming.Revision == NoEntryRevision
	switch {
	case w.By == ByLeader && incoming.Revision == "":
		// The leader's direct patch says what it means.
		return Admission{}
	case w.By == ByAnnotate && incoming.Entry != nil && !incoming.annotated() && stored.annotated():
		return Admission{Action: HandOver}
	case w.By == ByTerraform && !leaderAsks && !p.storedEntryMustStay(w.PoolFacts):
		// The leader mends the pool afterwards. A list that closes more may close a type that was launched just now.
		narrows := stored.Managed() && Decision{Entry: incoming.Entry}.NeedsFreshClaims(*stored)
		return Admission{NeedsFreshClaims: narrows && !w.FreshClaims}
	case w.StandingAside && (leaderAsks || incoming.Entry != nil):
		// This may be the older operator's own write.
		return Admission{}
	case w.StandingAside:
		return p.usersAnswer(w, p.carryOver(w.PoolFacts), incoming.Revision)
	case leaderAsks:
		return p.answerLeader(w, stored.Revision, now)
	case incoming.repeats(*stored):
		// Refreshing is left to the leader, so that a replica that is behind cannot undo its work.
		return p.usersAnswer(w, p.carryOver(w.PoolFacts), stored.Revision)
	default:
		return p.answerUser(w, cmp.Or(incoming.Revision, stored.Revision), now)
	}
}

// storedEntryMustStay reports whether the leader could not undo the harm of a write: it would drop an entry that is
// frozen, or have running nodes replaced.
func (p *Planner) storedEntryMustStay(f PoolFacts) bool {
	if !f.current().Managed() {
		return false
	}
	if f.Pool.Entry == nil {
		policy := p.Effective(p.withStoredEntry(f).Pool)
		return policy.frozen() || (policy.Enforced() && !policy.acts())
	}
	// Terraform sends back the annotations that it has read, so they do not show whose list this is.
	return p.replacesNodes(f)
}

func (p *Planner) answerLeader(w Write, storedRevision string, now time.Time) Admission {
	if d := p.decideWrite(w.PoolFacts, now); d.Revision() == w.Pool.Revision {
		return answer(d, w.Pool.Revision)
	}
	// This replica and the leader plan different entries. Keep the stored one, and leave out the requested
	// revision, so that the leader knows that the webhook ran.
	if storedRevision == w.Pool.Revision {
		storedRevision = ""
	}
	return Admission{Action: SetEntry, Decision: p.carryOver(w.PoolFacts), Revision: storedRevision}
}

func (p *Planner) answerUser(w Write, revision string, now time.Time) Admission {
	if slices.ContainsFunc(p.withStoredEntry(w.PoolFacts).Pool.Policies, func(name string) bool { return p.Policy(name) == nil }) {
		// This replica may not have heard yet of a policy behind the entry.
		return p.usersAnswer(w, p.carryOver(w.PoolFacts), revision)
	}
	d := p.decideWrite(w.PoolFacts, now)
	risky := w.Stored != nil && d.NeedsFreshClaims(*w.Stored)
	if (!w.FreshClaims && risky) || (w.FreshClaims && d.Unsaved) {
		// Keep the stored entry until the NodeClaims are fresh and every ended hold is saved.
		safe := p.usersAnswer(w, p.carryOver(w.PoolFacts), revision)
		safe.NeedsFreshClaims = !w.FreshClaims
		return safe
	}
	return p.usersAnswer(w, d, revision)
}

// answer drops the revision along with the operator's entry.
func answer(d Decision, revision string) Admission {
	if len(d.Policies) == 0 {
		revision = ""
	}
	return Admission{Action: SetEntry, Decision: d, Revision: revision}
}

func (p *Planner) usersAnswer(w Write, d Decision, revision string) Admission {
	a := answer(d, revision)
	if len(d.Policies) > 0 {
		a.Fallbacks = func() []Admission {
			return []Admission{answer(p.carryOver(w.PoolFacts), revision), answer(Decision{}, "")}
		}
	}
	return a
}

// decideWrite is Decide for a pool that is being written.
func (p *Planner) decideWrite(f PoolFacts, now time.Time) Decision {
	return p.Decide(p.withStoredEntry(f), now).against(f.Pool)
}

// carryOver keeps the operator's stored entry in a pool that is being written, unless that would starve it.
func (p *Planner) carryOver(f PoolFacts) Decision {
	s := p.situationOf(p.withStoredEntry(f), EffectivePolicy{}, time.Time{})
	if len(s.Pool.Policies) == 0 {
		return s.keep(Frozen)
	}
	return s.freeze().against(f.Pool)
}

// withStoredEntry puts the operator's stored entry into the incoming pool, since every apply arrives without it.
// A rendered entry takes its place, unless it lacks a type that the operator has since opened and nodes now use.
func (p *Planner) withStoredEntry(f PoolFacts) PoolFacts {
	pool, stored := f.Pool, f.current()
	if !stored.Managed() {
		return f
	}
	lostAnnotation := !pool.HandedOver && pool.Entry.Equal(stored.Entry)
	if !pool.Rendered() || lostAnnotation || p.replacesNodes(f) {
		f.Pool = pool.With(Decision{Entry: stored.Entry, Policies: stored.Policies})
	}
	return f
}

// replacesNodes reports whether the incoming entry closes a running type in a pool that the operator looks after.
func (p *Planner) replacesNodes(f PoolFacts) bool {
	return slices.ContainsFunc(f.Claims, func(claim Claim) bool {
		return claim.running() && !f.Pool.Entry.Matches(claim.InstanceType) && f.current().CanLaunch(claim.InstanceType)
	}) && p.Effective(f.Pool).Enforced()
}

// annotated reports whether the pool itself names the policies behind its entry.
func (p Pool) annotated() bool { return len(p.Policies) > 0 && !p.AnnotationLost }

// repeats reports whether an incoming pool asks for nothing new of a stored one that has the operator's
// entry: it differs in nothing that an entry depends on, and comes with the same entry or with none.
func (p Pool) repeats(stored Pool) bool {
	sameEntry := p.annotated() && p.Entry.Equal(stored.Entry) && slices.Equal(p.Policies, stored.Policies)
	return stored.Entry != nil && stored.annotated() && (p.Entry == nil || sameEntry) &&
		p.NodeClassGroup == stored.NodeClassGroup && p.NodeClass == stored.NodeClass && maps.Equal(p.Labels, stored.Labels) &&
		p.UserEntries == stored.UserEntries && reflect.DeepEqual(p.User, stored.User)
}
