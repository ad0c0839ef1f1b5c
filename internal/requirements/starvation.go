package requirements

import (
	"iter"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Starvation is how a pool is left unable to launch. The zero Starvation means that it can launch.
type Starvation struct {
	Cause StarvationCause
	// With TooFewValues, the types have Have values of the label Key, and minValues asks for Need.
	Key        string
	Have, Need int
}

// StarvationCause names a way to starve a pool.
type StarvationCause string

// The ways to starve a pool.
const (
	NothingLeft    StarvationCause = "NothingLeft"
	OtherProcessor StarvationCause = "OtherProcessor"
	TooFewValues   StarvationCause = "TooFewValues"
)

// Starvation says how a pool would fail with only these admitted types left.
func (s Set) Starvation(admitted iter.Seq[*instancetype.Type]) Starvation {
	hasMinValues := slices.ContainsFunc(s.all, func(r Requirement) bool { return r.MinValues > 0 })
	cause := NothingLeft
	var left []*instancetype.Type
	for t := range admitted {
		switch {
		case !s.FitsProcessor(t):
			cause = OtherProcessor
		case hasMinValues:
			left = append(left, t)
		default:
			return Starvation{}
		}
	}
	if len(left) == 0 {
		return Starvation{Cause: cause}
	}
	for _, r := range s.all {
		if r.MinValues == 0 {
			continue
		}
		if most, bounded := mostValues(r.Key, left); bounded && most < r.MinValues {
			return Starvation{Cause: TooFewValues, Key: r.Key, Have: most, Need: r.MinValues}
		}
	}
	return Starvation{}
}

// mostValues says how many different values of a label some types can have between them.
func mostValues(key string, types []*instancetype.Type) (most int, bounded bool) {
	if !NameShows(key) {
		return len(types), strings.HasPrefix(key, instanceKeyPrefix)
	}
	values := map[string]bool{}
	for _, t := range types {
		if value := t.Label(key); value != "" {
			values[value] = true
		}
	}
	return len(values), true
}
