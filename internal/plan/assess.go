package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Assessment is everything that one policy finds.
type Assessment struct {
	Policy *Policy
	// Pools are those that the selector matches, skipped ones too, those that need attention first.
	Pools []PoolAssessment
	// Offending has the stuck nodes first.
	Offending []v1alpha1.OffendingNode
	// StuckAfter is a time that every stuck node has waited.
	StuckAfter time.Duration
	Karpenter  resolve.Karpenter
	// Pods are those that could use the selected pools.
	Pods PodProtection
	// PinContradicted says that the controller has announced another release than the policy's pin.
	PinContradicted bool
}

// PoolAssessment is how one pool stands with one policy.
type PoolAssessment struct {
	Pool  Pool
	State v1alpha1.NodePoolState
	// Drift says why the State is Drifted.
	Drift DriftCause
	// Obstacle is what makes the pool Blocked, or with DriftStarved what its entry does to it.
	Obstacle Obstacle
	// Backstop is set if it makes the pool Blocked. Reopened says that it has opened types, and is not only reported.
	Backstop *resolve.Backstop
	Reopened bool
	// Policies are those that share the pool, this one included.
	Policies []*Policy
	// FrozenByFault, NeedsNodeClass and InvalidPolicy say why the operator leaves the entry as it is.
	FrozenByFault, NeedsNodeClass bool
	InvalidPolicy                 *Policy

	// Pods are those that could use the pool. PodsOnly says that they alone protect it, because its entry is off.
	Pods     PodProtection
	PodsOnly bool
	// NodeClassUnknown says that the pool may run Windows, for all that we may read.
	NodeClassUnknown bool

	Held []Hold
	// Replaced are the healthy nodes that Karpenter replaces because their hold has ended.
	Replaced []Claim
	// ReplaceNodes is the most cautious setting among the Policies.
	ReplaceNodes v1alpha1.ReplaceNodes
	// Unpermitted are the types that the pool can launch, and that are neither permitted nor held.
	Unpermitted Types
	// StillClosed are allowed types that the entry may not open, because it is frozen or WaitsFor cannot act.
	StillClosed []string
	WaitsFor    *Policy
	// Exposed and InDoubt count the catalogued types that the pool can launch, and that are unsupported or in doubt.
	Exposed, InDoubt int
	// Included are the unsupported types that the pool can launch because the policy includes them.
	Included   Types
	NeedsEntry EntryNeed
}

// EntryOff reports whether the pool does without an entry. Under protect Pods, it may still have one that render wrote.
func (a PoolAssessment) EntryOff() bool { return a.PodsOnly && !a.Pool.Rendered() }

// DriftCause says how a pool differs from what its policies want.
type DriftCause int

// The causes of drift, the worst first.
const (
	NoDrift DriftCause = iota
	DriftStarved
	DriftUnpermittedTypes
	DriftFutureTypes
	DriftOutdatedEntry
	// DriftClosesRunningType is an entry that may not change, and closes an allowed type that nodes use.
	DriftClosesRunningType
	// DriftUnprotectedPods is a pool whose entry is off, and that pods without the affinity could use.
	DriftUnprotectedPods
)

// PoolStates lists the states of a pool, those that need attention first.
var PoolStates = []v1alpha1.NodePoolState{
	v1alpha1.PoolBlocked, v1alpha1.PoolDrifted, v1alpha1.PoolHeld, v1alpha1.PoolUnknown, v1alpha1.PoolProtected, v1alpha1.PoolSkipped,
}

// CompareStates puts the state that needs attention more first, and NotSelected last.
func CompareStates(a, b v1alpha1.NodePoolState) int {
	all := append(slices.Clip(PoolStates), NotSelected)
	return cmp.Compare(slices.Index(all, a), slices.Index(all, b))
}

