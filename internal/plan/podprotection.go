package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// canUse reports whether Karpenter could launch a node of the pool for a pod, were it not for our entry.
func (p *Planner) canUse(f PoolFacts, pod requirements.Pod) bool {
	offers := f.Pool.User.With(f.NodeClass)
	return f.NeedsEntry() == AffinitySuffices && slices.ContainsFunc(f.Pool.Takes(pod), func(wants requirements.Set) bool {
		mayFit := mayFitBoth(offers, wants)
		return slices.ContainsFunc(p.types.All(), mayFit) || slices.ContainsFunc(p.unheardOf(offers, wants), mayFit)
	})
}

// PodProtection is how the pods stand that could use some pools.
type PodProtection struct {
	Gap PodGap
	// Policy is the one that asks for the affinity, or should. It is nil if none does.
	Policy *Policy
	// Error says why the pods could not be listed, if they were tried.
	Error string
	// Listed says that Unprotected is known.
	Listed bool
	// Unprotected has the workloads with a Pending pod first.
	Unprotected []UnprotectedWorkload
}

// PodGap is why pods are not protected.
type PodGap int

// The gaps, in the order in which they are reported.
const (
	// PodsNotAskedFor is the gap of a policy that protects only pools.
	PodsNotAskedFor PodGap = iota
	PodsWithoutVersion
	PodsOnlyAudited
	PodWebhookDown
	PodsUnlisted
	PodsUnprotected
	NoPodGap
)

// UnprotectedWorkload is a workload with pods that lack the affinity.
type UnprotectedWorkload struct {
	Workload
	WorkloadPods
	LeftAlone bool
}

// Count counts the unprotected pods.
func (p PodProtection) Count() int {
	return lo.SumBy(p.Unprotected, func(w UnprotectedWorkload) int { return w.Count })
}

// Protected reports whether every one of the pods has the affinity, and every new one gets it.
func (p PodProtection) Protected() bool { return p.Gap == NoPodGap }

// restartHelps reports whether some of the unprotected pods would get the affinity if they were created anew.
func (p PodProtection) restartHelps() bool {
	return p.Gap == PodsUnprotected && slices.ContainsFunc(p.Unprotected, func(w UnprotectedWorkload) bool { return !w.LeftAlone })
}

// podsOf judges the pods for a policy's condition. Under Both the entry stays, so pods that are left alone do not count.
func (p *Planner) podsOf(policy *Policy, pools []PoolFacts) PodProtection {
	if !policy.ProtectsPods() {
		return PodProtection{}
	}
	selected := filter(pools, func(f PoolFacts) bool { return policy.Selects(f.Pool) })
	return p.podProtection(policy, selected, policy.Spec.Protect == v1alpha1.ProtectPods)
}

// podsIn judges every pod that could use one pool.
func (p *Planner) podsIn(policy EffectivePolicy, f PoolFacts) PodProtection {
	// A policy that protects only pools has no say in the affinity, and may trust fewer types.
	knowsMore := func(other *Policy) bool { return !other.ProtectsPods() && !p.affinity().covers(other) }
	if policy.ProtectsPods == nil || f.NeedsEntry() != AffinitySuffices || slices.ContainsFunc(policy.Policies, knowsMore) {
		return PodProtection{}
	}
	return p.podProtection(policy.ProtectsPods, []PoolFacts{f}, true)
}

func (p *Planner) podProtection(policy *Policy, pools []PoolFacts, leftAloneCounts bool) PodProtection {
	if !policy.hasVersion() {
		return PodProtection{Gap: PodsWithoutVersion, Policy: policy}
	}
	found := PodProtection{Gap: NoPodGap, Policy: policy, Error: p.pods.Error, Listed: p.pods.Basis != "" && p.pods.Error == ""}
	byWorkload := map[Workload]UnprotectedWorkload{}
	for _, group := range p.pods.Unprotected {
		if (group.LeftAlone && !leftAloneCounts) || !slices.ContainsFunc(pools, func(f PoolFacts) bool { return p.canUse(f, group.Pod) }) {
			continue
		}
		for workload, pods := range group.Workloads {
			sum := byWorkload[workload]
			pods.Count, pods.Pending = sum.Count+pods.Count, cmp.Or(sum.Pending, pods.Pending)
			byWorkload[workload] = UnprotectedWorkload{workload, pods, sum.LeftAlone || group.LeftAlone}
		}
	}
	found.Unprotected = slices.SortedFunc(maps.Values(byWorkload), func(a, b UnprotectedWorkload) int {
		pendingFirst := min(len(b.Pending), 1) - min(len(a.Pending), 1)
		return cmp.Or(pendingFirst, cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	switch {
	case !policy.Enforces() && !p.whatIf:
		// Enforcing it would reach pools that may have been left out of the enforcing policies on purpose.
		enforcing := first(slices.Concat(p.affinity().from.Policies, p.policies), (*Policy).Enforces)
		found.Gap, found.Policy = PodsOnlyAudited, cmp.Or(enforcing, policy)
	case p.pods.Basis != "" && !p.pods.WebhookWorking:
		found.Gap = PodWebhookDown
	case !found.Listed:
		found.Gap = PodsUnlisted
	case len(found.Unprotected) > 0:
		found.Gap = PodsUnprotected
	}
	return found
}
