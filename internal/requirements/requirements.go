// Package requirements says which instance types a NodePool's requirements admit, and defines the one entry
// among them that trunkcompat owns.
package requirements

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/samber/lo"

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

// MaxEntries is the longest list that the NodePool CRD accepts.
const MaxEntries = 100

// aliases are the labels that Karpenter reads as others.
var aliases = map[string]string{
	"beta.kubernetes.io/instance-type":         instancetype.KeyName,
	"beta.kubernetes.io/arch":                  instancetype.KeyArchitecture,
	"beta.kubernetes.io/os":                    KeyOS,
	"failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone":   KeyZone,
	"topology.ebs.csi.aws.com/zone":            KeyZone,
}

// Labels of a node that do not follow from its type.
const (
	KeyZone         = "topology.kubernetes.io/zone"
	KeyOS           = "kubernetes.io/os"
	KeyCapacityType = "karpenter.sh/capacity-type"
)

// NormalKey returns the label that Karpenter reads a key as.
func NormalKey(key string) string { return cmp.Or(aliases[key], key) }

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
	bound, boundErr := strconv.Atoi(lo.FirstOrEmpty(r.Values))
	if err != nil || boundErr != nil {
		return false
	}
	if n == bound {
		return r.Operator == Gte || r.Operator == Lte
	}
	return (n > bound) == (r.Operator == Gt || r.Operator == Gte)
}
