package plan

import (
	"iter"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// candidates are the instance types that one pool has to choose from.
type candidates struct {
	pool Pool
	// all has every type that anything names, and admitted those that the user's requirements let through.
	all, admitted []*instancetype.Type
	// entryOnly are the types that only the pool's entry names. They may not exist.
	entryOnly []string
}

func (p *Planner) candidatesOf(f PoolFacts) candidates {
	unknown := func(name string) bool { return !p.types.Has(name) && instancetype.ValidName(name) }
	listed, _ := f.Pool.User.ListedTypes()
	others := filter(slices.Concat(listed, mapped(f.Claims, func(claim Claim) string { return claim.InstanceType })), unknown)
	c := candidates{pool: f.Pool}
	if f.Pool.Entry != nil {
		c.entryOnly = slices.Collect(where(slices.Values(f.Pool.Entry.Types), func(name string) bool { return unknown(name) && !slices.Contains(others, name) }))
	}
	c.all = p.types.With(append(others, c.entryOnly...)...).All()
	c.admitted = filter(c.all, f.Pool.User.Admits)
	return c
}

// under yields what the pool could launch with an entry. Both lists are sorted, so one walk does it.
func (c candidates) under(entry *requirements.Entry) iter.Seq[*instancetype.Type] {
	if entry == nil {
		return slices.Values(c.admitted)
	}
	return func(yield func(*instancetype.Type) bool) {
		rest := entry.Types
		for _, t := range c.admitted {
			for len(rest) > 0 && rest[0] != t.Name && rest[0] < t.Name {
				rest = rest[1:]
			}
			listed := len(rest) > 0 && rest[0] == t.Name
			if listed {
				rest = rest[1:]
			}
			if listed == entry.Closed() && !yield(t) {
				return
			}
		}
	}
}

// fits reports whether an admitted type is known to exist, and has a processor that the pool takes.
func (c candidates) fits(t *instancetype.Type) bool {
	return c.pool.User.FitsProcessor(t) && !slices.Contains(c.entryOnly, t.Name)
}

// Admitted lists the types that a pool could launch without our entry.
func (p *Planner) Admitted(f PoolFacts) []*instancetype.Type {
	c := p.candidatesOf(f)
	return filter(c.admitted, c.fits)
}

// Exposed lists the types that a pool can launch, and that a policy takes to be unsupported.
func (p *Planner) Exposed(policy *Policy, f PoolFacts) []string {
	return p.candidatesOf(f).exposed(policy)
}

func (c candidates) exposed(policy *Policy) (names []string) {
	for t := range c.under(c.pool.Entry) {
		if policy.Judge(t.Name).Unsupported && c.fits(t) && !c.pool.Skipped() {
			names = append(names, t.Name)
		}
	}
	return names
}

// Obstacle is why a pool cannot have an entry. The zero Obstacle is none.
type Obstacle struct {
	requirements.Starvation
	// ListFull says that the user's requirements leave no place for ours.
	ListFull bool
	// OnlyHeld says that nothing but held types would be left. Such an entry would protect nothing, and tie
	// the pool to whichever sizes happen to be running.
	OnlyHeld bool
}

// Exists reports whether there is an obstacle.
func (o Obstacle) Exists() bool { return o != Obstacle{} }

// obstacle says why an entry would break the pool.
func (c candidates) obstacle(entry *requirements.Entry, held []Hold) Obstacle {
	if entry == nil {
		return Obstacle{}
	}
	if c.pool.UserEntries >= requirements.MaxEntries {
		return Obstacle{ListFull: true}
	}
	left := where(c.under(entry), func(t *instancetype.Type) bool { return entry.Closed() || !slices.Contains(c.entryOnly, t.Name) })
	if starvation := c.pool.User.Starvation(left); starvation.Cause != "" {
		return Obstacle{Starvation: starvation}
	}
	return Obstacle{OnlyHeld: len(held) > 0 && !some(left, func(t *instancetype.Type) bool { return !isHeld(held, t.Name) && c.fits(t) })}
}

// starvation says how the entry that the pool has breaks it, as it can after an edit by the user.
func (c candidates) starvation() Obstacle { return c.obstacle(c.pool.Entry, nil) }

// Starved reports whether a pool's present entry leaves it unable to launch.
func (p *Planner) Starved(f PoolFacts) bool { return p.candidatesOf(f).starvation().Exists() }

// openToFutureTypes reports whether, with an entry, the pool could launch a type that is released tomorrow.
func (c candidates) openToFutureTypes(entry *requirements.Entry) bool {
	_, listed := c.pool.User.ListedTypes()
	return !listed && !entry.Closed()
}

// safe reports whether, with an entry, the pool could launch only permitted and held types.
func (c candidates) safe(entry *requirements.Entry, policies intersection, held []Hold) bool {
	if policies.allowlists() && c.openToFutureTypes(entry) {
		return false
	}
	return !some(c.under(entry), func(t *instancetype.Type) bool { return !policies.permits(t.Name) && !isHeld(held, t.Name) })
}

// closedButAllowed lists the types that the user's requirements and all the policies allow, and the pool's entry does not.
func (c candidates) closedButAllowed(policies intersection) []string {
	return instancetype.Names(filter(c.admitted, func(t *instancetype.Type) bool {
		return !c.pool.Entry.Admits(t.Name) && policies.permits(t.Name) && c.pool.User.FitsProcessor(t)
	}))
}
