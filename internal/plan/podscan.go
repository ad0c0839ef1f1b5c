package plan

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo/it"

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
	// Error says why the pods could not be listed.
	Error       string
	Unprotected []PodGroup
	// restartHelps says that some status asks for a restart.
	restartHelps bool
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
	p := s.planner.WithPods(scan)
	scan.restartHelps = slices.ContainsFunc(p.policies, func(policy *Policy) bool { return p.podsOf(policy, s.pools).restartHelps() })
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

// WantsPodScan reports whether another list of the pods is worth making early: someone may be restarting pods, an entry
// waits to come off, or Karpenter has launched a type for a pod that the affinity would have kept off it.
func (p *Planner) WantsPodScan(pools iter.Seq[PoolFacts], claims iter.Seq[Claim]) bool {
	a := p.Affinity()
	slipped := func(c Claim) bool {
		return c.WantsPodENI && !c.Initialized && !c.Deleting && c.InstanceType != "" && !a.Matches(c.InstanceType)
	}
	entryWaits := func(f PoolFacts) bool { return p.takesEntryOff(f, p.Effective(f.Pool)) }
	return a != nil && (p.pods.restartHelps || it.ContainsBy(claims, slipped) || it.ContainsBy(pools, entryWaits))
}
