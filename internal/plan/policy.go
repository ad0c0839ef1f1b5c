package plan

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Policy is a policy with its version resolved.
type Policy struct {
	Name string
	// Spec has its defaults.
	Spec v1alpha1.TrunkCompatibilityPolicySpec
	// Default says that the planner has made the policy up, because there is no other.
	Default bool
	// Enforces is false in Audit mode, unless the planner is asked what would happen otherwise.
	Enforces   bool
	Controller resolve.Controller
	Support    resolve.Support
	// KarpenterSkew returns nil unless both versions are known.
	KarpenterSkew func() *resolve.KarpenterSkew
	// SelectorError says why the selector is invalid.
	SelectorError error

	// generation tells this spec from every earlier one of the same name.
	generation string
	catalog    *catalog.Catalog
	// reopens makes it permit the types that lack only support. See Backstops.
	reopens  bool
	selector labels.Selector
	types    *resolve.Types
	// verdicts and permitted cover the types of table, by their index.
	table     *instancetype.Table
	verdicts  []resolve.Verdict
	permitted typeSet
}

func (p *Planner) newPolicy(name string, spec v1alpha1.TrunkCompatibilityPolicySpec) *Policy {
	in := p.inputs
	spec = spec.WithDefaults()
	spec.ControllerVersion = cmp.Or(in.Version, spec.ControllerVersion)
	policy := &Policy{Name: name, Spec: spec, catalog: in.Catalog, Enforces: spec.Mode == v1alpha1.ModeEnforce || in.WhatIf}
	policy.Controller = resolve.Version(in.Catalog, spec, in.State)
	policy.Support = resolve.NewSupport(in.Catalog, policy.Controller, in.State)
	policy.KarpenterSkew = sync.OnceValue(func() *resolve.KarpenterSkew { return policy.Support.SkewWith(p.Karpenter()) })
	policy.types = resolve.NewTypes(policy.Support, spec.InstanceTypes)
	policy.selector, policy.SelectorError = parseSelector(spec.NodePoolSelector)
	return policy
}

func (p *Policy) judgeAll(table *instancetype.Table) {
	p.table, p.verdicts, p.permitted = table, make([]resolve.Verdict, len(table.All())), newTypeSet(len(table.All()))
	for i, t := range table.All() {
		if p.verdicts[i] = p.types.Judge(t.Name); p.permits(p.verdicts[i]) {
			p.permitted.add(i)
		}
	}
}

// parseSelector checks the labels in order. The library's error is about whichever invalid one it meets
// first, and a message that changed at random would be written again and again.
func parseSelector(selector metav1.LabelSelector) (labels.Selector, error) {
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: selector.MatchLabels[key]}); err != nil {
			return nil, err
		}
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// Selects reports whether the policy's selector matches a pool. An invalid one matches nothing.
func (p *Policy) Selects(pool Pool) bool {
	return p.SelectorError == nil && p.selector.Matches(pool.Labels)
}

// Resolved reports whether the policy knows which types it allows.
func (p *Policy) Resolved() bool {
	return p.Spec.InstanceTypes.Base == v1alpha1.BaseNone || p.hasVersion()
}

// Waits reports whether the policy has a version, but waits for a better one.
func (p *Policy) Waits() bool {
	return p.Spec.WhenInexact == v1alpha1.InexactWait && p.Controller.PlatformBound
}

func (p *Policy) hasVersion() bool { return p.Controller.Known() && !p.Waits() }

// ProtectsPods reports whether the policy asks for the affinity.
func (p *Policy) ProtectsPods() bool { return p.Spec.Protect != v1alpha1.ProtectNodePools }

// SuitsProtectPods reports whether the policy asks for nothing that only an entry can do.
func (p *Policy) SuitsProtectPods() bool {
	return p.Spec.InstanceTypes.Base == v1alpha1.BaseCompatible && len(p.Spec.InstanceTypes.Exclude) == 0
}

// NeedsPlatform reports whether the cluster's platform could change which types the policy allows, to pools or to pods.
func (p *Policy) NeedsPlatform() bool {
	source := p.Controller.Source
	return (p.Spec.InstanceTypes.Base != v1alpha1.BaseNone || p.ProtectsPods()) && source != v1alpha1.SourcePinned && source != v1alpha1.SourceNodeEvent
}

// acts reports whether the policy may change entries.
func (p *Policy) acts() bool { return p.Resolved() && !p.Spec.Suspend }

func (p *Policy) suspended() bool { return p.Spec.Suspend }

func (p *Policy) invalid() bool { return p.SelectorError != nil }

// allowlists stays true during a backstop if the policy rules out types that a NotIn entry could not name.
func (p *Policy) allowlists() bool {
	return p.Spec.Strategy == v1alpha1.StrategyAllowlist && (!p.reopens || p.Spec.InstanceTypes.Base == v1alpha1.BaseNone || p.types.ExcludesByPattern())
}

// Judge gives the policy's verdict on a type.
func (p *Policy) Judge(name string) resolve.Verdict {
	if i, ok := p.table.Index(name); ok {
		return p.verdicts[i]
	}
	return p.types.Judge(name)
}

// Allows reports whether a pool may launch a type: an allowed one, or under Denylist one that no release has.
func (p *Policy) Allows(name string) bool { return p.permits(p.Judge(name)) }

func (p *Policy) permits(v resolve.Verdict) bool {
	return v.Allowed || (!p.allowlists() && v.Reason == resolve.Uncatalogued) || (p.reopens && v.LacksSupport && v.Reason != resolve.NeverTrunks)
}

// CannotServe reports whether a node lacks its trunk because its type is unsupported.
func (p *Policy) CannotServe(node resolve.Node) bool {
	return p.Judge(node.InstanceType).Unsupported && p.Support.CannotServe(node)
}

// AllowedTypes lists the types that the policy allows, sorted. It is empty while the policy is unresolved.
func (p *Policy) AllowedTypes() []string {
	return p.typesWhere(func(v resolve.Verdict) bool { return v.Allowed })
}

// Proven lists the types that the policy allows only because a node has got a trunk.
func (p *Policy) Proven() []string {
	return p.typesWhere(func(v resolve.Verdict) bool { return v.Rule == resolve.RuleProven })
}

func (p *Policy) typesWhere(keep func(resolve.Verdict) bool) (names []string) {
	for i, verdict := range p.verdicts {
		if p.Resolved() && keep(verdict) {
			names = append(names, p.table.All()[i].Name)
		}
	}
	return names
}

// PolicyNames returns the names of some policies.
func PolicyNames(policies []*Policy) []string {
	return mapped(policies, func(policy *Policy) string { return policy.Name })
}
