package resolve

import (
	"path"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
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

// BaseReason says why RuleBase allows a type, or does not.
type BaseReason uint8

// The reasons of RuleBase.
const (
	Supported BaseReason = iota
	// NeverTrunks is a type such as t3, which base Compatible allows and base Trunking does not.
	NeverTrunks
	// InNoTable is a type such as trn2, which base Compatible allows.
	InNoTable
	BaseIsNone
	Uncatalogued
	// NotInEveryRelease is a type that only some of the releases above a lower bound support.
	NotInEveryRelease
	// KnownWithoutTrunk is a type that the controller lists without a trunk, although another release gives it one.
	KnownWithoutTrunk
	NotSupported
)

// Verdict is a policy's view of one instance type.
type Verdict struct {
	Rule    Rule
	Reason  BaseReason
	Allowed bool
	// Unsupported says that the controller certainly cannot serve the type, even if the policy includes it.
	Unsupported bool
	// MayBeUnsupported says that the version is too inexact to tell, and that the policy does not vouch for the type.
	MayBeUnsupported bool
	// InDoubt says that the type is closed only because the version is inexact.
	InDoubt bool
	// LacksSupport says that the type is closed only because the controller is not known to support it.
	LacksSupport bool
}

// Types says which instance types one policy allows.
type Types struct {
	support          Support
	base             v1alpha1.Base
	include, exclude matcher
}

// NewTypes applies a policy's rules, which must have their defaults, to what the controller can serve.
func NewTypes(support Support, rules v1alpha1.InstanceTypes) *Types {
	return &Types{support, rules.Base, newMatcher(rules.Include), newMatcher(rules.Exclude)}
}

// Named lists the types that the policy names outright, which the catalogue may lack.
func (t *Types) Named() []string { return slices.Concat(t.include.names, t.exclude.names) }

// ExcludesByPattern reports whether the policy may exclude types that nothing names yet.
func (t *Types) ExcludesByPattern() bool { return len(t.exclude.patterns) > 0 }

// Judge gives the verdict on a type.
func (t *Types) Judge(name string) Verdict {
	s := t.support
	inNoTable := s.catalog.InNoTable(name)
	// A pattern leaves out what only Karpenter lists, so that learning a release of Karpenter opens nothing.
	included := t.include.hasName(name) || ((inNoTable || s.catalog.InController(name)) && t.include.hasPattern(name))
	surely, possibly := s.inReleases(func(r *catalog.Release) bool {
		return (r.Supports(name) || inNoTable) && (t.base != v1alpha1.BaseTrunking || r.Trunks(name))
	})
	v := Verdict{Rule: RuleBase, Unsupported: s.Unsupported(name), MayBeUnsupported: !included && s.mayBeUnsupported(name)}
	switch {
	case t.exclude.hasName(name) || t.exclude.hasPattern(name):
		v.Rule = RuleExcluded
	case s.Rejected(name):
		v.Rule = RuleRejected
	case included:
		v.Rule, v.Allowed = RuleIncluded, true
	case t.base == v1alpha1.BaseNone:
		v.Reason = t.baseReason(name, v)
	case surely:
		v.Allowed = true
		v.Reason = t.baseReason(name, v)
	case s.Proven(name):
		v.Rule, v.Allowed = RuleProven, true
	default:
		v.InDoubt, v.LacksSupport = possibly || s.mayBeNewer(name), true
		v.Reason = t.baseReason(name, v)
	}
	return v
}

func (t *Types) baseReason(name string, v Verdict) BaseReason {
	switch cat := t.support.catalog; {
	case !cat.Has(name):
		return Uncatalogued
	case t.base == v1alpha1.BaseNone:
		return BaseIsNone
	case cat.InNoTable(name) && v.Allowed:
		return InNoTable
	case cat.NeverTrunks(name) && (v.Allowed || t.base == v1alpha1.BaseTrunking):
		return NeverTrunks
	case v.Allowed:
		return Supported
	case v.InDoubt:
		return NotInEveryRelease
	case t.support.knows(name):
		return KnownWithoutTrunk
	default:
		return NotSupported
	}
}

type matcher struct{ names, patterns []string }

func newMatcher(list []v1alpha1.InstanceTypePattern) matcher {
	var m matcher
	for _, item := range list {
		if text := string(item); strings.Contains(text, "*") {
			m.patterns = append(m.patterns, text)
		} else if instancetype.ValidName(text) {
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
