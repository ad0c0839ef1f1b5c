package plan

import (
	"slices"
	"strings"
	"sync"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Planner decides about pools. It never changes, so it is safe to share.
type Planner struct {
	inputs    Inputs
	policies  []*Policy
	karpenter resolve.Karpenter
	// types has every type that the catalogue, the evidence or a policy names.
	types     *instancetype.Table
	baseline  func() *Policy
	podPolicy func() *podPolicy
	// pods is the zero PodScan until WithPods.
	pods PodScan
	// whatIf takes previews to be enforced, and the pod webhook to work.
	whatIf bool
}

// New resolves each policy against the catalogue and the state.
func New(in Inputs) *Planner {
	p := &Planner{inputs: in, karpenter: resolve.LookUpKarpenter(in.Catalog, in.Karpenter)}
	for i := range in.Policies {
		object := &in.Policies[i]
		p.policies = append(p.policies, p.newPolicy(object.Name, object.Spec))
		p.policies[i].Object = object
	}
	if len(p.policies) == 0 && in.DefaultPolicy {
		p.policies = []*Policy{p.newPolicy("default", v1alpha1.TrunkCompatibilityPolicySpec{})}
		p.policies[0].Default = true
	}
	slices.SortFunc(p.policies, func(a, b *Policy) int { return strings.Compare(a.Name, b.Name) })

	names := in.State.EvidenceTypes()
	for _, policy := range p.policies {
		names = append(names, policy.types.Named()...)
	}
	p.types = in.Catalog.Types().With(names...)
	for _, policy := range p.policies {
		policy.judgeAll(p.types)
	}
	p.baseline, p.podPolicy = sync.OnceValue(p.newBaseline), sync.OnceValue(p.newPodPolicy)
	return p
}

// Baseline returns a policy with the defaults and no name, which judges whatever no other policy can.
func (p *Planner) Baseline() *Policy { return p.baseline() }

// newBaseline believes the controller's own notice. Only without one does it borrow a policy's pin.
func (p *Planner) newBaseline() *Policy {
	var spec v1alpha1.TrunkCompatibilityPolicySpec
	pinned := filter(p.policies, func(policy *Policy) bool { return policy.Spec.ControllerVersion != "" })
	if len(pinned) > 0 && p.inputs.State.CurrentNotice() == "" {
		known := slices.IndexFunc(pinned, func(policy *Policy) bool { return policy.Controller.Known() })
		spec.ControllerVersion = pinned[max(known, 0)].Spec.ControllerVersion
	}
	baseline := p.newPolicy("", spec)
	baseline.judgeAll(p.types)
	return baseline
}

// Inputs returns what the planner was made from.
func (p *Planner) Inputs() Inputs { return p.inputs }

// Catalog returns the catalogue that the planner judges by.
func (p *Planner) Catalog() *catalog.Catalog { return p.inputs.Catalog }

// Karpenter returns the release of Karpenter that reports go by.
func (p *Planner) Karpenter() resolve.Karpenter { return p.karpenter }

// Policies lists the policies by name.
func (p *Planner) Policies() []*Policy { return p.policies }

// Policy finds a policy by name, or returns nil.
func (p *Planner) Policy(name string) *Policy {
	return first(p.policies, func(policy *Policy) bool { return policy.Name == name })
}
