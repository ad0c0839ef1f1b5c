package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// PoolAssessment is how one pool stands. Every policy that selects it, and every command, reports the same one.
type PoolAssessment struct {
	PoolFacts
	Policy EffectivePolicy
	// Mode is that of the operator's decision, and Unwritten says that the pool does not hold that decision yet.
	Mode      Mode
	Unwritten bool
	Exposure  Exposure

	State v1alpha1.NodePoolState
	// Drift says why the State is Drifted.
	Drift DriftCause
	// Obstacle is what makes the pool Blocked, or with DriftStarved what its entry does to it.
	Obstacle Obstacle
	// Backstop is set if it makes the pool Blocked.
	Backstop *resolve.Backstop
	// LacksTypes says that Karpenter finds nothing to launch, and that the backstop has not acted on it.
	LacksTypes bool

	Held []Hold
	// NotAllowed are the types that the pool can launch, and that are neither allowed nor held.
	NotAllowed Types
	// StillClosed are allowed types that the entry may not open yet.
	StillClosed []string
	// Replaced are the healthy nodes that Karpenter replaces because their hold has ended.
	Replaced []Claim
	// Stuck are the NodeClaims that have waited for too long, and Abandoned those for which no pod waits any more.
	Stuck, Abandoned []Claim
	// Offending has their nodes, and those of unsupported types.
	Offending []v1alpha1.OffendingNode

	now time.Time
}

// EntryOff reports whether the pool does without an entry. In the mode EntryOff, it may still have one that render wrote.
func (a *PoolAssessment) EntryOff() bool { return a.Mode == EntryOff && !a.Pool.Rendered() }

// DriftCause says how a pool differs from what its policy wants.
type DriftCause int

// The causes of drift, the worst first.
const (
	NoDrift DriftCause = iota
	DriftStarved
	DriftTypesNotAllowed
	DriftFutureTypes
	DriftOutdatedEntry
	// DriftClosesRunningType is an entry that may not change, and closes an allowed type that nodes use.
	DriftClosesRunningType
	// DriftUnprotectedPods is a pool whose entry is off, and that pods without the affinity could use.
	DriftUnprotectedPods
)

// NotSelected is the state of a pool that no policy selects. No status has it.
const NotSelected v1alpha1.NodePoolState = "NotSelected"

// PoolStates lists the states of a pool in a status, those that need attention first.
var PoolStates = []v1alpha1.NodePoolState{
	v1alpha1.PoolBlocked, v1alpha1.PoolDrifted, v1alpha1.PoolHeld, v1alpha1.PoolUnknown, v1alpha1.PoolProtected, v1alpha1.PoolSkipped,
}

var allStates = append(slices.Clip(PoolStates), NotSelected)

// CompareStates puts the state that needs attention more first, and NotSelected last.
func CompareStates(a, b v1alpha1.NodePoolState) int {
	return cmp.Compare(slices.Index(allStates, a), slices.Index(allStates, b))
}

// Assess judges a stored pool and its nodes.
func (p *Planner) Assess(f PoolFacts, now time.Time) *PoolAssessment {
	policy := p.Effective(f.Pool)
	s := p.situationOf(f, policy, now)
	d := s.decide()
	a := &PoolAssessment{PoolFacts: f, Policy: policy, Mode: d.Mode, Unwritten: d.Changes && policy.Enforced(), now: now}
	a.Exposure = s.exposure(policy)
	switch {
	case f.Pool.Skipped() && slices.ContainsFunc(p.policies, func(policy *Policy) bool { return policy.Selects(f.Pool) }):
		a.State = v1alpha1.PoolSkipped
	case !policy.Selected():
		a.State = NotSelected
	case !policy.resolved():
		a.State = v1alpha1.PoolUnknown
		a.findOffending()
	default:
		a.findOffending()
		a.judge(s, d)
	}
	return a
}