// Assess judges the pools and nodes that a policy selects.
func (p *Planner) Assess(policy *Policy, pools []PoolFacts, now time.Time) Assessment {
	a := Assessment{Policy: policy, Karpenter: p.Karpenter(), PinContradicted: p.inputs.State.Contradicts(policy.Spec.ControllerVersion)}
	a.StuckAfter = policy.Spec.StuckNodeClaims.After.Duration
	var selected []PoolFacts
	for _, f := range pools {
		switch {
		case !policy.Selects(f.Pool):
		case f.Pool.Skipped():
			a.Pools = append(a.Pools, PoolAssessment{Pool: f.Pool, State: v1alpha1.PoolSkipped})
		default:
			pool := p.situationOf(f, now).assess(policy)
			selected, a.Pools = append(selected, f), append(a.Pools, pool)
			a.addOffending(f, pool.Pods.Gap == NoPodGap, now)
		}
	}
	a.Pods = p.podsOf(policy, selected)
	slices.SortFunc(a.Pools, func(a, b PoolAssessment) int {
		return cmp.Or(CompareStates(a.State, b.State), strings.Compare(a.Pool.Name, b.Pool.Name))
	})
	slices.SortFunc(a.Offending, func(a, b v1alpha1.OffendingNode) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), strings.Compare(a.Name, b.Name))
	})
	return a
}

// In lists the pools in one state.
func (a Assessment) In(state v1alpha1.NodePoolState) []PoolAssessment {
	return slices.Collect(where(slices.Values(a.Pools), func(pool PoolAssessment) bool { return pool.State == state }))
}

// Exposed lists the pools that can launch an unsupported type which the policy includes.
func (a Assessment) Exposed() []PoolAssessment {
	return filter(a.Pools, func(pool PoolAssessment) bool { return pool.Included.Len() > 0 })
}

// Selected counts the pools that are not skipped.
func (a Assessment) Selected() int { return len(a.Pools) - len(a.In(v1alpha1.PoolSkipped)) }

// OffendingFor lists the nodes that offend for one reason.
func (a Assessment) OffendingFor(reason v1alpha1.OffenceReason) []v1alpha1.OffendingNode {
	return filter(a.Offending, func(node v1alpha1.OffendingNode) bool { return node.Reason == reason })
}

