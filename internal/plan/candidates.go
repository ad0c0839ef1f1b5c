package plan

import (
	"iter"
	"reflect"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// candidates are the instance types that one pool has to choose from.
type candidates struct {
	pool Pool
	// user is the pool's requirements under its node class.
	user requirements.Set
	// all has every type that anything names, and admitted those whose names pass the user's requirements.
	all, admitted []*instancetype.Type
	// entryOnly are the types that only the pool's entry names. They may not exist.
	entryOnly []string
	// specsMayBeLost says that the pool is unchanged and an input unreadable, so missing specs are no news about it.
	specsMayBeLost bool
}

func (p *Planner) candidatesOf(f PoolFacts) candidates {
	unknown := func(name string) bool { return !p.types.Has(name) && instancetype.ValidName(name) }
	listed, _ := f.Pool.User.ListedTypes()
	others := filter(slices.Concat(listed, f.NodeClass.Reserved, mapped(f.Claims, func(claim Claim) string { return claim.InstanceType })), unknown)
	c := candidates{pool: f.Pool, user: f.Pool.User.With(f.NodeClass)}
	c.specsMayBeLost = p.inputs.Fault.Input != "" && reflect.DeepEqual(f.current().User, f.Pool.User)
	if f.Pool.Entry != nil {
		c.entryOnly = slices.Collect(where(slices.Values(f.Pool.Entry.Types), func(name string) bool { return unknown(name) && !slices.Contains(others, name) }))
	}
	c.all = p.types.With(append(others, c.entryOnly...)...).All()
	c.admitted = filter(c.all, f.Pool.User.Matches)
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
			if listed == entry.IsAllowlist() && !yield(t) {
				return
			}
		}
	}
}

// fit is the one answer to whether the pool could launch a type without our entry.
func (c candidates) fit(t *instancetype.Type) requirements.Fit {
	if slices.Contains(c.entryOnly, t.Name) {
		return requirements.DoesNotFit
	}
	return c.user.Fit(t)
}

// Types are some of the types that a pool could launch. Both lists are sorted.
type Types struct {
	// Known are known to fit the pool. WithoutSpecs lack the specs that would tell.
	Known, WithoutSpecs []string
}

// All lists both kinds, sorted.
func (t Types) All() []string {
	return slices.Sorted(slices.Values(slices.Concat(t.Known, t.WithoutSpecs)))
}

// Len counts both kinds.
func (t Types) Len() int { return len(t.Known) + len(t.WithoutSpecs) }

// launchable picks among the types that the pool could launch with an entry.
func (c candidates) launchable(entry *requirements.Entry, pick func(name string) bool) (types Types) {
	for t := range c.under(entry) {
		if !pick(t.Name) {
			continue
		}
		switch c.fit(t) {
		case requirements.Fits:
			types.Known = append(types.Known, t.Name)
		case requirements.MayFit:
			types.WithoutSpecs = append(types.WithoutSpecs, t.Name)
		}
	}
	return types
}

// Admitted lists the types that a pool could launch without our entry, or might.
func (p *Planner) Admitted(f PoolFacts) []*instancetype.Type {
	c := p.candidatesOf(f)
	return filter(c.admitted, func(t *instancetype.Type) bool { return c.fit(t) != requirements.DoesNotFit })
}

// openToFutureTypes reports whether, with an entry, the pool could launch a type that is released tomorrow.
func (c candidates) openToFutureTypes(entry *requirements.Entry) bool {
	_, listed := c.pool.User.ListedTypes()
	return !listed && !entry.IsAllowlist()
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
	return c.launchable(nil, func(name string) bool { return !c.pool.Entry.Matches(name) && policies.permits(name) }).All()
}
