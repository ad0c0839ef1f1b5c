package plan

import (
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// At most MaxDeletions NodeClaims are deleted in any DeletionWindow.
const (
	MaxDeletions   = 5
	DeletionWindow = time.Minute
)

func (p *Policy) stuckAfter(c Claim) time.Duration {
	rules := p.Spec.StuckNodeClaims
	if rules.AfterRefusal != nil && c.Rejected && p.Support.UnsupportedByCatalog(c.Node.InstanceType) {
		return rules.AfterRefusal.Duration
	}
	return rules.After.Duration
}

// StuckAfter says how long a claim's node may be registered and waiting. The most patient policy counts.
func (e EffectivePolicy) StuckAfter(c Claim) time.Duration {
	policies := lo.CoalesceSliceOrEmpty(e.Policies, []*Policy{e.Versioned})
	return slices.Max(mapped(policies, func(policy *Policy) time.Duration { return policy.stuckAfter(c) }))
}

// Stuck reports whether a claim has waited for too long.
func (e EffectivePolicy) Stuck(c Claim, now time.Time) bool {
	return c.MayGetStuck() && now.After(c.Registered.Add(e.StuckAfter(c)))
}

// deletesStuck reports whether the operator deletes stuck NodeClaims.
func (e EffectivePolicy) deletesStuck() bool {
	return e.Enforced() && e.StuckAction.Value == v1alpha1.StuckDelete && !e.frozen() && e.Suspended == nil
}

// Deletable lists the stuck NodeClaims whose deletion is asked for and would free their pods: those of an
// unsupported type that the pool can no longer launch. The caller still has to check their pods.
func (p *Planner) Deletable(f PoolFacts, now time.Time) []Claim {
	policy := p.Effective(f.Pool)
	if !policy.deletesStuck() {
		return nil
	}
	next := sync.OnceValue(func() Pool { return f.Pool.With(p.Decide(f, now)) })
	return filter(f.Claims, func(claim Claim) bool {
		name, spared := claim.InstanceType, claim.DoNotDisrupt || claim.Node.DoNotDisrupt
		return policy.Stuck(claim, now) && !spared && name != "" && policy.Judge(name).Unsupported &&
			// A type that is about to reopen would just be launched again.
			!f.Pool.CanLaunch(name) && !next().CanLaunch(name)
	})
}

// NextDeletion says how long the limit on deletions makes the next one wait, and what to remember
// once it is made.
func NextDeletion(earlier []time.Time, now time.Time) (wait time.Duration, remember []time.Time) {
	recent := filter(earlier, func(at time.Time) bool { return now.Sub(at).Abs() < DeletionWindow })
	if len(recent) >= MaxDeletions {
		return DeletionWindow - now.Sub(slices.MinFunc(recent, time.Time.Compare)), earlier
	}
	return 0, append(recent, now)
}
