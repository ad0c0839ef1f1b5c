package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// PodScan is what one list of the pods has found. Affinity is fixed when a pod is created, so it stays true for a while.
type PodScan struct {
	// Basis is the planner's PodScanBasis when the list began.
	Basis string
	// Ended is when the operator's list ended. A command leaves it zero, since it uses the list at once.
	Ended time.Time
	// WebhookWorking says that new pods have got the affinity since before the list began.
	WebhookWorking bool
	// Assumed says that a plan takes the webhook to work, although nothing shows that it does now.
	Assumed bool
	// Error says why the pods could not be listed.
	Error       string
	Unprotected []PodGroup
}

// PodGroup is the unprotected pods that ask the same of a node.
type PodGroup struct {
	requirements.Pod
	// LeftAlone says that the webhook would give them no affinity, so that a restart does not help.
	LeftAlone bool
	Workloads map[Workload]WorkloadPods
}

// WorkloadPods counts a workload's unprotected pods. Pending names one that has no node.
type WorkloadPods struct {
	Count   int
	Pending string
}

// PodScanBasis changes whenever an earlier PodScan stops counting. It is empty while no policy needs one.
func (p *Planner) PodScanBasis() string { return p.affinity().basis }

// PodScanner sums up pods one at a time, and keeps nothing of the protected ones.
type PodScanner struct {
	planner *Planner
	pools   []PoolFacts
	groups  map[string]PodGroup
}

// NewPodScanner returns a scanner for the pods of a cluster with these pools.
func (p *Planner) NewPodScanner(pools []PoolFacts) *PodScanner {
	return &PodScanner{p, pools, map[string]PodGroup{}}
}

// Needed reports whether some policy judges pods. Otherwise Add ignores them, so they need no decoding.
func (s *PodScanner) Needed() bool { return s.planner.affinity().Affinity != nil }

// Add takes one pod in.
func (s *PodScanner) Add(pod Pod) {
	a := s.planner.affinity().Affinity
	if a == nil || a.Protects(pod.Pod) {
		return
	}
	demand := requirements.Pod{Terms: pod.Terms, Tolerations: pod.Tolerations, Hardware: pod.Hardware}
	if pod.Workload.Kind == KindDaemonSet {
		demand = demand.OnAnyNode()
	}
	key := fmt.Sprint(pod.placed(), demand.Terms, demand.Hardware)
	for _, t := range demand.Tolerations {
		key += fmt.Sprintf("%q", []string{t.Key, string(t.Operator), t.Value, string(t.Effect)})
	}
	key = shortHash(key)
	group, known := s.groups[key]
	if !known {
		// A restart would shed any older affinity of ours.
		fresh, _ := demand.WithoutAffinity()
		stranded, _ := s.planner.strands(a, fresh, slices.Values(s.pools))
		group = PodGroup{Pod: demand, LeftAlone: pod.placed() || stranded, Workloads: map[Workload]WorkloadPods{}}
		s.groups[key] = group
	}
	pods := group.Workloads[pod.Workload]
	if pods.Count++; pod.Pending {
		pods.Pending = cmp.Or(pods.Pending, pod.Name)
	}
	group.Workloads[pod.Workload] = pods
}

// Result returns the scan. err is that of the list.
func (s *PodScanner) Result(webhookWorking bool, err error) PodScan {
	scan := PodScan{Basis: s.planner.PodScanBasis(), WebhookWorking: webhookWorking}
	if err != nil {
		scan.Error = err.Error()
		return scan
	}
	for _, key := range slices.Sorted(maps.Keys(s.groups)) {
		scan.Unprotected = append(scan.Unprotected, s.groups[key])
	}
	return scan
}

// WithPods returns a planner that knows of the pods, unless the scan is out of date. Decide does not depend on them.
func (p *Planner) WithPods(scan PodScan) *Planner {
	with := *p
	if with.pods = scan; scan.Basis != p.PodScanBasis() {
		with.pods = PodScan{}
	}
	return &with
}

// Pods returns the scan that the planner goes by. Its Basis is empty if there is none.
func (p *Planner) Pods() PodScan { return p.pods }

