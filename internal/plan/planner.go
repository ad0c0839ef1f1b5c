package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Planner decides about pools. It never changes, so it is safe to share.
type Planner struct {
	inputs   Inputs
	policies []*Policy
	// types has every type that the catalogue, the evidence or a policy names.
	types    *instancetype.Table
	baseline func() *Policy
	affinity func() podAffinity
	// pods is the zero PodScan until WithPods.
	pods PodScan
}

// New resolves each policy against the catalogue and the state.
func New(in Inputs) *Planner {
	if in.WhatIf {
		in.State = in.State.Under(in.Version)
	}
	p := &Planner{inputs: in}
	for i := range in.Policies {
		object := &in.Policies[i]
		p.policies = append(p.policies, p.newPolicy(object.Name, object.Spec))
		p.policies[i].generation = fmt.Sprint(object.UID, " ", object.Generation)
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
	p.baseline, p.affinity = sync.OnceValue(p.newBaseline), sync.OnceValue(p.newAffinity)
	return p
}

// Baseline returns a policy with the defaults, which judges whatever no other policy selects.
func (p *Planner) Baseline() *Policy { return p.baseline() }

// newBaseline believes the controller's own notice. Only without one does it borrow a policy's pin.
func (p *Planner) newBaseline() *Policy {
	var spec v1alpha1.TrunkCompatibilityPolicySpec
	pinned := bestInformed(filter(p.policies, func(policy *Policy) bool { return policy.Spec.ControllerVersion != "" }))
	if pinned != nil && p.inputs.State.CurrentNotice() == "" {
		spec.ControllerVersion = pinned.Spec.ControllerVersion
	}
	baseline := p.newPolicy("", spec)
	baseline.judgeAll(p.types)
	return baseline
}

// bestInformed returns the first policy that knows the controller's version, or else the first, or nil.
func bestInformed(policies []*Policy) *Policy {
	if len(policies) == 0 {
		return nil
	}
	return policies[max(0, slices.IndexFunc(policies, func(policy *Policy) bool { return policy.Controller.Known() }))]
}

// Inputs returns what the planner was made from.
func (p *Planner) Inputs() Inputs { return p.inputs }

// Catalog returns the catalogue that the planner judges by.
func (p *Planner) Catalog() *catalog.Catalog { return p.inputs.Catalog }

// Karpenter returns the release of Karpenter that reports go by.
func (p *Planner) Karpenter() resolve.Karpenter {
	return resolve.LookUpKarpenter(p.inputs.Catalog, p.inputs.Karpenter)
}

// Interval returns the shortest of the policies' intervals.
func (p *Planner) Interval() time.Duration {
	return cmp.Or(Soonest(mapped(p.policies, func(policy *Policy) time.Duration { return policy.Spec.Interval.Duration })...), v1alpha1.DefaultInterval)
}

// Policies lists the policies by name.
func (p *Planner) Policies() []*Policy { return p.policies }

// Policy finds a policy by name, or returns nil.
func (p *Planner) Policy(name string) *Policy {
	return first(p.policies, func(policy *Policy) bool { return policy.Name == name })
}

// Selecting lists the policies that select a pool, whatever their mode. None selects a skipped pool.
func (p *Planner) Selecting(pool Pool) []*Policy {
	return filter(p.policies, func(policy *Policy) bool { return !pool.Skipped() && policy.Selects(pool) })
}

// PolicyOf returns the policy to name in a report on a pool, or nil if none of the user's selects it.
func (p *Planner) PolicyOf(pool Pool) *Policy {
	return bestInformed(filter(p.Selecting(pool), func(policy *Policy) bool { return !policy.Default }))
}

// JudgeOf returns the policy whose view of the controller holds for a pool and its nodes.
func (p *Planner) JudgeOf(pool Pool) *Policy {
	if policy := p.PolicyOf(pool); policy != nil && policy.Controller.Known() {
		return policy
	}
	return p.Baseline()
}

// governing lists the policies that have a say in a pool's entry: the enforcing ones that select it, and those
// that wrote the entry and cannot let go of it, because they are suspended or their selector is invalid.
func (p *Planner) governing(pool Pool) []*Policy {
	return filter(p.policies, func(policy *Policy) bool {
		keeps := policy.Spec.Suspend || (policy.Enforces && policy.SelectorError != nil)
		return !pool.Skipped() && ((policy.Enforces && policy.Selects(pool)) || (keeps && slices.Contains(pool.Policies, policy.Name)))
	})
}

// frozen reports whether an input that some policies depend on is unusable, so that their entries must stay as they are.
func (p *Planner) frozen(policies []*Policy) bool {
	return p.inputs.Fault.Input != "" || slices.ContainsFunc(policies, (*Policy).invalid)
}

// CanLaunch reports whether a type's name passes both the user's requirements and our entry. It is for the types
// of running nodes, which are known to fit the rest.
func (p *Planner) CanLaunch(pool Pool, name string) bool {
	return pool.User.Matches(p.types.Get(name)) && pool.Entry.Matches(name)
}
