package resolve

import (
	"path"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Rule names what decided about a type.
type Rule string

// The rules, strongest first.
const (
	RuleExcluded Rule = "exclude"
	RuleRejected Rule = "rejected"
	RuleIncluded Rule = "include"
	RuleProven   Rule = "proven"
	RuleBase     Rule = "base"
)

// Verdict is a policy's view of one instance type.
type Verdict struct {
	Rule    Rule
	Allowed bool
	// Unsupported says that the controller certainly cannot serve the type.
	Unsupported bool
	// InDoubt says that the type is blocked only because the version is inexact.
	InDoubt bool
	// LacksSupport says that the type is blocked only because the controller is not known to support it.
	LacksSupport bool
}

// Types judges instance types for one policy.
type Types struct {
	catalog          *catalog.Catalog
	controller       Controller
	state            State
	base             v1alpha1.Base
	include, exclude matcher
}

// NewTypes combines a policy's rules, which must have their defaults, with the cluster's facts.
func NewTypes(cat *catalog.Catalog, rules v1alpha1.InstanceTypes, controller Controller, s State) *Types {
	return &Types{cat, controller, s, rules.Base, newMatcher(rules.Include), newMatcher(rules.Exclude)}
}

// Resolved reports whether the allowed types are known.
func (t *Types) Resolved() bool { return t.base == v1alpha1.BaseNone || t.controller.Known() }

// Named lists the types that the policy names outright, which the catalogue may lack.
func (t *Types) Named() []string { return slices.Concat(t.include.names, t.exclude.names) }

// Judge gives the verdict on a type. Without a version, only rejections make one unsupported.
func (t *Types) Judge(name string) Verdict {
	_, rejected := t.state.Rejected[name]
	_, proven := t.state.Proven[name]
	catalogued := t.catalog.Has(name)
	included := t.include.hasName(name) || (catalogued && t.include.hasPattern(name))
	unheardOf := !catalogued && !t.controller.Exact && !t.controller.wasExact
	surely, possibly := t.inBase(name)

	v := Verdict{Unsupported: rejected || (t.controller.Known() && !proven && !included && !unheardOf && !t.possiblySupported(name))}
	switch {
	case t.exclude.hasName(name) || t.exclude.hasPattern(name):
		v.Rule = RuleExcluded
	case rejected:
		v.Rule = RuleRejected
	case included:
		v.Rule, v.Allowed = RuleIncluded, true
	case t.base == v1alpha1.BaseNone:
		v.Rule = RuleBase
	case surely:
		v.Rule, v.Allowed = RuleBase, true
	case proven:
		v.Rule, v.Allowed = RuleProven, true
	default:
		v.Rule, v.InDoubt, v.LacksSupport = RuleBase, possibly || unheardOf, true
	}
	return v
}

// inBase asks every release that the controller could be, since tables also shrink.
func (t *Types) inBase(name string) (surely, possibly bool) {
	has := func(release *catalog.Release) bool {
		return release.Supports(name) && (t.base != v1alpha1.BaseTrunking || release.Trunks(name))
	}
	inAll := func(releases []*catalog.Release) bool {
		return len(releases) > 0 && !slices.ContainsFunc(releases, func(release *catalog.Release) bool { return !has(release) })
	}
	return inAll(t.controller.Releases) || inAll(t.controller.beforeUpgrade), slices.ContainsFunc(t.controller.Releases, has)
}

func (t *Types) possiblySupported(name string) bool {
	supports := func(r *catalog.Release) bool { return r.Supports(name) }
	return slices.ContainsFunc(t.controller.Releases, supports) || slices.ContainsFunc(t.controller.beforeUpgrade, supports)
}

// Skew counts the types that the newest catalogued release supports, and this cluster is not known to.
func (t *Types) Skew() int {
	plain := NewTypes(t.catalog, v1alpha1.InstanceTypes{Base: v1alpha1.BaseCompatible}, t.controller, t.state)
	skew := 0
	for _, name := range t.catalog.InstanceTypes() {
		if t.catalog.Newest().Supports(name) && !plain.Judge(name).Allowed {
			skew++
		}
	}
	return skew
}

type matcher struct{ names, patterns []string }

func newMatcher(list []v1alpha1.InstanceTypePattern) matcher {
	var m matcher
	for _, item := range list {
		if text := string(item); strings.Contains(text, "*") {
			m.patterns = append(m.patterns, text)
		} else if requirements.IsInstanceType(text) {
			m.names = append(m.names, text)
		}
	}
	slices.Sort(m.names)
	return m
}

func (m matcher) hasName(name string) bool {
	_, found := slices.BinarySearch(m.names, name)
	return found
}

func (m matcher) hasPattern(name string) bool {
	return slices.ContainsFunc(m.patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the CRD allows no character that could make a pattern malformed
		return matched
	})
}
