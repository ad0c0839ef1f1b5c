package requirements

import (
	"iter"
	"strings"

	"github.com/samber/lo/it"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Starvation is how a pool is left unable to launch. The zero Starvation means that it can launch.
type Starvation struct {
	Cause StarvationCause
	// With TooFewValues, the types have Have values of the label Key, and minValues asks for Need.
	Key        string
	Have, Need int
	// MissingSpecs says that more specs might show that the pool is not starved after all.
	MissingSpecs bool
}

// StarvationCause names a way to starve a pool.
type StarvationCause string

// The ways to starve a pool.
const (
	NothingLeft StarvationCause = "NothingLeft"
	// NoFittingType leaves types, but none that is known to fit.
	NoFittingType StarvationCause = "NoFittingType"
	TooFewValues  StarvationCause = "TooFewValues"
)

// Starvation says how an entry that leaves some admitted types, and closes the others, makes a pool fail.
//
// An entry that closes a type which might fit must leave one that is known to, and enough of them for every minValues.
func (s Set) Starvation(left, closed iter.Seq[*instancetype.Type]) Starvation {
	found := s.shortage(s.withFit(left, Fits))
	switch {
	case found.Cause == "":
		return found
	case s.shortage(left).Cause == NothingLeft:
		return Starvation{Cause: NothingLeft}
	case !isEmpty(s.withFit(closed, MayFit)):
		uncertain := it.Filter(left, func(t *instancetype.Type) bool { return s.Fit(t) == MayFit })
		found.MissingSpecs = !isEmpty(uncertain) || isEmpty(s.withFit(closed, Fits))
	case s.reservedOnly && s.class.Known:
		return Starvation{} // the entry closes no reservation
	default:
		// The entry closes nothing that we know of. But if too little is left, the pool must rely on types that we have not heard of.
		found = s.shortage(s.withFit(left, MayFit))
	}
	if found.Cause == NothingLeft {
		found.Cause = NoFittingType
	}
	return found
}

// HasFittingTypes reports whether one of some types is known to fit, and enough of them for every minValues.
func (s Set) HasFittingTypes(types iter.Seq[*instancetype.Type]) bool {
	return s.shortage(s.withFit(types, Fits)).Cause == ""
}

// withFit yields the types that fit at least so well.
func (s Set) withFit(types iter.Seq[*instancetype.Type], fit Fit) iter.Seq[*instancetype.Type] {
	return it.Filter(types, func(t *instancetype.Type) bool { return s.Fit(t) >= fit })
}

func isEmpty(types iter.Seq[*instancetype.Type]) bool {
	_, found := it.First(types)
	return !found
}

// shortage says how some types fall short of what the pool needs.
func (s Set) shortage(types iter.Seq[*instancetype.Type]) Starvation {
	if isEmpty(types) {
		return Starvation{Cause: NothingLeft}
	}
	for _, r := range s.all {
		if r.MinValues > 0 && (instancetype.Describes(r.Key) || strings.HasPrefix(r.Key, instancetype.KeyPrefix)) {
			if most := mostValues(r.Key, types); most < r.MinValues {
				return Starvation{Cause: TooFewValues, Key: r.Key, Have: most, Need: r.MinValues}
			}
		}
	}
	return Starvation{}
}

// mostValues says how many different values of a label some types can have between them.
func mostValues(key string, types iter.Seq[*instancetype.Type]) (unknown int) {
	values := map[string]bool{}
	for t := range types {
		if value, known := t.Label(key); !known {
			unknown++
		} else if value != "" || key == instancetype.KeyHypervisor {
			values[value] = true
		}
	}
	return len(values) + unknown
}