// judge compares the pool with what its policy wants, whether or not the operator may act on that.
func (a *PoolAssessment) judge(s situation, d Decision) {
	pool, policy, backstop, ended := a.Pool, a.Policy, s.backstop(), s.stillEnded()
	if policy.Enforced() {
		a.Replaced = filter(a.Claims, func(claim Claim) bool {
			return claim.running() && slices.Contains(ended, claim.InstanceType) && !pool.Entry.Matches(claim.InstanceType)
		})
	}
	if !policy.acts() && policy.Enforced() && !pool.Rendered() {
		a.StillClosed = s.launchable(nil, func(name string) bool { return !pool.Entry.Matches(name) && policy.Allows(name) }).All()
	}
	if !policy.acts() && d.Mode != EntryOff {
		s.policy = policy
		s.policy.Suspended = nil
		d = s.enforce()
	}
	a.Held = filter(d.Held, func(h Hold) bool {
		return pool.User.Matches(s.planner.types.Get(h.InstanceType)) && (pool.Entry.Matches(h.InstanceType) || h.Reason == HasTrunk)
	})
	a.LacksTypes = backstop == nil && a.lacksTypes(a.now)
	listed := s.candidates
	if pool.Managed() && pool.Entry.IsAllowlist() {
		listed.entryOnly = nil // the operator opened them for a reason, so they exist even if nothing names them now
	}
	a.NotAllowed = listed.launchable(pool.Entry, func(name string) bool { return !policy.Allows(name) && !isHeld(d.Held, name) })

	a.State = v1alpha1.PoolDrifted
	switch future, starvation := policy.allowlist && s.openToFutureTypes(pool.Entry), s.starvation(); {
	case starvation.Exists():
		a.Drift, a.Obstacle = DriftStarved, starvation
	case a.Mode == EntryOff && (!a.Exposure.Pods.Protected() || a.Exposure.Unsupported.Len() > 0):
		a.Drift = DriftUnprotectedPods
	case a.Mode == EntryOff && a.Unwritten:
		a.Drift = DriftOutdatedEntry
	case a.Mode == EntryOff:
		a.State = v1alpha1.PoolProtected
	case backstop != nil:
		a.State, a.Backstop = v1alpha1.PoolBlocked, backstop
	case d.Mode == Blocked && (future || a.NotAllowed.Len() > 0):
		a.State, a.Obstacle = v1alpha1.PoolBlocked, d.Obstacle
	case a.NotAllowed.Len() > 0:
		a.Drift = DriftTypesNotAllowed
	case future:
		a.Drift = DriftFutureTypes
	case a.Unwritten:
		a.Drift = DriftOutdatedEntry
	case lo.Some(a.StillClosed, runningTypes(a.Claims)):
		a.Drift = DriftClosesRunningType
	case slices.ContainsFunc(a.Held, a.needsAttention):
		a.State = v1alpha1.PoolHeld
	default:
		a.State = v1alpha1.PoolProtected
	}
}

// needsAttention is false for a hold whose only harm would be to pods that are protected.
func (a *PoolAssessment) needsAttention(h Hold) bool {
	v := a.Policy.Judge(h.InstanceType)
	harmsOnlyPods := v.Rule == resolve.RuleRejected || v.lacksOnlySupport()
	return !harmsOnlyPods || !a.KeepsPodsOff(h.InstanceType)
}

// IsAbandoned reports whether no pod waits for a claim that waits in vain, even in a pool that no policy selects.
func (a *PoolAssessment) IsAbandoned(claim Claim) bool {
	return a.Policy.planner.abandoned(claim, a.Pool, a.Policy, a.now)
}

// KeepsPodsOff reports whether the affinity keeps every pod that could use the pool off a type.
func (a *PoolAssessment) KeepsPodsOff(name string) bool {
	return a.Policy.planner.keepsOff(a.Exposure.Pods, name)
}

// StuckPodEndsHold reports whether a pod that got stuck on some held type would have its healthy nodes replaced.
func (a *PoolAssessment) StuckPodEndsHold() bool {
	mayEnd := func(h Hold) bool { return h.Reason != HasTrunk && a.Policy.Judge(h.InstanceType).Unsupported }
	return a.Policy.acts() && a.Policy.replacesUnasked() && slices.ContainsFunc(a.Held, mayEnd)
}

// findOffending passes over nodes of unsupported types while the affinity keeps pods off them.
func (a *PoolAssessment) findOffending() {
	add := func(name, itsType string, reason v1alpha1.OffenceReason) {
		a.Offending = append(a.Offending, v1alpha1.OffendingNode{Name: name, InstanceType: itsType, NodePool: a.Pool.Name, Reason: reason})
	}
	awaited := map[string]bool{}
	for _, claim := range filter(a.Claims, Claim.MayGetStuck) {
		switch awaited[claim.Node.Name] = true; {
		case a.IsAbandoned(claim):
			a.Abandoned = append(a.Abandoned, claim)
			add(claim.Node.Name, claim.Type(), v1alpha1.OffenceAbandoned)
		case a.Policy.Stuck(claim, a.now):
			a.Stuck = append(a.Stuck, claim)
			add(claim.Node.Name, claim.Type(), v1alpha1.OffenceStuck)
		}
	}
	for _, node := range a.Nodes {
		// A node with our taint is listed above, or else is on its way out, which can take EC2 minutes.
		if node.Tainted.IsZero() && a.Policy.CannotServe(node) && (awaited[node.Name] || !a.KeepsPodsOff(node.InstanceType)) {
			add(node.Name, node.InstanceType, v1alpha1.OffenceUnsupported)
		}
	}
	a.Offending = lo.UniqBy(a.Offending, func(node v1alpha1.OffendingNode) string { return node.Name })
	slices.SortFunc(a.Offending, compareOffending)
}

// OffenceReasons lists why nodes offend, the worst first.
var OffenceReasons = []v1alpha1.OffenceReason{v1alpha1.OffenceStuck, v1alpha1.OffenceUnsupported, v1alpha1.OffenceAbandoned}

func compareOffending(a, b v1alpha1.OffendingNode) int {
	return cmp.Or(slices.Index(OffenceReasons, a.Reason)-slices.Index(OffenceReasons, b.Reason), cmp.Compare(a.Name, b.Name))
}

// dependsOnPods reports whether a list of the pods could change how the pool stands.
func (a *PoolAssessment) dependsOnPods() bool {
	inVain := func(claim Claim) bool { return a.Policy.inVain(claim, a.now) }
	return a.Exposure.Pods.Gap > PodsWithoutVersion || (a.Policy.Selected() && slices.ContainsFunc(a.Claims, inVain))
}
