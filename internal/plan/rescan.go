package plan

import (
	"slices"
	"time"

	"github.com/samber/lo"
)

// Pods are listed and not watched. These rules say what a list is good for, and when the next is due.

// FreshPodList is for how long the operator acts on a list of the pods. After that, pods may have slipped past the webhook.
const FreshPodList = 15 * time.Second

// PodScanBasis changes whenever an earlier PodScan stops counting. It is empty while there is no policy.
func (p *Planner) PodScanBasis() string {
	if len(p.policies) == 0 {
		return ""
	}
	return p.podPolicy().basis
}

// WithPods returns a planner that knows of the pods, unless the scan is out of date.
func (p *Planner) WithPods(scan PodScan) *Planner {
	with := *p
	if with.pods = scan; scan.Basis != p.PodScanBasis() {
		with.pods = PodScan{}
	}
	return &with
}

// Pods returns the scan that the planner goes by. Its Basis is empty if there is none.
func (p *Planner) Pods() PodScan { return p.pods }

func (s PodScan) listed() bool { return s.Basis != "" && s.Error == "" }

func (s PodScan) fresh(now time.Time) bool {
	return s.listed() && (s.Ended.IsZero() || now.Sub(s.Ended) <= FreshPodList)
}

// since reports whether the list has every pod that existed at a time, which is in whole seconds.
func (s PodScan) since(at time.Time) bool {
	return s.listed() && (s.Began.IsZero() || s.Began.Sub(at) >= time.Second)
}

// covers reports whether the list speaks for a pool that can launch a risky type.
func (s PodScan) covers(pool Pool) bool {
	return s.listed() && (s.Began.IsZero() || lo.HasKey(s.atRisk, pool.Name))
}

// Urgency is how soon the pods should be listed.
type Urgency int

// The urgencies, in rising order.
const (
	NotNeeded Urgency = iota
	AtInterval
	// Often is for as long as an answer depends on pods that come and go.
	Often
	// AtOnce is for a question that the last list cannot answer.
	AtOnce
)

// PodScanUrgency says how soon the pods should be listed again.
func (p *Planner) PodScanUrgency(pools []PoolFacts, now time.Time) (urgency Urgency) {
	need := func(applies, answered bool) {
		if applies && (answered || p.pods.Error != "") {
			urgency = max(urgency, Often)
		} else if applies {
			urgency = AtOnce
		}
	}
	pods := p.podPolicy()
	if pods.Selected() {
		urgency = AtInterval
		unplaceable := slices.ContainsFunc(p.pods.groups, func(group *podGroup) bool { return group.unplaceable })
		need(p.pods.Error != "" || len(p.pods.outdated) > 0 || unplaceable || (pods.onlyPods && pods.Enforced()), true)
	}
	for _, f := range pools {
		policy := p.Effective(f.Pool)
		need(policy.Enforced() && policy.ProtectsPods != nil && len(p.risks(f, f.Pool.Entry)) > 0, p.pods.covers(f.Pool))
		need(policy.Enforced() && f.lacksTypes(now), p.pods.since(f.NothingToLaunch.At))
		// An edit of the pool may have outdated an affinity.
		need(p.pods.restricted && !p.pods.since(f.Pool.Changed), true)
		for _, claim := range f.Claims {
			need(policy.Selected() && policy.inVain(claim, now), p.pods.since(claim.Registered))
		}
	}
	return urgency
}
