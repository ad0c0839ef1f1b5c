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
	// pods are those that needed a trunk, and restartable those of them that a restart would have protected.
	pods, restartable []*pod
	// webhookUp says that the pod webhook worked, and probed that the leader could tell.
	webhookUp, probed, failed bool
}

func (w *world) podsNow() podList {
	return podList{
		at: w.now(), pods: where(w.pods, (*pod).needsTrunk),
		webhookUp: w.podWebhookUp(), probed: !w.has(statusWritesFail), failed: w.has(freshReadsFail),
	}
}

func (l podList) same(other podList) bool {
	return slices.Equal(l.pods, other.pods) && l.webhookUp == other.webhookUp && l.probed == other.probed && l.failed == other.failed
}

func (w *world) sawPodsListed() {
	list, v := w.podsNow(), w.viewOf(w.leader)
	r := v.risky()
	for _, p := range list.pods {
		// Allowance: while an input is unreadable, the leader goes by whatever it had before.
		if len(w.watchFaults) == 0 && !v.unreadable && w.owedAffinity(v, r, p) {
			list.restartable = append(list.restartable, p)
		}
	}
	// Whether a restart would help a pod depends on the pools and the catalogue, which may have changed since the last list.
	changes := len(w.pools.log) + len(w.catalog.log)
	w.answersChanged = w.answersChanged || !list.same(w.listed) || (w.changesListed != changes && slices.ContainsFunc(list.pods, r.mayCount))
	w.listed, w.changesListed = list, changes
}

// listsPods reports whether some policy has the pods listed.
func (v view) listsPods() bool {
	return slices.ContainsFunc(v.readings(), func(s reading) bool { return s.protectsPods() && s.hasVersion() })
}

// mayCount reports whether the operator may take a pod for unprotected.
func (r risky) mayCount(p *pod) bool { return r.reaches(p.admits) || p.demand.namesArch() }

// shouldKnow reports whether the leader should know of a pod.
//
// Allowance: pods are listed and not watched, so one that slips past the webhook goes unseen until the next list.
func (w *world) shouldKnow(p *pod) bool { return p.vouchedFor || slices.Contains(w.listed.pods, p) }

// unprotected lists the known pods that can reach a risky type, and could use a pool were it not for its entry.
func (w *world) unprotected(r risky, target *pool) []*pod {
	return where(w.pods, func(p *pod) bool {
		suits := func(name string) bool { return p.admits[place{target.name(), name}] && target.userAdmits(name) }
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
	case !protected && meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		w.breaks(honest, "%s is Ready while its pods are not protected", s.Name)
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
		for _, p := range w.unprotected(r, target) {
			// Where the entry stays, it protects the pods that the webhook leaves alone.
			if selects(s.policy, target) && (slices.Contains(list.restartable, p) || v.askOf(target).onlyPods()) {
				counted[p] = true
			}
		}
	}
	atMost := len(where(list.pods, r.mayCount))
	switch told := s.Status.UnprotectedPodCount; {
	case protected && len(counted) > 0:
		w.breaks(honest, "%s says that pods are protected, and %d are not", s.Name, len(counted))
	case told == nil || int(*told) < len(counted) || int(*told) > atMost:
		w.breaks(honest, "%s should count %d to %d unprotected pods, and says: %v", s.Name, len(counted), atMost, conditions)
	case !protected && atMost == 0 && list.webhookUp && list.probed:
		w.breaks(honest, "%s says that pods are not protected, and they are: %v", s.Name, conditions)
	case len(counted) > 0:
		w.reach(reportedPods)
	}
}
