package plan

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// EffectivePolicy is the merge of the policies on one pool. Nothing else looks at a pool's policies one by one.
type EffectivePolicy struct {
	// Policies are by name. A pool that no policy selects has none.
	Policies []*Policy
	// Preview says that they only audit, so the operator does not act on them.
	Preview bool

	ReplaceNodes Setting[v1alpha1.ReplaceNodes]
	StuckAction  Setting[v1alpha1.StuckAction]
	// Each of these is a policy of which that is true, or nil.
	Invalid, Unresolved, Suspended, KeepsEntry, ProtectsPods, NeedsEntryRules *Policy
	// Versioned is the policy whose controller reports name. It is the Baseline if none of the Policies knows one.
	Versioned *Policy

	planner *Planner
	// These have a bit for each of the planner's types, so that hundreds of policies merge quickly.
	closed, unsupported, inDoubt bitset.BitSet
	// allowlist keeps out the types that nobody has heard of yet. reopens allows those that lack only support.
	allowlist, reopens bool
}

// Setting is the most cautious value among a pool's policies, and a policy that has it.
type Setting[T comparable] struct {
	Value T
	From  *Policy
}

// merge takes a policy's value if it comes later in the order of caution.
func (s *Setting[T]) merge(from *Policy, value T, order ...T) {
	if slices.Index(order, value) > slices.Index(order, s.Value) {
		s.Value, s.From = value, from
	}
}

// Effective merges the enforcing policies that select a pool, or else the auditing ones. A policy that wrote the entry
// and cannot let go of it, because it is suspended or its selector is invalid, still counts as enforcing.
func (p *Planner) Effective(pool Pool) EffectivePolicy {
	keepsEntry := func(policy *Policy) bool {
		cannotLetGo := policy.Spec.Suspend || (policy.Enforces() && policy.invalid())
		return cannotLetGo && slices.Contains(pool.Policies, policy.Name)
	}
	policies := filter(p.policies, func(policy *Policy) bool { return !pool.Skipped() && (policy.Selects(pool) || keepsEntry(policy)) })
	return p.mergeEnforcing(policies, func(policy *Policy) bool { return policy.Enforces() || keepsEntry(policy) })
}

// mergeEnforcing gives an auditing policy no say beside an enforcing one.
func (p *Planner) mergeEnforcing(policies []*Policy, enforces func(*Policy) bool) EffectivePolicy {
	if enforcing := filter(policies, enforces); len(enforcing) > 0 {
		return p.merge(enforcing)
	}
	e := p.merge(policies)
	e.Preview = len(policies) > 0 && !p.whatIf
	return e
}

func (p *Planner) merge(policies []*Policy) EffectivePolicy {
	e := EffectivePolicy{
		Policies: policies, planner: p,
		Invalid:         first(policies, (*Policy).invalid),
		Unresolved:      first(policies, func(policy *Policy) bool { return !policy.Resolved() }),
		Suspended:       first(policies, func(policy *Policy) bool { return policy.Spec.Suspend }),
		KeepsEntry:      first(policies, func(policy *Policy) bool { return policy.Spec.Protect != v1alpha1.ProtectPods }),
		ProtectsPods:    cmp.Or(first(policies, (*Policy).judgesPods), first(policies, (*Policy).ProtectsPods)),
		NeedsEntryRules: first(policies, (*Policy).needsEntryRules),
		Versioned:       first(policies, func(policy *Policy) bool { return policy.Controller.Known() }),
	}
	for _, policy := range policies {
		spec := &policy.Spec
		e.ReplaceNodes.merge(policy, spec.ReplaceNodes,
			v1alpha1.ReplaceAlways, v1alpha1.ReplaceWhenStuck, v1alpha1.ReplaceWhenExcluded, v1alpha1.ReplaceNever)
		e.StuckAction.merge(policy, spec.StuckNodeClaims.Action, v1alpha1.StuckDelete, v1alpha1.StuckRecover, v1alpha1.StuckReport)
		if policy.Resolved() {
			e.closed.InPlaceUnion(&policy.closed)
			e.allowlist = e.allowlist || policy.allowlists()
		}
	}
	if e.Versioned == nil {
		e.Versioned = p.Baseline()
	}
	for _, policy := range e.judges() {
		e.unsupported.InPlaceUnion(&policy.unsupported)
		e.inDoubt.InPlaceUnion(&policy.inDoubt)
	}
	return e
}

// judges are the policies whose word on the controller counts in reports.
func (e EffectivePolicy) judges() []*Policy {
	if slices.Contains(e.Policies, e.Versioned) {
		return e.Policies
	}
	return append(slices.Clip(e.Policies), e.Versioned)
}

// Selected reports whether there is a policy at all.
func (e EffectivePolicy) Selected() bool { return len(e.Policies) > 0 }

// Enforced reports whether the operator goes by the policy.
func (e EffectivePolicy) Enforced() bool { return e.Selected() && !e.Preview }

// AllSuspended reports whether there are policies, and each is suspended.
func (e EffectivePolicy) AllSuspended() bool { return e.Selected() && !e.unsuspended().Selected() }

// resolved reports whether some policy knows which types it allows.
func (e EffectivePolicy) resolved() bool { return slices.ContainsFunc(e.Policies, (*Policy).Resolved) }

// frozen reports whether an input that the entry depends on is unusable.
func (e EffectivePolicy) frozen() bool { return e.planner.inputs.Fault.Input != "" || e.Invalid != nil }

// acts reports whether the operator does all that the policy asks. Otherwise it opens no type.
func (e EffectivePolicy) acts() bool {
	return e.Enforced() && !e.frozen() && e.Suspended == nil && e.Unresolved == nil
}

// enforced is the policy as the operator takes it: a preview is no policy.
func (e EffectivePolicy) enforced() EffectivePolicy {
	if e.Preview {
		return e.planner.merge(nil)
	}
	return e
}

func (e EffectivePolicy) unsuspended() EffectivePolicy {
	if e.Suspended == nil {
		return e
	}
	return e.planner.merge(filter(e.Policies, func(policy *Policy) bool { return !policy.Spec.Suspend }))
}

// reopened is the policy during a backstop. It stays an allowlist if it rules out types that NotIn could not name,
// or if pods rely on an affinity that could not name them.
func (e EffectivePolicy) reopened() EffectivePolicy {
	e.reopens = true
	e.allowlist = slices.ContainsFunc(e.Policies, func(policy *Policy) bool {
		rulesOutUnnamed := policy.Spec.InstanceTypes.Base == v1alpha1.BaseNone || policy.types.ExcludesByPattern()
		return policy.allowlists() && (rulesOutUnnamed || e.ProtectsPods != nil)
	})
	return e
}
