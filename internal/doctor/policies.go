package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// ClusterPolicy returns a default policy, which judges whatever no policy selects. Its version is the given
// one, or else the controller's own word. Only without either does it borrow a policy's pin.
func ClusterPolicy(planner *plan.Planner, given v1alpha1.ControllerVersion) *plan.Policy {
	pinnedTo := func(version v1alpha1.ControllerVersion) *plan.Policy {
		inputs := planner.Inputs()
		inputs.Policies = []v1alpha1.TrunkCompatibilityPolicy{{Spec: v1alpha1.TrunkCompatibilityPolicySpec{ControllerVersion: version}}}
		return plan.New(inputs).Policies()[0]
	}
	policy := pinnedTo(given)
	pinned := mostKnowing(planner.Policies(), func(p *plan.Policy) bool { return p.Spec.ControllerVersion != "" })
	if given != "" || pinned == nil || policy.Controller.Source == v1alpha1.SourceNodeEvent {
		return policy
	}
	return pinnedTo(pinned.Spec.ControllerVersion)
}

// ClusterPolicy is the function of that name, worked out once.
func (f *Facts) ClusterPolicy() *plan.Policy {
	if f.clusterPolicy == nil {
		f.clusterPolicy = ClusterPolicy(f.Planner, f.GivenVersion)
	}
	return f.clusterPolicy
}

// mostKnowing returns the first of the wanted policies that knows the controller's version, or else the first, or nil.
func mostKnowing(policies []*plan.Policy, wanted func(*plan.Policy) bool) *plan.Policy {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p *plan.Policy) bool { return !wanted(p) })
	if len(policies) == 0 {
		return nil
	}
	return policies[max(0, slices.IndexFunc(policies, func(p *plan.Policy) bool { return p.Controller.Known() }))]
}

// selecting returns one of the cluster's policies that selects a pool, or nil.
func (f *Facts) selecting(poolName string) *plan.Policy {
	pool, exists := f.pool(poolName)
	if f.DefaultPolicy || !exists || pool.Skipped() {
		return nil
	}
	return mostKnowing(f.Planner.Policies(), func(p *plan.Policy) bool { return p.Selects(pool) })
}

// policyFor returns the policy that judges the types of a pool and its nodes. The name may be empty.
func (f *Facts) policyFor(poolName string) *plan.Policy {
	if policy := f.selecting(poolName); policy != nil && policy.Controller.Known() {
		return policy
	}
	return f.ClusterPolicy()
}

// stuckAfter is how long a pool's NodeClaims may wait.
func (f *Facts) stuckAfter(poolName string) time.Duration {
	return cmp.Or(f.selecting(poolName), f.ClusterPolicy()).Spec.StuckNodeClaims.After.Duration
}
