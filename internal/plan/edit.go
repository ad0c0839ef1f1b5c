package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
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
type Edit struct {
	Before, After Template
	// ClaimLabels has the labels of each NodeClaim, by its name.
	ClaimLabels map[string]labels.Set
}

// Replacement is a running node that Karpenter replaces.
type Replacement struct {
	Claim Claim
	// Key is that of a requirement, and Field the path of a field. Both are empty when our entry is the cause.
	Key, Field string
	// Certain is false when the node's label or the edit's value is unknown.
	Certain bool
}

// Replacements lists the nodes that an edit replaces, whatever our entry says. Like Karpenter, it goes by the labels of
// their NodeClaims. A node that was bound to be replaced anyway is left out.
func (e Edit) Replacements(types *instancetype.Table, claims []Claim) []Replacement {
	var replacements []Replacement
	field := e.changedField()
	added := filter(e.After.Requirements, func(r requirements.Requirement) bool {
		return slices.Contains(e.After.Placeholders, r.Key) || lo.NoneBy(e.Before.Requirements, func(old requirements.Requirement) bool {
			return old.Key == r.Key && old.Operator == r.Operator && lo.ElementsMatch(old.Values, r.Values)
		})
	})
	for _, claim := range filter(claims, Claim.running) {
		node := labelledNode{types.Get(claim.InstanceType), e.ClaimLabels[claim.Name]}
		if node.misfit(e.Before.Requirements, nil).Certain {
			continue
		}
		found := node.misfit(added, e.After.Placeholders)
		if !found.Certain && (field.Certain || found.Key == "") {
			found = field
		}
		if found.Claim = claim; found.Key != "" || found.Field != "" {
			replacements = append(replacements, found)
		}
	}
	return replacements
}

// changedField finds a change outside the requirements, for which Karpenter replaces every node.
func (e Edit) changedField() (found Replacement) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(e.Before.Fields)), maps.Keys(e.After.Fields))
	paths = append(paths, filter(e.After.Placeholders, func(name string) bool { return strings.HasPrefix(name, "spec.template.") })...)
	slices.Sort(paths)
	for _, path := range paths {
		value := e.After.Fields[path]
		switch changed := e.Before.Fields[path] != value; {
		case slices.Contains(e.After.Placeholders, path), changed && (strings.Contains(value, "$") || strings.Contains(value, "{{")):
			found = Replacement{Field: path}
		case changed:
			return Replacement{Field: path, Certain: true}
		}
	}
	return found
}

// labelledNode is what requirements are matched against.
type labelledNode struct {
	instanceType *instancetype.Type
	labels       labels.Set
}

// misfit finds a requirement that the node fails, or else one that it may fail.
func (n labelledNode) misfit(list []requirements.Requirement, placeholders []string) (found Replacement) {
	for _, r := range list {
		switch fits, known := n.fits(r); {
		case known && !fits:
			return Replacement{Key: r.Key, Certain: true}
		case found.Key == "" && (!known || slices.Contains(placeholders, r.Key)):
			found = Replacement{Key: r.Key}
		}
	}
	return found
}

func (n labelledNode) fits(r requirements.Requirement) (fits, known bool) {
	r.Key = requirements.NormalKey(r.Key)
	value, labelled := n.labels[r.Key]
	// The AWS provider gives every NodeClaim its CPU count. With that there, a missing label is really missing.
	complete := n.labels[instancetype.KeyCPUs] != ""
	switch {
	case labelled:
		return r.MatchesLabel(value), true
	case complete || !fromProvider(r.Key):
		return r.Matches(value), true
	}
	fit := r.Fit(n.instanceType)
	return fit != requirements.DoesNotFit, fit != requirements.MayFit
}

// fromProvider reports whether a label comes with the instance, and not from the pool.
func fromProvider(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "karpenter.sh" || strings.HasSuffix(domain, "kubernetes.io") || strings.HasSuffix(domain, "k8s.aws")
}
