package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// podList is what the leader could see when it last listed the pods.
type podList struct {
	at time.Time
	// pods are those that needed a trunk, and pending those of them that had no node.
	pods, pending []*pod
	// webhookUp says that the pod webhook worked, and probed that the leader could tell.
	webhookUp, probed, failed bool
	// lagging says that the leader may not have known every stuck node, whose pods a list looks out for.
	lagging bool
}

func (w *world) podsNow() podList {
	return podList{
		at: w.now(), pods: where(w.pods, (*pod).needsTrunk), pending: where(where(w.pods, (*pod).needsTrunk), (*pod).pending),
		webhookUp: w.podWebhookUp(), probed: !w.has(statusWritesFail), failed: w.has(freshReadsFail), lagging: w.lagging(),
	}
}

func (l podList) same(other podList) bool {
	return slices.Equal(l.pods, other.pods) && l.webhookUp == other.webhookUp &&
		l.probed == other.probed && l.failed == other.failed && l.lagging == other.lagging
}

func (w *world) sawPodsListed() {
	list := w.podsNow()
	// Whether a restart would help a pod depends on the pools and the catalogue, which may have changed since the last list.
	changes := len(w.pools.log) + len(w.catalog.log)
	w.answersChanged = w.answersChanged || !list.same(w.listed) || (w.changesListed != changes && len(list.pods) > 0)
	w.listed, w.changesListed = list, changes
}

// podsMatter reports whether the next list of the pods could change anything.
func (w *world) podsMatter(v view) bool {
	return slices.ContainsFunc(w.machines, (*machine).waiting) || slices.ContainsFunc(v.readings(), func(s reading) bool { return s.protectsPods() && s.hasVersion() })
}

// mayCount reports whether the operator may take a pod for unprotected.
func (r risky) mayCount(p *pod) bool {
	return r.reaches(p.admits) || p.demand.namesArch() || p.admits.hasType("m5.huge") // only a pool may name that one
}

// shouldKnow reports whether the leader should know of a pod.
//
// Allowance: pods are listed and not watched, so one that slips past the webhook goes unseen until the next list.
func (w *world) shouldKnow(p *pod) bool { return p.vouchedFor || slices.Contains(w.listed.pods, p) }

// unprotected lists the known pods for which a pool can launch a risky type, or could if its entry were off.
func (w *world) unprotected(v view, target *pool, entryOff bool) []*pod {
	r := v.risky()
	return where(w.pods, func(p *pod) bool {
		if !entryOff {
			return p.needsTrunk() && slices.Contains(w.listed.pods, p) && v.inReach(r, target, p.admits)
		}
		// Allowance: a size that nothing names is no sign that a pod can use a pool.
		suits := func(name string) bool {
			return p.admits[place{target.name(), name}] && target.userAdmits(name) && (name != "m5.huge" || v.heardOf(name))
		}
		return p.needsTrunk() && w.shouldKnow(p) && r.reaches(p.admits) && slices.ContainsFunc(instanceTypes, suits)
	})
}

// checkPodStatus judges what an enforcing policy that protects pods says about them.
func (w *world) checkPodStatus(v view, s reading) {
	if !s.protectsPods() || !s.enforces() {
		return
	}
	list, conditions := w.listed, s.Status.Conditions
	protected := meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionPodsProtected)
	works := s.hasVersion() && !list.failed
	switch {
	case protected && (!works || !list.webhookUp):
		w.breaks(honest, "%s says that pods are protected, though they get no affinity or were not listed", s.Name)
	case works && w.now().Sub(list.at) > s.Spec.Interval.Duration:
		w.breaks(honest, "%s goes by a list of the pods that is %s old", s.Name, w.now().Sub(list.at))
	}
	if !works {
		return
	}
	r, counted := v.risky(), map[*pod]bool{}
	for _, target := range w.manifests {
		if !selects(s.policy, target) {
			continue
		}
		for _, p := range w.unprotected(v, target, s.Spec.Protect == v1alpha1.ProtectPods) {
			counted[p] = true
		}
		if age := w.now().Sub(list.at); age > time.Minute && v.inReach(r, target, anyNode.admits) {
			w.breaks(honest, "%s can launch a risky type, and the list of the pods is %s old", target.name(), age)
		}
	}
	atMost := len(where(list.pods, r.mayCount))
	outdated := meta.FindStatusCondition(conditions, v1alpha1.ConditionPodsProtected).Reason == v1alpha1.ReasonOutdatedAffinity
	switch told := s.Status.UnprotectedPodCount; {
	case protected && len(counted) > 0:
		w.breaks(honest, "%s says that pods are protected, and %d are not", s.Name, len(counted))
	case told == nil || int(*told) < len(counted) || int(*told) > atMost:
		w.breaks(honest, "%s should count %d to %d unprotected pods, and says: %v", s.Name, len(counted), atMost, conditions)
	case !protected && !outdated && atMost == 0 && list.webhookUp && list.probed:
		w.breaks(honest, "%s says that pods are not protected, and they are: %v", s.Name, conditions)
	case len(counted) > 0:
		w.reach(reportedPods)
	}
}
