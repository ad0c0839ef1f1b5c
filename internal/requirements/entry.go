package requirements

import (
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Marker is the first value of our entry. It names no instance type, so Karpenter ignores it.
const Marker = instancetype.Reserved

// Entry is the requirement that trunkcompat owns. A nil Entry stands for none, and admits everything.
type Entry struct {
	// Operator is In or NotIn.
	Operator Operator
	// Types is sorted, and without the marker. Entries may share it, so it is never changed.
	Types []string
}

// IsOurs reports whether a requirement carries the marker, wherever a tool may have sorted it to.
func (r Requirement) IsOurs() bool {
	return r.Key == instancetype.KeyName && (r.Operator == In || r.Operator == NotIn) && slices.Contains(r.Values, Marker)
}

// Split separates the user's requirements from our entry. Several marked ones are intersected, as
// Karpenter would. tidy says that the list is as we write it: ours last, once, and sorted.
func Split(list []Requirement) (user []Requirement, entry *Entry, tidy bool) {
	tidy = true
	for i, r := range list {
		if !r.IsOurs() {
			user = append(user, r)
			continue
		}
		types := slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool { return value == Marker })
		sorted := r.Values[0] == Marker && slices.IsSorted(types)
		if !sorted {
			slices.Sort(types)
		}
		types = slices.Compact(types)
		tidy = tidy && sorted && i == len(list)-1 && len(types) == len(r.Values)-1 && r.MinValues == 0
		entry = entry.Intersect(&Entry{Operator: r.Operator, Types: types})
	}
	return user, entry, tidy
}

// Requirement returns the entry as it stands in a pool.
func (e *Entry) Requirement() Requirement {
	return Requirement{Key: instancetype.KeyName, Operator: e.Operator, Values: append([]string{Marker}, e.Types...)}
}

// Matches reports whether the entry lets a type through.
func (e *Entry) Matches(name string) bool {
	if e == nil {
		return true
	}
	_, listed := slices.BinarySearch(e.Types, name)
	return listed == (e.Operator == In)
}

// IsAllowlist reports whether the entry keeps out types that nobody has heard of yet.
func (e *Entry) IsAllowlist() bool { return e != nil && e.Operator == In }

// Equal reports whether two entries are the same, or both absent.
func (e *Entry) Equal(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Operator == other.Operator && slices.Equal(e.Types, other.Types)
}

// Intersect returns the entry that admits only what both admit.
func (e *Entry) Intersect(other *Entry) *Entry {
	switch {
	case e == nil:
		return other
	case other == nil:
		return e
	case e.IsAllowlist():
		return &Entry{In, slices.DeleteFunc(slices.Clone(e.Types), func(name string) bool { return !other.Matches(name) })}
	case other.IsAllowlist():
		return other.Intersect(e)
	default:
		denied := slices.Concat(e.Types, other.Types)
		slices.Sort(denied)
		return &Entry{NotIn, slices.Compact(denied)}
	}
}
