package requirements

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// nameKeys are the labels that follow from a type's name for certain. Only these may trim an entry.
var nameKeys = []string{
	instancetype.KeyName, instancetype.KeyFamily, instancetype.KeyCategory, instancetype.KeyGeneration, instancetype.KeySize,
}

// Set is everything that the user has asked of a pool's nodes. The zero Set admits every type.
type Set struct {
	all []Requirement
	// byName are those on nameKeys, and bySpecs those on the other labels of a type.
	byName, bySpecs []Requirement
	// windows and reservedOnly say that the pool can have nothing else.
	windows, reservedOnly bool
	class                 NodeClass
}

// NodeClass is what an EC2NodeClass adds to a pool's requirements.
type NodeClass struct {
	// Known is false if it was not read.
	Known           bool
	Windows, AL2023 bool
	// Reserved are the types of its capacity reservations.
	Reserved []string
}

// NewSet combines the user's requirements with the template's labels, which constrain a pool too.
func NewSet(list []Requirement, templateLabels map[string]string) Set {
	s := Set{all: slices.Clone(list)}
	for _, key := range slices.Sorted(maps.Keys(templateLabels)) {
		s.all = append(s.all, Requirement{Key: key, Operator: In, Values: []string{templateLabels[key]}})
	}
	for i := range s.all {
		r := &s.all[i]
		if instancetype.Describes(NormalKey(r.Key)) {
			r.Key = NormalKey(r.Key)
		}
		if slices.Contains(nameKeys, r.Key) {
			s.byName = append(s.byName, *r)
		} else if instancetype.Describes(r.Key) && !slices.ContainsFunc(r.Values, isPlaceholder) {
			s.bySpecs = append(s.bySpecs, *r)
		}
	}
	s.windows = s.takesOnly(KeyOS, "windows", "linux")
	s.reservedOnly = s.takesOnly(KeyCapacityType, "reserved", "on-demand", "spot")
	return s
}

// ForAnyType leaves out the requirements on a node's type.
func (s Set) ForAnyType() Set {
	return NewSet(lo.Reject(s.all, func(r Requirement, _ int) bool { return instancetype.Describes(r.Key) }), nil)
}

// isPlaceholder reports whether a value in a manifest is yet to be filled in by a tool, and so could be any.
func isPlaceholder(value string) bool { return strings.ContainsAny(value, "${") }

func (s Set) takes(key, value string) bool {
	return lo.EveryBy(s.On(key), func(r Requirement) bool { return r.Matches(value) })
}

func (s Set) takesOnly(key, value string, others ...string) bool {
	return s.takes(key, value) && lo.NoneBy(others, func(other string) bool { return s.takes(key, other) })
}

// With returns the set as it applies under a node class.
func (s Set) With(class NodeClass) Set {
	s.class, s.windows = class, s.windows || class.Windows
	return s
}

// Windows reports whether the pool's nodes run Windows.
func (s Set) Windows() bool { return s.windows }

// MayRunWindows reports whether the requirements leave Windows open, and no node class has settled it.
func (s Set) MayRunWindows() bool { return !s.class.Known && s.takes(KeyOS, "windows") }

// Reserved lists the types of the reservations that the pool may use.
func (s Set) Reserved() []string {
	if !s.takes(KeyCapacityType, "reserved") {
		return nil
	}
	return s.class.Reserved
}

// Matches reports whether a type passes the requirements on type, family, category, generation and size.
func (s Set) Matches(t *instancetype.Type) bool {
	for i := range s.byName {
		r := &s.byName[i]
		if value, _ := t.Label(r.Key); !r.Matches(value) {
			return false
		}
	}
	return true
}

// Fit says whether Karpenter could launch a type.
type Fit uint8

// The answers, in rising order.
const (
	DoesNotFit Fit = iota
	// MayFit is the answer for a type that lacks the specs which a requirement asks about.
	MayFit
	Fits
)

// Fit judges a type by every requirement that we can judge. Unchecked names the others.
func (s Set) Fit(t *instancetype.Type) Fit {
	// Amazon Linux 2023 does not run on the first Graviton.
	if t.IsMac() || (s.class.AL2023 && t.Family == "a1") || (s.windows && t.Architecture != "amd64") || !s.Matches(t) ||
		(s.reservedOnly && s.class.Known && !slices.Contains(s.class.Reserved, t.Name)) {
		return DoesNotFit
	}
	fit := Fits
	for i := range s.bySpecs {
		fit = min(fit, s.bySpecs[i].Fit(t))
	}
	return fit
}

// Fit judges a type by one requirement.
func (r Requirement) Fit(t *instancetype.Type) Fit {
	value, known := t.Label(r.Key)
	// The name leaves a choice of makers.
	someMaker := !known && r.Key == instancetype.KeyCPUMaker
	switch {
	case someMaker && !slices.ContainsFunc(t.CPUMakers, r.Matches):
		return DoesNotFit
	case someMaker && lo.EveryBy(t.CPUMakers, r.Matches):
		return Fits
	case !known:
		return MayFit
	case r.Key == instancetype.KeyHypervisor && r.MatchesLabel(value): // metal types have the label too, with an empty value
		return Fits
	case r.Key != instancetype.KeyHypervisor && r.Matches(value):
		return Fits
	default:
		return DoesNotFit
	}
}

// ListedTypes returns the pool's own list of instance types, if it has one.
func (s Set) ListedTypes() (names []string, listed bool) {
	list, listed := lo.Find(s.all, func(r Requirement) bool { return r.Key == instancetype.KeyName && r.Operator == In })
	return list.Values, listed
}

// On returns the requirements on a key, those from the template's labels included.
func (s Set) On(key string) (on []Requirement) {
	key = NormalKey(key)
	for _, r := range s.all {
		if NormalKey(r.Key) == key {
			on = append(on, r)
		}
	}
	return on
}

// Unchecked lists the keys that narrow the choice of types in ways that we cannot judge.
func (s Set) Unchecked() []string {
	var keys []string
	for _, r := range s.all {
		// Karpenter offers every type under either tenancy.
		label, isAWS := strings.CutPrefix(r.Key, instancetype.KeyPrefix)
		aboutType := isAWS && label != "tenancy" && !instancetype.Describes(r.Key)
		aboutZone := strings.HasSuffix(r.Key, "/zone") || strings.HasSuffix(r.Key, "/zone-id")
		unknownReservations := r.Key == KeyCapacityType && s.reservedOnly && !s.class.Known
		if aboutType || aboutZone || unknownReservations || strings.Contains(r.Key, "/capacity-reservation-") {
			keys = append(keys, r.Key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// String differs between sets that ask for different things.
func (s Set) String() string { return fmt.Sprint(s.all, s.class) }