func (s situation) assess(policy *Policy) PoolAssessment {
	p, pool := s.planner, s.Pool
	pods := p.podsIn(policy, s.PoolFacts)
	exposure, backstop := s.exposure(policy, pods.Gap == NoPodGap), s.backstop()
	a := PoolAssessment{
		Pool: pool, State: v1alpha1.PoolUnknown, Included: exposure.Included, NeedsNodeClass: s.needsNodeClass(),
		Pods: pods, PodsOnly: slices.Contains(s.policies, policy) && s.podsOnly(), NodeClassUnknown: s.mayHideWindows(), NeedsEntry: s.NeedsEntry(),
		Exposed: exposure.Unsupported.where(p.Catalog().Has).Len(), InDoubt: exposure.InDoubt.where(p.Catalog().Has).Len(),
	}
	if !policy.Resolved() {
		return a
	}
	governs, frozen := slices.Contains(s.policies, policy), s.frozen()
	a.FrozenByFault, a.InvalidPolicy = p.inputs.Fault.Input != "", first(s.policies, (*Policy).invalid)
	a.WaitsFor = first(s.policies, func(other *Policy) bool { return !other.acts() })
	if governs && !pool.Rendered() && (frozen || a.WaitsFor != nil) {
		a.StillClosed = s.closedButAllowed(p.intersect(filter(s.policies, (*Policy).Resolved)))
	}

	if governs {
		ended := s.stillEnded()
		a.Replaced = filter(s.Claims, func(claim Claim) bool {
			return claim.running() && slices.Contains(ended, claim.InstanceType) && !pool.Entry.Matches(claim.InstanceType)
		})
	}

	// A policy that audits, is suspended or is frozen reports what enforcing would find.
	s.policies = withActing(s.policies, policy)
	d := s.enforce()
	a.Policies, a.ReplaceNodes = s.policies, mostCautious(s.policies).replaceNodes
	a.Held = filter(d.Held, func(h Hold) bool {
		return !policy.Allows(h.InstanceType) && pool.User.Matches(p.types.Get(h.InstanceType))
	})
	listed := s.candidates
	if pool.Managed() && pool.Entry.IsAllowlist() {
		listed.entryOnly = nil // the operator opened them for a reason, so they exist even if nothing names them now
	}
	a.Unpermitted = listed.launchable(pool.Entry, func(name string) bool { return !policy.Allows(name) && !isHeld(d.Held, name) })
	a.State = v1alpha1.PoolDrifted
	switch future := policy.allowlists() && s.openToFutureTypes(pool.Entry); {
	case s.starvation().Exists():
		a.Drift, a.Obstacle = DriftStarved, s.starvation()
	case a.PodsOnly && pods.Gap != NoPodGap:
		a.Drift = DriftUnprotectedPods
	case a.PodsOnly && d.Changes && !frozen && a.WaitsFor == nil:
		a.Drift = DriftOutdatedEntry
	case a.PodsOnly:
		a.State = v1alpha1.PoolProtected
	case backstop != nil:
		a.State, a.Backstop, a.Reopened = v1alpha1.PoolBlocked, backstop, governs && !pool.Rendered() && a.WaitsFor == nil && !frozen && (pool.Entry == nil || a.Unpermitted.Len() > 0)
	case d.Obstacle.Exists() && (future || a.Unpermitted.Len() > 0):
		a.State, a.Obstacle = v1alpha1.PoolBlocked, d.Obstacle
	case a.Unpermitted.Len() > 0:
		a.Drift = DriftUnpermittedTypes
	case future:
		a.Drift = DriftFutureTypes
	case d.Changes && governs && !frozen && !policy.Spec.Suspend:
		a.Drift = DriftOutdatedEntry
	case slices.ContainsFunc(s.Claims, func(claim Claim) bool { return claim.running() && slices.Contains(a.StillClosed, claim.InstanceType) }):
		a.Drift = DriftClosesRunningType
	case slices.ContainsFunc(a.Held, func(h Hold) bool { return pods.Gap != NoPodGap || !policy.closedOnlyForSupport(h.InstanceType) }):
		a.State = v1alpha1.PoolHeld
	default:
		a.State = v1alpha1.PoolProtected
	}
	return a
}

// withActing returns the policies with one of them, or a further one, acting as though it were not suspended.
func withActing(policies []*Policy, policy *Policy) []*Policy {
	resumed := *policy
	resumed.Spec.Suspend = false
	if i := slices.Index(policies, policy); i >= 0 {
		return slices.Replace(slices.Clone(policies), i, i+1, &resumed)
	}
	return append(slices.Clip(policies), &resumed)
}

// closedOnlyForSupport reports whether a type is harmless once pods are protected.
func (p *Policy) closedOnlyForSupport(name string) bool {
	v := p.Judge(name)
	return v.Rule == resolve.RuleRejected || (v.LacksSupport && v.Reason != resolve.NeverTrunks)
}

// addOffending passes over nodes of unsupported types while the affinity keeps pods off them.
func (a *Assessment) addOffending(f PoolFacts, podsProtected bool, now time.Time) {
	seen := map[string]bool{}
	add := func(node resolve.Node, instanceType string, reason v1alpha1.OffenceReason) {
		if !seen[node.Name] {
			seen[node.Name] = true
			a.Offending = append(a.Offending, v1alpha1.OffendingNode{Name: node.Name, InstanceType: instanceType, NodePool: f.Pool.Name, Reason: reason})
		}
	}
	for _, claim := range f.Claims {
		if a.Policy.Stuck(claim, now) {
			claim.Rejected = true // or else the message would change when the event expires
			a.StuckAfter = min(a.StuckAfter, a.Policy.StuckAfter(claim))
			add(claim.Node, cmp.Or(claim.InstanceType, claim.Node.InstanceType), v1alpha1.OffenceStuck)
		}
	}
	for _, node := range f.Nodes {
		if !podsProtected && a.Policy.CannotServe(node) {
			add(node, node.InstanceType, v1alpha1.OffenceUnsupported)
		}
	}
}
