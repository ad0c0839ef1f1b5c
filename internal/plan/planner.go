package plan

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Fault is an input that could not be read. It freezes every entry, while reporting goes on.
type Fault struct {
	// Reason is one of the NodePoolsInSync condition's, or empty when all is well.
	Reason  string
	Message string
	// PoliciesUnread says that there may be policies that we cannot see, so no entry is swept away either.
	PoliciesUnread bool
}

// Inputs are the facts that hold for every pool.
type Inputs struct {
	Catalog  *catalog.Catalog
	State    resolve.State
	Policies []v1alpha1.TrunkCompatibilityPolicy
	Fault    Fault
	// IgnoreMode plans as though every policy enforced, as `plan` and `render` do.
	IgnoreMode bool
}

// Planner decides about pools. It never changes, so it is safe to share.
type Planner struct {
	inputs   Inputs
	policies []*Policy
	// universe is every type that the catalogue, the evidence or a policy names, sorted.
	universe []*requirements.InstanceType
	// index gives each type's place in universe.
	index map[string]int
	// familySizes counts the catalogued types of each family.
	familySizes map[string]int
}

// Policy is a policy with its version resolved.
type Policy struct {
	Name string
	// Spec has its defaults.
	Spec       v1alpha1.TrunkCompatibilityPolicySpec
	Controller resolve.Controller
	// SelectorError says why the selector is invalid.
	SelectorError error

	catalog  *catalog.Catalog
	selector labels.Selector
	types    *resolve.Types
	// verdicts and permitted cover the planner's universe, by its index.
	planner   *Planner
	verdicts  []resolve.Verdict
	permitted typeSet
}

// New resolves each policy against the catalogue and the state.
func New(in Inputs) *Planner {
	p := &Planner{inputs: in, index: map[string]int{}, familySizes: map[string]int{}}
	for _, name := range in.Catalog.InstanceTypes() {
		p.familySizes[requirements.Family(name)]++
	}
	names := slices.Concat(in.Catalog.InstanceTypes(), in.State.EvidenceTypes())
	for i := range in.Policies {
		policy := newPolicy(in, &in.Policies[i])
		p.policies = append(p.policies, policy)
		names = append(names, policy.types.Named()...)
	}
	slices.SortFunc(p.policies, func(a, b *Policy) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		t := requirements.ParseInstanceType(name)
		p.index[name] = len(p.universe)
		p.universe = append(p.universe, &t)
	}
	for _, policy := range p.policies {
		policy.judgeUniverse(p)
	}
	return p
}

func newPolicy(in Inputs, object *v1alpha1.TrunkCompatibilityPolicy) *Policy {
	spec := object.Spec.WithDefaults()
	if in.IgnoreMode {
		spec.Mode = v1alpha1.ModeEnforce
	}
	policy := &Policy{Name: object.Name, Spec: spec, catalog: in.Catalog}
	policy.Controller = resolve.Version(in.Catalog, spec, in.State)
	policy.types = resolve.NewTypes(in.Catalog, spec.InstanceTypes, policy.Controller, in.State)
	policy.selector, policy.SelectorError = parseSelector(spec.NodePoolSelector)
	return policy
}

func (p *Policy) judgeUniverse(planner *Planner) {
	p.planner, p.verdicts, p.permitted = planner, make([]resolve.Verdict, len(planner.universe)), newTypeSet(len(planner.universe))
	for i, t := range planner.universe {
		if p.verdicts[i] = p.types.Judge(t.Name); p.permits(t.Name, p.verdicts[i]) {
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

// Inputs returns what the planner was made from.
func (p *Planner) Inputs() Inputs { return p.inputs }

// Policies lists the policies by name.
func (p *Planner) Policies() []*Policy { return p.policies }

// Policy finds a policy by name, or returns nil.
func (p *Planner) Policy(name string) *Policy {
	for _, policy := range p.policies {
		if policy.Name == name {
			return policy
		}
	}
	return nil
}

// governing lists the policies that have a say in a pool's entry: the enforcing ones that select it,
// and those behind its entry that may not let go of it, being suspended or unreadable.
func (p *Planner) governing(pool Pool) []*Policy {
	if pool.Skipped() {
		return nil
	}
	var found []*Policy
	for _, policy := range p.policies {
		enforces := policy.Spec.Mode == v1alpha1.ModeEnforce
		keeps := policy.Spec.Suspend || (enforces && policy.SelectorError != nil)
		if (enforces && policy.Selects(pool)) || (keeps && slices.Contains(pool.Policies, policy.Name)) {
			found = append(found, policy)
		}
	}
	return found
}

// Selects reports whether the policy's selector matches a pool. An invalid one matches nothing.
func (p *Policy) Selects(pool Pool) bool {
	return p.SelectorError == nil && p.selector.Matches(pool.Labels)
}

// Resolved reports whether the policy knows which types it allows.
func (p *Policy) Resolved() bool { return p.types.Resolved() }

// Judge gives the policy's verdict on a type.
func (p *Policy) Judge(name string) resolve.Verdict {
	if i, ok := p.planner.index[name]; ok {
		return p.verdicts[i]
	}
	return p.types.Judge(name)
}

// Permits reports whether a pool may launch a type: an allowed one, or under Denylist an unheard-of one.
func (p *Policy) Permits(name string) bool { return p.permits(name, p.Judge(name)) }

func (p *Policy) permits(name string, verdict resolve.Verdict) bool {
	return verdict.Allowed ||
		(p.Spec.Strategy == v1alpha1.StrategyDenylist && verdict.Rule == resolve.RuleBase && !p.catalog.Has(name))
}

// Allowed lists the types that the policy allows, sorted. It is empty while the policy is unresolved.
func (p *Policy) Allowed() []string {
	if !p.Resolved() {
		return nil
	}
	return p.typesWhere(func(v resolve.Verdict) bool { return v.Allowed })
}

// Skew counts the types that the newest catalogued release supports and this cluster does not.
func (p *Policy) Skew() int {
	if !p.Controller.Known() {
		return 0
	}
	return p.types.Skew()
}

func (p *Policy) typesWhere(keep func(resolve.Verdict) bool) (names []string) {
	for i, verdict := range p.verdicts {
		if keep(verdict) {
			names = append(names, p.planner.universe[i].Name)
		}
	}
	return names
}
