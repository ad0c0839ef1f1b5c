package plan

import (
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Verdict is that of the strictest of a pool's policies. Unsupported is set if any of them says so.
type Verdict struct {
	resolve.Verdict
	// Policy is nil if there is none.
	Policy     *Policy
	strictness strictness
}

// strictness orders the verdicts on one type.
type strictness int

const (
	allowed strictness = iota
	allowedUnsupported
	closedInDoubt
	closedUnsupported
	closedByRule
	closedByExclude
)

func (p *Policy) strictness(v resolve.Verdict) strictness {
	switch allows := p.allows(v) || !p.Resolved(); {
	case allows && !v.Unsupported:
		return allowed
	case allows:
		return allowedUnsupported
	case v.InDoubt:
		return closedInDoubt
	case v.LacksSupport && v.Reason != resolve.NeverTrunks:
		return closedUnsupported
	case v.Rule != resolve.RuleExcluded:
		return closedByRule
	default:
		return closedByExclude
	}
}

// lacksOnlySupport reports whether a type is closed for nothing but the controller's version.
func (v Verdict) lacksOnlySupport() bool {
	return v.strictness == closedInDoubt || v.strictness == closedUnsupported
}

// Judge gives the verdict on a type.
func (e EffectivePolicy) Judge(name string) (strictest Verdict) {
	unsupported := false
	for _, policy := range e.Policies {
		v := policy.Judge(name)
		unsupported = unsupported || v.Unsupported
		s := policy.strictness(v)
		// Where an unsupported type is open, the policy that includes it is the one to name.
		includes := s == allowedUnsupported && v.Rule == resolve.RuleIncluded
		if strictest.Policy == nil || s > strictest.strictness || (s == strictest.strictness && includes) {
			strictest = Verdict{v, policy, s}
		}
	}
	strictest.Unsupported = unsupported
	return strictest
}

// Allows reports whether a pool may launch a type. A policy without a version closes nothing.
func (e EffectivePolicy) Allows(name string) bool {
	if i, known := e.planner.types.Index(name); known && !e.reopens {
		return !e.closed.Test(uint(i))
	}
	v := e.Judge(name)
	return v.strictness < closedInDoubt || (e.reopens && v.lacksOnlySupport())
}

// closedByLowerBound reports whether a type that may well work is closed, or would be if no policy waited.
func (e EffectivePolicy) closedByLowerBound(name string, closed bool) bool {
	return slices.ContainsFunc(e.Policies, func(policy *Policy) bool {
		return policy.Controller.LowerBound() && policy.Judge(name).InDoubt && (closed || policy.Waits())
	})
}

// Unsupported reports whether the controller certainly cannot serve a type.
func (e EffectivePolicy) Unsupported(name string) bool {
	if i, known := e.planner.types.Index(name); known {
		return e.unsupported.Test(uint(i))
	}
	return e.UnsupportedBy(name) != nil
}

// UnsupportedBy returns a policy by whose version a type is Unsupported, or nil.
func (e EffectivePolicy) UnsupportedBy(name string) *Policy {
	return first(e.judges(), func(policy *Policy) bool { return policy.Judge(name).Unsupported })
}

// InDoubt reports whether an inexact version leaves it open whether the controller can serve a type.
func (e EffectivePolicy) InDoubt(name string) bool {
	if i, known := e.planner.types.Index(name); known {
		return e.inDoubt.Test(uint(i)) && !e.unsupported.Test(uint(i))
	}
	inDoubt := slices.ContainsFunc(e.judges(), func(policy *Policy) bool { return policy.Judge(name).MayBeUnsupported })
	return inDoubt && !e.Unsupported(name)
}

// CannotServe reports whether a node lacks its trunk because its type is unsupported.
func (e EffectivePolicy) CannotServe(node resolve.Node) bool {
	return e.Unsupported(node.InstanceType) && e.UnsupportedBy(node.InstanceType).Support.CannotServe(node)
}
