package plan

import (
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Mode is why a pool is as it is.
type Mode int

// The modes.
const (
	// Unmanaged is a pool that no policy enforces, and that therefore has no entry.
	Unmanaged Mode = iota
	// UserEntry is a pool with an entry from `render`, which the operator leaves alone.
	UserEntry
	// Frozen is an entry that opens no type, because an input is unusable or a policy cannot act.
	Frozen
	// EntryOff is a pool that needs no entry from the operator, because its pods are protected.
	EntryOff
	// Reopened is a pool in which the backstop has opened the types that lack only support.
	Reopened
	// Blocked is a pool that cannot have the entry that it needs.
	Blocked
	// Enforced is a pool that is kept to the allowed and the held types.
	Enforced
)

// Decision is what a pool should look like, and why.
type Decision struct {
	Mode Mode
	// Entry is nil for none.
	Entry *requirements.Entry
	// Policies is the annotation. It is empty without an entry, and for one that `render` wrote.
	Policies []string
	// Changes says that the pool, as given, has to be written.
	Changes bool
	// Obstacle is why the pool is Blocked. Starved says that its present entry leaves it unable to launch.
	Obstacle Obstacle
	Starved  bool
	Held     []Hold
	// EndedHolds are types that running nodes use and the entry closes all the same.
	EndedHolds []string
	// Unsaved says that the state lacks one of the EndedHolds, so the write has to wait.
	Unsaved bool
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
	tidy := !pool.AnnotationLost && (!pool.Untidy || pool.Rendered())
	return tidy && d.Entry.Equal(pool.Entry) && slices.Equal(d.Policies, pool.Policies)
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
