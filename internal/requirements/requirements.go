// Package requirements says what a NodePool's requirements admit, as far as the names of instance
// types can show, and defines the one entry among them that trunkcompat owns.
package requirements

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Operator is a requirement's operator.
type Operator string

// The operators of karpenter.sh/v1.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
	Gt           Operator = "Gt"
	Lt           Operator = "Lt"
	Gte          Operator = "Gte"
	Lte          Operator = "Lte"
)

// instanceKeyPrefix starts the labels that the AWS provider takes from the instance type.
const instanceKeyPrefix = "karpenter.k8s.aws/instance-"

// MaxEntries is the longest list that the NodePool CRD accepts.
const MaxEntries = 100

// aliases are the labels that Karpenter reads as others.
var aliases = map[string]string{
	"beta.kubernetes.io/instance-type":         instancetype.KeyName,
	"beta.kubernetes.io/arch":                  instancetype.KeyArchitecture,
	"beta.kubernetes.io/os":                    "kubernetes.io/os",
	"failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone":   KeyZone,
	"topology.ebs.csi.aws.com/zone":            KeyZone,
}

// KeyZone is the label of a node's zone.
const KeyZone = "topology.kubernetes.io/zone"

// NormalKey returns the label that Karpenter reads a key as.
func NormalKey(key string) string { return cmp.Or(aliases[key], key) }

// nameKeys are the labels that follow from a type's name for certain.
var nameKeys = []string{instancetype.KeyName, instancetype.KeyFamily, instancetype.KeyCategory, instancetype.KeyGeneration, instancetype.KeySize}

// Requirement is one entry of spec.template.spec.requirements.
type Requirement struct {
	Key       string   `json:"key"`
	Operator  Operator `json:"operator"`
	Values    []string `json:"values,omitempty"`
	MinValues int      `json:"minValues,omitempty"`
}

// Matches reports whether a label's value fits. The empty value stands for a missing label.
// An operator from a later Karpenter matches everything, so that it never trims a type away.
func (r Requirement) Matches(value string) bool {
	switch r.Operator {
	case In:
		return value != "" && slices.Contains(r.Values, value)
	case NotIn:
		return value == "" || !slices.Contains(r.Values, value)
	case Exists:
		return value != ""
	case DoesNotExist:
		return value == ""
	case Gt, Lt, Gte, Lte:
		return r.withinBound(value)
	default:
		return true
	}
}

// MatchesLabel is Matches for a label that a node is known to have. Its value may be empty, as that of a role label is.
func (r Requirement) MatchesLabel(value string) bool {
	switch {
	case value != "":
		return r.Matches(value)
	case r.Operator == In || r.Operator == NotIn:
		return slices.Contains(r.Values, "") == (r.Operator == In)
	default:
		return r.Operator == Exists
	}
}

func (r Requirement) withinBound(value string) bool {
	n, err := strconv.Atoi(value)
	if err != nil || len(r.Values) == 0 {
		return false
	}
	bound, err := strconv.Atoi(r.Values[0])
	if err != nil {
		return false
	}
	if n == bound {
		return r.Operator == Gte || r.Operator == Lte
	}
	return (n > bound) == (r.Operator == Gt || r.Operator == Gte)
}

// Set is everything that the user has asked of a pool's nodes. The zero Set admits every type.
type Set struct {
	all    []Requirement
	byName []Requirement
}

// NewSet combines the user's requirements with the template's labels, which constrain a pool too.
func NewSet(list []Requirement, templateLabels map[string]string) Set {
	s := Set{all: slices.Clone(list)}
	for _, key := range slices.Sorted(maps.Keys(templateLabels)) {
		s.all = append(s.all, Requirement{Key: key, Operator: In, Values: []string{templateLabels[key]}})
	}
	for i := range s.all {
		r := &s.all[i]
		if NameShows(NormalKey(r.Key)) {
			r.Key = NormalKey(r.Key)
		}
		if slices.Contains(nameKeys, r.Key) {
			s.byName = append(s.byName, *r)
		}
	}
	return s
}

// Admits reports whether a type passes the requirements on type, family, category, generation and size.
func (s Set) Admits(t *instancetype.Type) bool {
	for i := range s.byName {
		if r := &s.byName[i]; !r.Matches(t.Label(r.Key)) {
			return false
		}
	}
	return true
}

// FitsProcessor reports whether a type's name suggests an architecture and CPU maker that pass.
func (s Set) FitsProcessor(t *instancetype.Type) bool {
	return s.matches(instancetype.KeyArchitecture, t.Architecture) &&
		slices.ContainsFunc(t.CPUMakers, func(maker string) bool { return s.matches(instancetype.KeyCPUMaker, maker) })
}

// Fits reports whether a type passes both Admits and FitsProcessor.
func (s Set) Fits(t *instancetype.Type) bool { return s.Admits(t) && s.FitsProcessor(t) }

func (s Set) matches(key, value string) bool {
	for i := range s.all {
		// A placeholder in a manifest, such as ${ARCH}, could turn out to be any value.
		if r := &s.all[i]; r.Key == key && !r.Matches(value) && !slices.ContainsFunc(r.Values, isPlaceholder) {
			return false
		}
	}
	return true
}

// isPlaceholder reports whether a value in a manifest is yet to be filled in by a tool.
func isPlaceholder(value string) bool { return strings.ContainsAny(value, "${") }

// ListedTypes returns the pool's own list of instance types, if it has one.
func (s Set) ListedTypes() (names []string, listed bool) {
	for _, r := range s.all {
		if r.Key == instancetype.KeyName && r.Operator == In {
			return r.Values, true
		}
	}
	return nil, false
}

// On returns the requirements on a key, those from the template's labels included.
func (s Set) On(key string) []Requirement {
	return slices.DeleteFunc(slices.Clone(s.all), func(r Requirement) bool { return NormalKey(r.Key) != NormalKey(key) })
}

// Unchecked lists the keys that narrow the choice of types in ways that names do not show.
func (s Set) Unchecked() []string {
	var keys []string
	for _, r := range s.all {
		aboutType := strings.HasPrefix(r.Key, instanceKeyPrefix) && !NameShows(r.Key)
		if aboutType || strings.HasSuffix(r.Key, "/zone") || strings.HasSuffix(r.Key, "/zone-id") {
			keys = append(keys, r.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// NameShows reports whether a label follows from a type's name, if only by convention.
func NameShows(key string) bool {
	return slices.Contains(nameKeys, key) || key == instancetype.KeyArchitecture || key == instancetype.KeyCPUMaker
}
