package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Template is what Karpenter compares a pool's nodes with.
type Template struct {
	// Requirements are the user's, without our entry.
	Requirements []requirements.Requirement
	// Fields has every other field that is set, by path, in a form that is equal when the values mean the same.
	Fields map[string]string
	// Placeholders are the keys and paths whose values are not known yet.
	Placeholders []string
}

// Edit is a user's own change to a pool's template.
type Edit struct{ Before, After Template }

// Drift is a running node that an edit makes Karpenter replace, whatever our entry says.
type Drift struct {
	Claim Claim
	// Key is a requirement's key, or with Field the path of a field.
	Key   string
	Field bool
	// Certain is false when the node's label or the edit's value is unknown.
	Certain bool
}

// Drifts judges running nodes by their NodeClaims' labels, as Karpenter does. It is apart from Effect,
// which tells only what our entry does. A node that was bound to be replaced anyway is left out.
func (e Edit) Drifts(claims []Claim, labelsByClaim map[string]map[string]string) []Drift {
	var drifts []Drift
	field := e.changedField()
	added := filter(e.After.Requirements, func(r requirements.Requirement) bool {
		return slices.Contains(e.After.Placeholders, r.Key) || !slices.ContainsFunc(e.Before.Requirements, func(old requirements.Requirement) bool {
			return old.Key == r.Key && old.Operator == r.Operator && slices.Equal(slices.Sorted(slices.Values(old.Values)), slices.Sorted(slices.Values(r.Values)))
		})
	})
	for _, claim := range filter(claims, Claim.holds) {
		node := labelledNode{requirements.ParseInstanceType(claim.InstanceType), labelsByClaim[claim.Name]}
		if node.misfit(e.Before.Requirements, nil).Certain {
			continue
		}
		drift := node.misfit(added, e.After.Placeholders)
		if !drift.Certain && (field.Certain || drift.Key == "") {
			drift = field
		}
		if drift.Claim = claim; drift.Key != "" {
			drifts = append(drifts, drift)
		}
	}
	return drifts
}

// changedField finds a change outside the requirements, for which Karpenter replaces every node.
func (e Edit) changedField() (found Drift) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(e.Before.Fields)), maps.Keys(e.After.Fields))
	paths = append(paths, filter(e.After.Placeholders, func(name string) bool { return strings.HasPrefix(name, "spec.template.") })...)
	slices.Sort(paths)
	for _, path := range paths {
		switch {
		case slices.Contains(e.After.Placeholders, path):
			found = Drift{Key: path, Field: true}
		case e.Before.Fields[path] != e.After.Fields[path]:
			return Drift{Key: path, Field: true, Certain: true}
		}
	}
	return found
}

// labelledNode is what requirements are matched against.
type labelledNode struct {
	instanceType requirements.InstanceType
	labels       map[string]string
}

// misfit finds a requirement that the node fails, or else one that it may fail.
func (n labelledNode) misfit(list []requirements.Requirement, placeholders []string) (found Drift) {
	for _, r := range list {
		switch fits, known := n.fits(r); {
		case known && !fits:
			return Drift{Key: r.Key, Certain: true}
		case found.Key == "" && (!known || slices.Contains(placeholders, r.Key)):
			found = Drift{Key: r.Key}
		}
	}
	return found
}

// olderKeys are the labels that Karpenter reads as others.
var olderKeys = map[string]string{
	"beta.kubernetes.io/instance-type":         requirements.KeyInstanceType,
	"beta.kubernetes.io/arch":                  requirements.KeyArchitecture,
	"beta.kubernetes.io/os":                    "kubernetes.io/os",
	"failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone":   "topology.kubernetes.io/zone",
	"topology.ebs.csi.aws.com/zone":            "topology.kubernetes.io/zone",
}

func (n labelledNode) fits(r requirements.Requirement) (fits, known bool) {
	if key, older := olderKeys[r.Key]; older {
		r.Key = key
	}
	value, labelled := n.labels[r.Key]
	// The AWS provider gives every NodeClaim its CPU count. With that there, a missing label is really missing.
	complete := n.labels["karpenter.k8s.aws/instance-cpu"] != ""
	switch {
	case labelled && value == "": // which Matches takes for a missing label
		return r.Operator == requirements.Exists || (r.Operator == requirements.In && slices.Contains(r.Values, "")) ||
			(r.Operator == requirements.NotIn && !slices.Contains(r.Values, "")), true
	case labelled || complete || !fromProvider(r.Key):
		return r.Matches(value), true
	}
	alone := requirements.NewSet([]requirements.Requirement{r}, nil)
	return alone.Admits(&n.instanceType) && alone.FitsProcessor(&n.instanceType), slices.Contains(keysOfNames, r.Key)
}

// keysOfNames are the labels that a type's name shows.
var keysOfNames = []string{
	requirements.KeyInstanceType, requirements.KeyFamily, requirements.KeyCategory, requirements.KeyGeneration, requirements.KeySize, requirements.KeyArchitecture,
}

// fromProvider reports whether a label comes with the instance, and not from the pool.
func fromProvider(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "karpenter.sh" || strings.HasSuffix(domain, "kubernetes.io") || strings.HasSuffix(domain, "k8s.aws")
}