// AwaitsPods reports whether a policy cannot be assessed until the pods have been listed.
func (p *Planner) AwaitsPods(policy *Policy) bool {
	return policy.ProtectsPods() && policy.hasVersion() && p.pods.Basis == ""
}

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
func (p PodProtection) Count() (n int) {
	for _, w := range p.Unprotected {
		n += w.Count
	}
	return n
}

// RestartHelps reports whether some of the unprotected pods would get the affinity if they were created anew.
func (p PodProtection) RestartHelps() bool {
	return p.Gap == PodsUnprotected && slices.ContainsFunc(p.Unprotected, func(w UnprotectedWorkload) bool { return !w.LeftAlone })
}

// AsksForRestart reports whether some policy's status asks for pods to be restarted.
func (p *Planner) AsksForRestart(pools []PoolFacts) bool {
	return slices.ContainsFunc(p.policies, func(policy *Policy) bool { return p.AssessPods(policy, pools).RestartHelps() })
}

// AssessPods returns only the Pods of Assess, which takes far less work.
func (p *Planner) AssessPods(policy *Policy, pools []PoolFacts) PodProtection {
	return p.podsOf(policy, filter(pools, func(f PoolFacts) bool { return policy.Selects(f.Pool) }))
}

// podsOf judges the pods for a policy's condition. Under Both the entry stays, so pods that are left alone do not count.
func (p *Planner) podsOf(policy *Policy, pools []PoolFacts) PodProtection {
	return p.podProtection(policy, pools, func(group PodGroup) bool { return !group.LeftAlone || policy.Spec.Protect == v1alpha1.ProtectPods })
}

// podsIn judges every pod that could use one pool.
func (p *Planner) podsIn(policy *Policy, f PoolFacts) PodProtection {
	if f.NeedsEntry() != AffinitySuffices {
		return PodProtection{}
	}
	return p.podProtection(policy, []PoolFacts{f}, func(PodGroup) bool { return true })
}

// ProtectsPodsIn reports whether the affinity keeps every pod that could use a pool off its unsupported types.
func (p *Planner) ProtectsPodsIn(policy *Policy, f PoolFacts) bool {
	return p.podsIn(policy, f).Gap == NoPodGap
}

func (p *Planner) podProtection(policy *Policy, pools []PoolFacts, counts func(PodGroup) bool) PodProtection {
	switch {
	case !policy.ProtectsPods():
		return PodProtection{}
	case !policy.hasVersion():
		return PodProtection{Gap: PodsWithoutVersion}
	}
	found := PodProtection{Gap: NoPodGap, Error: p.pods.Error, Listed: p.pods.Basis != "" && p.pods.Error == ""}
	byWorkload := map[Workload]UnprotectedWorkload{}
	for _, group := range filter(p.pods.Unprotected, counts) {
		if slices.ContainsFunc(pools, func(f PoolFacts) bool { return p.canUse(f, group.Pod) }) {
			for workload, pods := range group.Workloads {
				sum := byWorkload[workload]
				byWorkload[workload] = UnprotectedWorkload{workload, WorkloadPods{sum.Count + pods.Count, cmp.Or(sum.Pending, pods.Pending)}, sum.LeftAlone || group.LeftAlone}
			}
		}
	}
	found.Unprotected = slices.SortedFunc(maps.Values(byWorkload), func(a, b UnprotectedWorkload) int {
		return cmp.Or(min(len(b.Pending), 1)-min(len(a.Pending), 1), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	switch {
	case !policy.Enforces:
		found.Gap = PodsOnlyAudited
	case p.pods.Basis != "" && !p.pods.WebhookWorking:
		found.Gap = PodWebhookDown
	case !found.Listed:
		found.Gap = PodsUnlisted
	case len(found.Unprotected) > 0:
		found.Gap = PodsUnprotected
	}
	return found
}

// LaunchedForUnprotectedPod reports whether a claim asks for pod-eni on a type that the affinity closes.
func (p *Planner) LaunchedForUnprotectedPod(c Claim) bool {
	a := p.Affinity()
	return a != nil && c.WantsPodENI && !c.Initialized && !c.Deleting && c.InstanceType != "" && !a.Matches(c.InstanceType)
}
