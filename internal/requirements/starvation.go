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
	// NoWitness leaves types, but none that is known to fit.
	NoWitness    StarvationCause = "NoWitness"
	TooFewValues StarvationCause = "TooFewValues"
)

// Starvation says how an entry that leaves some admitted types, and closes the others, makes a pool fail.
//
// A witness is a type that is left and is known to fit. An entry that closes a type which might fit must leave
// a witness, and enough of them for every minValues.
func (s Set) Starvation(left, closed iter.Seq[*instancetype.Type]) Starvation {
	found := s.shortage(s.withFit(left, Fits))
	switch {
	case found.Cause == "":
		return found
	case s.shortage(left).Cause == NothingLeft:
		return Starvation{Cause: NothingLeft}
	case !isEmpty(s.withFit(closed, MayFit)):
		found.MissingSpecs = !isEmpty(it.Filter(left, func(t *instancetype.Type) bool { return s.Fit(t) == MayFit })) || isEmpty(s.withFit(closed, Fits))
	case s.reservedOnly && s.class.Known:
		return Starvation{} // the entry closes no reservation
	default:
		// The entry closes nothing that we know of. But if too little is left, the pool must rely on types that we have not heard of.
		found = s.shortage(s.withFit(left, MayFit))
	}
	if found.Cause == NothingLeft {
		found.Cause = NoWitness
	}
	return found
}

// Witnessed reports whether some types have a witness among them, and enough of them for every minValues.
func (s Set) Witnessed(types iter.Seq[*instancetype.Type]) bool {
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
