package plan

import (
	"slices"

	"github.com/samber/lo/it"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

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
	left := it.Filter(c.under(entry), func(t *instancetype.Type) bool {
		return entry.IsAllowlist() || !slices.Contains(c.entryOnly, t.Name)
	})
	closed := it.Filter(slices.Values(c.matching), func(t *instancetype.Type) bool { return !entry.Matches(t.Name) })
	if starvation := c.user.Starvation(left, closed); starvation.Cause != "" {
		return Obstacle{Starvation: starvation}
	}
	if len(held) == 0 {
		return Obstacle{}
	}
	others := it.Filter(left, func(t *instancetype.Type) bool { return !isHeld(held, t.Name) })
	// As above, one of the others must be known to fit only if the entry closes a type that might.
	needed := requirements.MayFit
	if it.ContainsBy(closed, func(t *instancetype.Type) bool { return c.fit(t) != requirements.DoesNotFit }) {
		needed = requirements.Fits
	}
	return Obstacle{OnlyHeld: !it.ContainsBy(others, func(t *instancetype.Type) bool { return c.fit(t) >= needed })}
}

// starvesOnlyWindows reports whether an entry is harmless unless the pool's EC2NodeClass turns out to run Windows.
func (c candidates) starvesOnlyWindows(entry *requirements.Entry) bool {
	windows := c
	windows.user = c.user.With(requirements.NodeClass{Windows: true})
	return c.user.MayRunWindows() && windows.obstacle(entry, nil).Cause == requirements.NoFittingType && !c.obstacle(entry, nil).Exists()
}

// starvation says how the entry that the pool has breaks it, as it can after an edit by the user.
func (c candidates) starvation() Obstacle {
	if o := c.obstacle(c.pool.Entry, nil); !o.MissingSpecs || !c.specsMayBeLost {
		return o
	}
	return Obstacle{}
}
