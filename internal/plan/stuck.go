package plan

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

func (p *Policy) stuckAfter(c Claim, atRefusal bool) time.Duration {
	switch rules, refused := p.Spec.StuckNodeClaims, c.Rejected && p.Support.UnsupportedByCatalog(c.Node.InstanceType); {
	case refused && rules.AfterRefusal != nil:
		return rules.AfterRefusal.Duration
	case refused && atRefusal:
		return 0
	default:
		return rules.After.Duration
	}
}

// patience is that of the most patient policy.
func (e EffectivePolicy) patience(c Claim, atRefusal bool) time.Duration {
	policies := lo.CoalesceSliceOrEmpty(e.Policies, []*Policy{e.Versioned})
	return slices.Max(mapped(policies, func(policy *Policy) time.Duration { return policy.stuckAfter(c, atRefusal) }))
}

// StuckAfter says how long a claim's node may be registered and waiting. Recover evicts nothing, so it need not wait
// once the controller has refused the node.
func (e EffectivePolicy) StuckAfter(c Claim) time.Duration {
	return e.patience(c, e.StuckAction.Value == v1alpha1.StuckRecover)
}

// Stuck reports whether a claim has waited for too long.
func (e EffectivePolicy) Stuck(c Claim, now time.Time) bool {
	return c.MayGetStuck() && now.After(c.Registered.Add(e.StuckAfter(c)))
}

// inVain reports whether a claim is stuck, or bound to be.
func (e EffectivePolicy) inVain(c Claim, now time.Time) bool {
	return e.Stuck(c, now) || (c.MayGetStuck() && e.CannotServe(c.Node))
}

// atLimitsAfter is how long a pod may be Pending before the limits of its pool are suspected.
const atLimitsAfter = time.Minute

// waitingFor lists the Pending pods that a claim's node holds up.
func (p *Planner) waitingFor(c Claim, pool Pool, now time.Time) []*podGroup {
	taint := []corev1.Taint{{Key: v1alpha1.NoTrunkTaint, Effect: corev1.TaintEffectNoSchedule}}
	// The node keeps its type, whatever the pool has come to ask for since.
	launched := pool
	launched.User = pool.User.ForAnyType()
	return filter(p.pods.groups, func(group *podGroup) bool {
		wants := (group.needs == NeedsTrunk && c.WantsPodENI) || (group.needs == NeedsWindowsAddress && c.WantsPrivateIPv4)
		if !wants || group.pending == 0 {
			return false
		}
		pod := group.WithHardware()
		countedOn := fitsSome(launched.Takes(pod))(p.types.Get(c.Type())) && (c.Node.Tainted.IsZero() || group.Tolerates(taint))
		// Even a node that Karpenter does not count on takes up some of the pool's limits.
		return countedOn || (pool.AtLimits && len(pool.Takes(pod)) > 0 && now.Sub(group.pendingSince) > atLimitsAfter)
	})
}

// abandoned reports whether a claim waits in vain, and no pod is known to wait for it.
func (p *Planner) abandoned(c Claim, pool Pool, policy EffectivePolicy, now time.Time) bool {
	return policy.inVain(c, now) && p.pods.since(c.Registered) && len(p.waitingFor(c, pool, now)) == 0
}

// strandsPods reports whether a claim is a reason to replace healthy nodes of its type. That takes a fresh list of the
// pods. Without one, a preview assumes the worst.
func (s situation) strandsPods(c Claim) bool {
	p := s.planner
	if !s.recording || !c.MayGetStuck() || !s.now.After(c.Registered.Add(s.policy.patience(c, false))) {
		return false
	}
	if !p.pods.fresh(s.now) || !p.pods.since(c.Registered) {
		return p.whatIf
	}
	// Replacing nodes frees no pod that waits only for the pool's limits.
	unlimited := s.Pool
	unlimited.AtLimits = false
	return len(p.waitingFor(c, unlimited, s.now)) > 0
}
