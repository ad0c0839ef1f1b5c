package plan

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Policy is a policy with its version resolved.
type Policy struct {
	Name string
	// Object is nil for a policy that the planner has made up.
	Object *v1alpha1.TrunkCompatibilityPolicy
	// Spec has its defaults.
	Spec v1alpha1.TrunkCompatibilityPolicySpec
	// Default says that the planner has made the policy up, because there is no other.
	Default    bool
	Controller resolve.Controller
	Support    resolve.Support
	// KarpenterSkew returns nil unless both versions are known.
	KarpenterSkew func() *resolve.KarpenterSkew
	// SelectorError says why the selector is invalid.
	SelectorError error

	readOnly bool
	selector labels.Selector
	types    *resolve.Types
	// verdicts and the sets cover the types of table, by their index.
	table                        *instancetype.Table
	verdicts                     []resolve.Verdict
	closed, unsupported, inDoubt bitset.BitSet
}

func (p *Planner) newPolicy(name string, spec v1alpha1.TrunkCompatibilityPolicySpec) *Policy {
	in := p.inputs
	spec = spec.WithDefaults()
	spec.ControllerVersion = cmp.Or(in.Version, spec.ControllerVersion)
	policy := &Policy{Name: name, Spec: spec, readOnly: in.State.ReadOnly}
	policy.Controller = resolve.Version(in.Catalog, spec, in.State)
	policy.Support = resolve.NewSupport(in.Catalog, policy.Controller, in.State)
	policy.KarpenterSkew = sync.OnceValue(func() *resolve.KarpenterSkew { return policy.Support.SkewWith(p.Karpenter()) })
	policy.types = resolve.NewTypes(policy.Support, spec.InstanceTypes)
	policy.selector, policy.SelectorError = parseSelector(spec.NodePoolSelector)
	return policy
}

func (p *Policy) judgeAll(table *instancetype.Table) {
	p.table, p.verdicts = table, make([]resolve.Verdict, len(table.All()))
	for i, t := range table.All() {
		v := p.types.Judge(t.Name)
		p.verdicts[i] = v
		p.closed.SetTo(uint(i), !p.allows(v))
		p.unsupported.SetTo(uint(i), v.Unsupported)
		p.inDoubt.SetTo(uint(i), v.MayBeUnsupported)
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

// Enforces is false in Audit mode, in a read-only install, and for the Default policy, which no operator knows of.
func (p *Policy) Enforces() bool {
	return p.Spec.Mode == v1alpha1.ModeEnforce && !p.Default && !p.readOnly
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

func (p *Policy) judgesPods() bool { return p.ProtectsPods() && p.hasVersion() }

// needsEntryRules reports whether the policy asks for something that only an entry can do.
func (p *Policy) needsEntryRules() bool {
	return p.Spec.InstanceTypes.Base != v1alpha1.BaseCompatible || len(p.Spec.InstanceTypes.Exclude) > 0
}

// NeedsPlatform reports whether the cluster's platform could change which types the policy allows, to pools or to pods.
func (p *Policy) NeedsPlatform() bool {
	needsVersion, source := p.Spec.InstanceTypes.Base != v1alpha1.BaseNone || p.ProtectsPods(), p.Controller.Source
	return needsVersion && source != v1alpha1.SourcePinned && source != v1alpha1.SourceNodeEvent
}

func (p *Policy) invalid() bool { return p.SelectorError != nil }

func (p *Policy) allowlists() bool { return p.Spec.Strategy == v1alpha1.StrategyAllowlist }

// Judge gives the policy's verdict on a type.
func (p *Policy) Judge(name string) resolve.Verdict {
	if i, ok := p.table.Index(name); ok {
		return p.verdicts[i]
	}
	return p.types.Judge(name)
}

// Allows reports whether a pool may launch a type: an allowed one, or under Denylist one that no release has.
func (p *Policy) Allows(name string) bool { return p.allows(p.Judge(name)) }

func (p *Policy) allows(v resolve.Verdict) bool {
	return v.Allowed || (!p.allowlists() && v.Reason == resolve.Uncatalogued)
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

// MayReplaceNodes reports whether the policy's settings can cost a healthy node.
func (p *Policy) MayReplaceNodes() bool {
	if p.Spec.ReplaceNodes == v1alpha1.ReplaceWhenExcluded {
		return len(p.Spec.InstanceTypes.Exclude) > 0
	}
	return p.Spec.ReplaceNodes != v1alpha1.ReplaceNever
}
