package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Effect is what a decision does to a pool.
type Effect struct {
	// Opened and Closed are the types that the pool gains and loses, sorted.
	Opened, Closed []string
	// Launchable counts the named types that the pool can launch afterwards.
	Launchable int
	// Replaced are the running nodes that Karpenter will replace because of the entry.
	Replaced []Claim
}

// Effect compares a decision with the pool as it is in the cluster.
func (p *Planner) Effect(f PoolFacts, d Decision) Effect {
	c, current := p.choiceOf(f), f.current()
	var e Effect
	for _, t := range c.admitted {
		before, after := current.Entry.Admits(t.Name), d.Entry.Admits(t.Name)
		switch {
		case before && !after:
			e.Closed = append(e.Closed, t.Name)
		case after && !before:
			e.Opened = append(e.Opened, t.Name)
		}
		if after {
			e.Launchable++
		}
	}
	e.Replaced = filter(f.Claims, func(claim Claim) bool {
		_, closed := slices.BinarySearch(e.Closed, claim.InstanceType)
		return closed && claim.holds() && current.CanLaunch(claim.InstanceType)
	})
	return e
}

// Narrows reports whether a decision could block a type that the stored pool can launch, named or not.
func (d Decision) Narrows(stored Pool) bool {
	return !d.Entry.Intersect(stored.Entry).Equal(stored.Entry)
}

// NeedsFreshClaims reports whether a cache that is behind could make a decision wrong: an unseen node would be
// replaced, an unseen hold would have left the pool enough to keep an entry, or a node that is gone would reopen its type.
func (d Decision) NeedsFreshClaims(stored Pool) bool {
	reopens := slices.ContainsFunc(d.Held, func(h Hold) bool { return !stored.Entry.Admits(h.InstanceType) })
	return d.Narrows(stored) || (d.Refusal != "" && stored.Entry != nil) || reopens
}

// Families shortens sorted types to their families. A family that is only partly there keeps its
// sizes if they are few, and otherwise says how many: r8a, c7i.32xlarge, m8g (5 sizes).
func (p *Planner) Families(types []string) []string {
	var families []string
	for len(types) > 0 {
		family := requirements.Family(types[0])
		n := 1
		for n < len(types) && requirements.Family(types[n]) == family {
			n++
		}
		switch {
		case n == p.familySizes[family]:
			families = append(families, family)
		case n <= 2:
			families = append(families, types[:n]...)
		default:
			families = append(families, fmt.Sprintf("%s (%d sizes)", family, n))
		}
		types = types[n:]
	}
	return families
}

// Describe tells a change in one line, for an event.
func (p *Planner) Describe(d Decision, e Effect) string {
	const shown = 30
	var parts []string
	switch {
	case d.Refusal != "":
		parts = append(parts, "Removed the entry, which would "+d.Refusal)
	case d.Entry == nil:
		parts = append(parts, "Removed the entry")
	default:
		parts = append(parts, "The pool can now launch "+count(e.Launchable, "known instance type"))
	}
	if len(e.Replaced) > 0 {
		parts = append(parts, "Karpenter will replace "+count(len(e.Replaced), "node"))
	}
	if len(e.Opened) > 0 {
		parts = append(parts, "Opened "+firstFew(p.Families(e.Opened), shown))
	}
	if len(e.Closed) > 0 {
		parts = append(parts, "Closed "+firstFew(p.Families(e.Closed), shown))
	}
	return strings.Join(parts, ". ") + "."
}
