package plan

import (
	"iter"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// choice is the instance types that one pool has to choose from.
type choice struct {
	pool Pool
	// all is every type that anything names, and admitted those that the user's requirements let through.
	all, admitted []*requirements.InstanceType
	// hearsay are the types that only the pool's entry names. They may not exist.
	hearsay []string
}

func (p *Planner) choiceOf(f PoolFacts) choice {
	var others []string
	note := func(names ...string) {
		for _, name := range names {
			if _, known := p.index[name]; !known && requirements.IsInstanceType(name) {
				others = append(others, name)
			}
		}
	}
	listed, _ := f.Pool.User.ListedTypes()
	note(listed...)
	for _, claim := range f.Claims {
		note(claim.InstanceType)
	}
	c := choice{pool: f.Pool, all: p.universe}
	if f.Pool.Entry != nil {
		known := others
		note(f.Pool.Entry.Types...)
		c.hearsay = filter(others[len(known):], func(name string) bool { return !slices.Contains(known, name) })
	}
	if len(others) > 0 {
		slices.Sort(others)
		c.all = slices.Clone(c.all)
		for _, name := range slices.Compact(others) {
			t := requirements.ParseInstanceType(name)
			c.all = append(c.all, &t)
		}
		slices.SortFunc(c.all, func(a, b *requirements.InstanceType) int { return strings.Compare(a.Name, b.Name) })
	}
	c.admitted = filter(c.all, f.Pool.User.Admits)
	return c
}

// under yields what the pool could launch with an entry. Both lists are sorted, so one walk does it.
func (c choice) under(entry *requirements.Entry) iter.Seq[*requirements.InstanceType] {
	if entry == nil {
		return slices.Values(c.admitted)
	}
	return func(yield func(*requirements.InstanceType) bool) {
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

// refusal says why the pool must not have an entry, or "" if it may.
func (c choice) refusal(entry *requirements.Entry) string {
	switch {
	case entry == nil:
		return ""
	case c.pool.UserEntries >= requirements.MaxEntries:
		return "be its 101st requirement, and Karpenter allows 100"
	default:
		return c.pool.User.Starvation(where(c.under(entry), func(t *requirements.InstanceType) bool {
			return entry.Closed() || !slices.Contains(c.hearsay, t.Name)
		}))
	}
}

// open reports whether, with an entry, the pool could launch a type that is released tomorrow.
func (c choice) open(entry *requirements.Entry) bool {
	_, listed := c.pool.User.ListedTypes()
	return !listed && !entry.Closed()
}

// safe reports whether, with an entry, the pool could launch only permitted and held types.
func (c choice) safe(entry *requirements.Entry, policies intersection, held []Hold) bool {
	if anyAllowlist(policies.policies) && c.open(entry) {
		return false
	}
	return !some(c.under(entry), func(t *requirements.InstanceType) bool {
		return !policies.permits(t.Name) && !isHeld(held, t.Name)
	})
}

// entry builds the entry that policies ask for, or nil if the pool needs none.
func (c choice) entry(policies intersection, held []Hold, running map[string]int, trim bool) *requirements.Entry {
	_, listed := c.pool.User.ListedTypes()
	if (trim || listed) && c.safe(nil, policies, nil) {
		return nil
	}
	types := c.all
	if trim {
		types = c.admitted
	}
	entry := &requirements.Entry{Operator: requirements.NotIn}
	if anyAllowlist(policies.policies) {
		entry.Operator = requirements.In
	}
	for _, t := range types {
		if launchable := policies.permits(t.Name) || isHeld(held, t.Name); launchable == entry.Closed() {
			entry.Types = append(entry.Types, t.Name)
		}
	}
	// A running type is never trimmed away: the edit that rules it out may be undone while the entry is frozen.
	for name := range running {
		i, listed := slices.BinarySearch(entry.Types, name)
		if !listed && entry.Closed() && (policies.permits(name) || isHeld(held, name)) {
			entry.Types = slices.Insert(entry.Types, i, name)
		}
	}
	return entry
}

// closedButAllowed lists the types that the user's requirements and all the policies allow, and the pool's entry does not.
func (c choice) closedButAllowed(policies intersection) (names []string) {
	for _, t := range c.admitted {
		if !c.pool.Entry.Admits(t.Name) && policies.permits(t.Name) && c.pool.User.FitsProcessor(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// onlyHeld reports whether an entry would leave the pool nothing but held types. That would protect
// nothing, and tie the pool to whichever sizes happen to be running.
func (c choice) onlyHeld(entry *requirements.Entry, held []Hold) bool {
	return len(held) > 0 && !some(c.under(entry), func(t *requirements.InstanceType) bool {
		return !isHeld(held, t.Name) && c.pool.User.FitsProcessor(t) && !slices.Contains(c.hearsay, t.Name)
	})
}

func anyAllowlist(policies []*Policy) bool {
	return slices.ContainsFunc(policies, func(p *Policy) bool { return p.Spec.Strategy == v1alpha1.StrategyAllowlist })
}
