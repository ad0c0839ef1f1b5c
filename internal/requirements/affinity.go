package requirements

import (
	"reflect"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Affinity keeps a pod off some instance types. Its lists are sorted.
type Affinity struct {
	// Allowlist says that Types are the only open ones. Otherwise Families and Types are the closed ones.
	Allowlist       bool
	Families, Types []string
}

// Matches reports whether a type is open.
func (a Affinity) Matches(name string) bool {
	_, inTypes := slices.BinarySearch(a.Types, name)
	_, inFamilies := slices.BinarySearch(a.Families, instancetype.Family(name))
	return (inTypes || inFamilies) == a.Allowlist
}

// Bytes is about how much the affinity adds to each of a pod's terms.
func (a Affinity) Bytes() int {
	const perExpression, perValue = 100, 3
	values := func(list []string) int {
		return lo.SumBy(list, func(value string) int { return len(value) + perValue })
	}
	return 2*perExpression + values(a.Families) + values(a.Types)
}

type expression = corev1.NodeSelectorRequirement

func (a Affinity) requirements() []Requirement {
	marked := func(key string, operator Operator, values []string) Requirement {
		return Requirement{Key: key, Operator: operator, Values: append([]string{Marker}, values...)}
	}
	if a.Allowlist {
		return []Requirement{marked(instancetype.KeyName, In, a.Types)}
	}
	// Even without a family this comes first, so that WithoutAffinity cannot take the pod's own for ours.
	list := []Requirement{marked(instancetype.KeyFamily, NotIn, a.Families)}
	if len(a.Types) > 0 {
		list = append(list, marked(instancetype.KeyName, NotIn, a.Types))
	}
	return list
}

// Restrict returns the terms of a pod's required node affinity, each with this affinity in it. It never adds a term,
// since Karpenter drops one that it cannot launch, and then miscounts a spread.
//
// A term that would contradict itself is left out, since Karpenter would read it as a match for nodes without the label.
// A term that loses all its types goes first, since Karpenter keeps only the last when it gives up a pod's preferences.
func (a Affinity) Restrict(pod Pod, types []*instancetype.Type) []corev1.NodeSelectorTerm {
	var emptied, others []corev1.NodeSelectorTerm
	ours := a.requirements()
	for i, term := range pod.own {
		set := NewSet(pod.Terms[i], nil)
		contradicts := func(r Requirement) bool {
			values, listed := ListedValues(append(set.On(r.Key), r))
			return listed && len(values) == 0
		}
		term.MatchExpressions = slices.Concat(term.MatchExpressions, lo.Map(ours, func(r Requirement, _ int) expression {
			return expression{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values}
		}))
		mayFit := func(t *instancetype.Type) bool { return set.Fit(t) != DoesNotFit }
		staysOpen := func(t *instancetype.Type) bool { return a.Matches(t.Name) && mayFit(t) }
		switch {
		case slices.ContainsFunc(ours, contradicts):
		case !slices.ContainsFunc(types, staysOpen) && slices.ContainsFunc(types, mayFit):
			emptied = append(emptied, term)
		default:
			others = append(others, term)
		}
	}
	return append(emptied, others...)
}

func isMarked(e expression) bool { return slices.Contains(e.Values, Marker) }

// WithoutAffinity returns the pod as it was before Restrict, and whether that differs. The marker shows what was added.
func (p Pod) WithoutAffinity() (_ Pod, had bool) {
	hasOurs := func(term corev1.NodeSelectorTerm) bool { return slices.ContainsFunc(term.MatchExpressions, isMarked) }
	if !slices.ContainsFunc(p.own, hasOurs) {
		return p, false
	}
	var own, twins []corev1.NodeSelectorTerm
	for _, term := range p.own {
		list := slices.Clone(term.MatchExpressions)
		// Pods keep the affinity that they were stored with. Its first format has an unmarked list of families before
		// the marker, and a twin of the term for nodes without a family.
		i := slices.IndexFunc(list, isMarked)
		firstFormat := i > 0 && list[i].Key == instancetype.KeyName && list[i].Operator == corev1.NodeSelectorOpNotIn
		if firstFormat {
			list = slices.Delete(list, i-1, i)
		}
		term.MatchExpressions = slices.DeleteFunc(list, isMarked)
		if own = append(own, term); firstFormat {
			noFamily := expression{Key: instancetype.KeyFamily, Operator: corev1.NodeSelectorOpDoesNotExist}
			term.MatchExpressions = slices.Concat(term.MatchExpressions, []expression{noFamily})
			twins = append(twins, term)
		}
	}
	return p.withTerms(slices.DeleteFunc(own, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(twins, func(twin corev1.NodeSelectorTerm) bool { return reflect.DeepEqual(term, twin) })
	})), true
}

// OpenToNewFamilies reports whether a family that is released tomorrow could pass the requirements.
func (s Set) OpenToNewFamilies() bool {
	_, listsTypes := s.ListedTypes()
	rulesOut := func(r Requirement) bool { return r.Operator == In || r.Operator == DoesNotExist }
	return !listsTypes && !slices.ContainsFunc(s.On(instancetype.KeyFamily), rulesOut)
}
