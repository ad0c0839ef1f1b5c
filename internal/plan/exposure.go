package plan

import (
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Exposure is the types that a pool can launch, and on which pods could be stranded.
type Exposure struct {
	// Unsupported are those that the controller certainly cannot serve. Included are those of them that the policy includes.
	Unsupported, Included Types
	// InDoubt are those of which we cannot tell, because the controller's version is inexact.
	InDoubt Types
	// Blind says why the lists may miss types. Only a Preview sets it.
	Blind Blindness
}

// Blindness is why a pool may be exposed to types that we cannot name.
type Blindness int

// The causes of blindness.
const (
	NotBlind Blindness = iota
	ControllerUnknown
	KarpenterNewer
)

// Exposure judges a pool with the entry that it has.
func (p *Planner) Exposure(policy *Policy, f PoolFacts) Exposure {
	return p.candidatesOf(f).exposure(policy, p.ProtectsPodsIn(policy, f))
}

func (c candidates) exposure(policy *Policy, podsProtected bool) (e Exposure) {
	if c.pool.Skipped() || podsProtected {
		return e
	}
	e.Unsupported = c.launchable(c.pool.Entry, func(name string) bool { return policy.Judge(name).Unsupported })
	if len(policy.Spec.InstanceTypes.Include) > 0 {
		e.Included = e.Unsupported.where(func(name string) bool { return policy.Judge(name).Rule == resolve.RuleIncluded })
	}
	if policy.Controller.Known() && !policy.Controller.Exact {
		e.InDoubt = c.launchable(c.pool.Entry, func(name string) bool { return policy.Judge(name).MayBeUnsupported })
	}
	return e
}

func (t Types) where(keep func(name string) bool) Types {
	return Types{filter(t.Known, keep), filter(t.WithoutSpecs, keep)}
}

// Possible reports whether the pool is exposed, or may be for all that we can tell.
func (e Exposure) Possible() bool {
	return e.Unsupported.Len()+e.InDoubt.Len() > 0 || e.Blind != NotBlind
}

// ExposureAfter is ExposureNow for a pool once it has been written, and the operator has done what it really would.
func (p *Planner) ExposureAfter(f PoolFacts, now time.Time) Exposure {
	switch {
	case !p.OnlyAudited(f.Pool):
		f.Pool = f.Pool.With(p.decideWrite(f, now))
	case !f.Pool.Rendered():
		f.Pool = f.Pool.With(Decision{})
	}
	f.Stored = nil
	return p.ExposureNow(f)
}

// OnlyAudited reports whether policies select a pool, and none of them enforces.
func (p *Planner) OnlyAudited(pool Pool) bool {
	selecting := p.Selecting(pool)
	return len(selecting) > 0 && lo.EveryBy(selecting, func(policy *Policy) bool { return policy.Spec.Mode == v1alpha1.ModeAudit })
}

// ExposureNow is the Exposure of a pool as it stands, as far as the planner's Karpenter would send pods to those types.
func (p *Planner) ExposureNow(f PoolFacts) Exposure {
	f.Pool = f.current()
	c, karpenter, policy := p.candidatesOf(f), p.Karpenter(), p.JudgeOf(f.Pool)
	protected := !p.pods.Assumed && p.ProtectsPodsIn(policy, f)
	e, counted := c.exposure(policy, protected), func(name string) bool { return karpenter.MayCountOn(name, c.user.Windows()) }
	e.Unsupported, e.Included, e.InDoubt = e.Unsupported.where(counted), e.Included.where(counted), e.InDoubt.where(counted)
	switch {
	case f.Pool.Skipped() || protected:
	case !policy.Controller.Known():
		e.Blind = ControllerUnknown
	case karpenter.Newer && c.openToFutureTypes(f.Pool.Entry):
		e.Blind = KarpenterNewer
	}
	return e
}
