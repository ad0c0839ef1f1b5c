package plan

import "github.com/trunkcompat/trunkcompat/internal/resolve"

// Exposure is the types on which a pool could strand a pod that needs a trunk. It has only types to which Karpenter
// would send such a pod, and none that the affinity keeps every such pod off.
type Exposure struct {
	// Unsupported are those that the controller certainly cannot serve. Included are those of them that the policy includes.
	Unsupported, Included Types
	// InDoubt are those of which we cannot tell, because the controller's version is inexact.
	InDoubt Types
	// Unknown says why the lists may miss types.
	Unknown UnknownCause
	// Pods are those that could be sent there.
	Pods PodProtection
}

// UnknownCause is why a pool may be exposed to types that we cannot name.
type UnknownCause int

// The causes.
const (
	AllKnown UnknownCause = iota
	ControllerUnknown
	KarpenterNewer
)

// Possible reports whether the pool is exposed, or may be for all that we can tell.
func (e Exposure) Possible() bool {
	return e.Unsupported.Len()+e.InDoubt.Len() > 0 || e.Unknown != AllKnown
}

// exposure judges the pool with the entry that it has.
func (s situation) exposure(policy EffectivePolicy) Exposure {
	e, karpenter := Exposure{Pods: s.planner.podsIn(policy, s.PoolFacts)}, s.planner.karpenter
	if s.Pool.Skipped() {
		return e
	}
	offered := func(pick func(string) bool) Types {
		return s.launchable(s.Pool.Entry, func(name string) bool {
			return pick(name) && karpenter.MayCountOn(name, s.user.Windows()) && !s.planner.keepsOff(e.Pods, name)
		})
	}
	e.Unsupported, e.InDoubt = offered(policy.Unsupported), offered(policy.InDoubt)
	e.Included = Types{filter(e.Unsupported.Known, policy.includes), filter(e.Unsupported.WithoutSpecs, policy.includes)}
	switch {
	case e.Pods.Protected() && policy.KeepsEntry == nil:
		// The affinity is an allowlist.
	case !policy.Versioned.Controller.Known():
		e.Unknown = ControllerUnknown
	case karpenter.Newer && s.openToFutureTypes(s.Pool.Entry):
		e.Unknown = KarpenterNewer
	}
	return e
}

// keepsOff reports whether no pod can be sent to a type, because of the affinity.
func (p *Planner) keepsOff(pods PodProtection, name string) bool {
	return pods.Protected() && p.podPolicy().closes(name)
}

// includes reports whether a type is allowed because a policy includes it.
func (e EffectivePolicy) includes(name string) bool {
	return e.Allows(name) && e.Judge(name).Rule == resolve.RuleIncluded
}
