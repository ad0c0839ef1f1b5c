package plan

import (
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// At most MaxDeletions NodeClaims are deleted in any DeletionWindow.
const (
	MaxDeletions   = 5
	DeletionWindow = time.Minute
)

// StuckAfter says how long a claim's node may be registered and waiting.
func (p *Policy) StuckAfter(c Claim) time.Duration {
	rules := p.Spec.StuckNodeClaims
	if rules.AfterRefusal != nil && c.Rejected && p.Support.UnsupportedByCatalog(c.Node.InstanceType) {
		return rules.AfterRefusal.Duration
	}
	return rules.After.Duration
}

// StuckAt returns when a claim counts as stuck if nothing changes, and whether it ever would.
func (p *Policy) StuckAt(c Claim) (time.Time, bool) {
	return c.Registered.Add(p.StuckAfter(c)), c.Waiting() && !c.Deleting && !c.Registered.IsZero() && c.Node.Name != ""
}

// Stuck reports whether a claim has waited for longer than the policy allows.
func (p *Policy) Stuck(c Claim, now time.Time) bool {
	at, ever := p.StuckAt(c)
	return ever && now.After(at)
}

// stuckForAll goes by the most patient of the policies that share a pool.
func stuckForAll(policies []*Policy, c Claim, now time.Time) bool {
	return len(policies) > 0 && lo.EveryBy(policies, func(policy *Policy) bool { return policy.Stuck(c, now) })
}

// Deletable lists the stuck NodeClaims whose deletion is asked for and would free their pods: those of an
// unsupported type that the pool can no longer launch. The caller still has to check their pods.
func (p *Planner) Deletable(f PoolFacts, now time.Time) []Claim {
	policies := p.governing(f.Pool)
	if !mostCautious(policies).deleteStuck || p.frozen(policies) || slices.ContainsFunc(policies, (*Policy).suspended) {
		return nil
	}
	next := sync.OnceValue(func() Pool { return f.Pool.With(p.Decide(f, now)) })
	return filter(f.Claims, func(claim Claim) bool {
		name := claim.InstanceType
		return stuckForAll(policies, claim, now) && !claim.DoNotDisrupt && !claim.Node.DoNotDisrupt && name != "" &&
			slices.ContainsFunc(policies, func(policy *Policy) bool { return policy.Judge(name).Unsupported }) &&
			// A type that is about to reopen would just be launched again.
			!p.CanLaunch(f.Pool, name) && !p.CanLaunch(next(), name)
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

// UntilChange says how soon time alone could change the plan for some pools, or 0 if it cannot: a NodeClaim
// becomes stuck, a backstop ends, or the state forgets that an entry was off.
func (p *Planner) UntilChange(now time.Time, pools ...PoolFacts) (soonest time.Duration) {
	for _, f := range pools {
		if record := p.inputs.State.Backstops[f.Pool.Name]; record.Active && p.inputs.Fault.Input == "" {
			soonest = Soonest(soonest, max(record.Until.Sub(now), time.Second))
		}
		if until := p.inputs.State.PodsOnly[f.Pool.Name].Until; !until.IsZero() {
			soonest = Soonest(soonest, until.Add(resolve.ClockSkew).Sub(now))
		}
		for claim := range where(slices.Values(f.Claims), Claim.Waiting) {
			for _, policy := range p.policies {
				if at, ever := policy.StuckAt(claim); ever && !now.After(at) {
					soonest = Soonest(soonest, at.Sub(now)+time.Millisecond)
				}
			}
		}
	}
	return soonest
}

// Soonest returns the shortest of the waits that are set.
func Soonest(waits ...time.Duration) time.Duration {
	return lo.Min(filter(waits, func(wait time.Duration) bool { return wait > 0 }))
}
