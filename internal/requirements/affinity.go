package requirements

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Affinity keeps a pod to some of Karpenter's instance types. It names families and their closed sizes,
// which takes a tenth of the bytes of a list of types. Nodes without Karpenter's labels stay open.
type Affinity struct {
	// Families are the open ones, and ClosedSizes the types in them that are not. Both are sorted.
	Families, ClosedSizes []string

	open, closedSizes []*instancetype.Type
}

// NewAffinity opens some types of a table. A size that the table lacks is open if its family is.
func NewAffinity(table *instancetype.Table, isOpen func(name string) bool) *Affinity {
	open, closed := lo.FilterReject(table.All(), func(t *instancetype.Type, _ int) bool { return isOpen(t.Name) })
	a := &Affinity{open: open, Families: lo.UniqMap(open, func(t *instancetype.Type, _ int) string { return t.Family })}
	slices.Sort(a.Families)
	a.closedSizes = lo.Filter(closed, func(t *instancetype.Type, _ int) bool { return a.opens(t.Family) })
	a.ClosedSizes = instancetype.Names(a.closedSizes)
	return a
}

func (a *Affinity) opens(family string) bool {
	_, open := slices.BinarySearch(a.Families, family)
	return open
}

// Matches reports whether a type is open.
func (a *Affinity) Matches(name string) bool {
	_, closed := slices.BinarySearch(a.ClosedSizes, name)
	return !closed && a.opens(instancetype.Family(name))
}

// Protects reports whether a pod's own requirements keep it off every closed type, those of future families included.
func (a *Affinity) Protects(pod Pod) bool { return lo.EveryBy(pod.Terms, a.protects) }

func (a *Affinity) protects(term []Requirement) bool {
	if slices.ContainsFunc(term, lacksFamily) {
		return true
	}
	if n := len(term); n >= 2 && term[n-1].IsOurs() && term[n-1].Operator == NotIn && slices.Equal(term[n-1].Values[1:], a.ClosedSizes) &&
		term[n-2].Key == instancetype.KeyFamily && term[n-2].Operator == In && slices.Equal(term[n-2].Values, a.Families) {
		return true // nearly every pod in a list is like this, and the rest of the check is slow
	}
	set := NewSet(term, nil)
	if names, listed := set.ListedTypes(); listed {
		return lo.EveryBy(names, func(name string) bool { return a.Matches(name) || !set.Matches(new(instancetype.Table).Get(name)) })
	}
	families, listed := ListedValues(set.On(instancetype.KeyFamily))
	return listed && lo.EveryBy(families, a.opens) && !slices.ContainsFunc(a.closedSizes, set.Matches)
}

func lacksFamily(r Requirement) bool {
	return r.Key == instancetype.KeyFamily && r.Operator == DoesNotExist
}

// Restrict returns the terms of a pod's required node affinity, with this affinity in them.
//
// Each term becomes two: one for nodes without a family, and then one for the open types. Karpenter keeps only
// the last term when it gives up a pod's preferences, so the terms that leave it nothing to launch go first.
// A term that contradicts itself is left out, since Karpenter would read it as a match for nodes without the label.
func (a *Affinity) Restrict(pod Pod) []corev1.NodeSelectorTerm {
	var unlaunchable, launchable []corev1.NodeSelectorTerm
	for i, term := range pod.Terms {
		own, set := pod.own[i], NewSet(term, nil)
		var terms []corev1.NodeSelectorTerm
		if a.protects(term) {
			terms = append(terms, own)
		} else {
			if set.takes(instancetype.KeyFamily, "") {
				terms = append(terms, with(own, expression{Key: instancetype.KeyFamily, Operator: corev1.NodeSelectorOpDoesNotExist}))
			}
			if slices.ContainsFunc(a.open, set.Matches) {
				closed := append([]string{Marker}, a.ClosedSizes...)
				terms = append(terms, with(own,
					expression{Key: instancetype.KeyFamily, Operator: corev1.NodeSelectorOpIn, Values: a.Families},
					expression{Key: instancetype.KeyName, Operator: corev1.NodeSelectorOpNotIn, Values: closed}))
			}
		}
		if slices.ContainsFunc(a.open, func(t *instancetype.Type) bool { return set.Fit(t) != DoesNotFit }) {
			launchable = append(launchable, terms...)
		} else {
			unlaunchable = append(unlaunchable, terms...)
		}
	}
	return append(unlaunchable, launchable...)
}

type expression = corev1.NodeSelectorRequirement

func with(term corev1.NodeSelectorTerm, more ...expression) corev1.NodeSelectorTerm {
	term.MatchExpressions = slices.Concat(term.MatchExpressions, more)
	return term
}

// WithoutAffinity returns the pod as it was before Restrict, and whether that differs. The marker shows what was added.
func (p Pod) WithoutAffinity() (_ Pod, had bool) {
	without := p.mapTerms(func(term []Requirement) []Requirement {
		for i := slices.IndexFunc(term, Requirement.IsOurs); i > 0; i = slices.IndexFunc(term, Requirement.IsOurs) {
			term, had = slices.Concat(term[:i-1], term[i+1:]), true
		}
		return term
	})
	return without, had
}
