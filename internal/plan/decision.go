package plan

import (
	"fmt"
	"slices"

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
	// Obstacle is what keeps the pool from having the entry that it needs.
	Obstacle Obstacle
	// Reopens says that the backstop has reopened the types that lack only support.
	Reopens bool
	// PodsOnly says that there is no entry because the pods are protected.
	PodsOnly bool
	Held     []Hold
	// EndedHolds are types that running nodes use and the entry closes all the same.
	EndedHolds []string
}

// NoEntryRevision is the revision of every decision without an entry.
const NoEntryRevision = "none"

// Revision is a short hash of what the decision wants the pool to hold.
func (d Decision) Revision() string {
	if d.Entry == nil {
		return NoEntryRevision
	}
	return shortHash(fmt.Sprintf("%q %s %q", d.Policies, d.Entry.Operator, d.Entry.Types))
}

// SatisfiedBy reports whether a pool holds what the decision wants.
func (d Decision) SatisfiedBy(pool Pool) bool {
	return d.Entry.Equal(pool.Entry) && slices.Equal(d.Policies, pool.Policies) && !pool.AnnotationLost && (!pool.Untidy || pool.Rendered())
}

func (d Decision) against(pool Pool) Decision {
	d.Changes = !d.SatisfiedBy(pool)
	return d
}

// NeedsFreshClaims reports whether NodeClaims that a cache has yet to see could make a decision wrong.
func (d Decision) NeedsFreshClaims(stored Pool) bool {
	// A node that was just launched would be replaced.
	narrows := !d.Entry.Intersect(stored.Entry).Equal(stored.Entry)
	// Such a node's type would be held, which might leave the pool enough types to keep its entry.
	givesUp := d.Obstacle.Exists() && stored.Entry != nil
	// A node that is gone would reopen its type.
	reopens := slices.ContainsFunc(d.Held, func(h Hold) bool { return !stored.Entry.Matches(h.InstanceType) })
	return narrows || givesUp || reopens
}
