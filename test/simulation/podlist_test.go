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
		at: w.now(), pods: slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return !p.needsTrunk() }),
		webhookUp: w.podWebhookUp(), probed: !w.has(statusWritesFail), failed: w.has(freshReadsFail),
	}
}

func (l podList) same(other podList) bool {
	return slices.Equal(l.pods, other.pods) && l.webhookUp == other.webhookUp && l.probed == other.probed && l.failed == other.failed
}

func (w *world) sawPodsListed() {
	list, v := w.podsNow(), w.viewOf(w.leader)
	a := v.affinity()
	for _, p := range list.pods {
		if len(w.watchFaults) == 0 && w.owedAffinity(v, a, p) {
			list.restartable = append(list.restartable, p)
		}
	}
	// Whether a restart would help a pod depends on the pools and the catalogue, which may have changed since the last list.
	changes := len(w.pools.log) + len(w.catalog.log)
	w.answersChanged = w.answersChanged || !list.same(w.listed) || (w.changesListed != changes && slices.ContainsFunc(list.pods, a.mayCount))
	w.listed, w.changesListed = list, changes
}

// listsPods reports whether some policy has the pods listed.
func (v view) listsPods() bool {
	return slices.ContainsFunc(v.policies, func(p policy) bool { j := v.judge(&p); return j.protectsPods() && j.hasVersion() })
}

// mayCount reports whether the operator may take a pod for unprotected.
func (a affinity) mayCount(p *pod) bool { return !a.protects(p.admits) || p.demand.namesArch() }

// unprotected returns the pods that could use a pool without being protected, and that the leader should know of.
//
// Allowance: pods are listed and not watched, so one that slips past the webhook goes unseen until the next list.
func (w *world) unprotected(a affinity, target *pool) (found []*pod) {
	for _, p := range w.pods {
		if p.needsTrunk() && (p.vouchedFor || slices.Contains(w.listed.pods, p)) && !a.protects(p.admits) && p.couldUse(target) {
			found = append(found, p)
		}
	}
	return found
}

// checkPodStatus judges what a policy says about pods.
func (w *world) checkPodStatus(v view, j judge) {
	condition := meta.FindStatusCondition(j.Status.Conditions, v1alpha1.ConditionPodsProtected)
	if (condition != nil) != j.protectsPods() {
		w.breaks(honest, "%s protects %s, and its condition PodsProtected is %v", j.Name, j.Spec.Protect, condition)
	}
	if !j.protectsPods() {
		return
	}
	protected := meta.IsStatusConditionTrue(j.Status.Conditions, v1alpha1.ConditionPodsProtected)
	if !protected && meta.IsStatusConditionTrue(j.Status.Conditions, v1alpha1.ConditionReady) {
		w.breaks(honest, "%s is Ready while its pods are not protected", j.Name)
	}
	a, works := v.affinity(), j.enforces() && j.hasVersion() && !w.listed.failed
	if protected && (!works || !w.listed.webhookUp) {
		w.breaks(honest, "%s says that pods are protected, though they get no affinity or were not listed", j.Name)
	}
	if !works {
		return
	}
	if age := w.now().Sub(w.listed.at); age > j.Spec.Interval.Duration {
		w.breaks(honest, "%s goes by a list of the pods that is %s old", j.Name, age)
	}

	counted := map[*pod]bool{}
	for _, target := range w.manifests {
		for _, p := range w.unprotected(a, target) {
			// Under Both, the entry protects the pods that the webhook leaves alone.
			if selects(j.policy, target) && (j.Spec.Protect == v1alpha1.ProtectPods || slices.Contains(w.listed.restartable, p)) {
				counted[p] = true
			}
		}
	}
	atMost := len(slices.DeleteFunc(slices.Clone(w.listed.pods), func(p *pod) bool { return !a.mayCount(p) }))
	switch told := j.Status.UnprotectedPodCount; {
	case protected && len(counted) > 0:
		w.breaks(honest, "%s says that pods are protected, and %d are not", j.Name, len(counted))
	case told == nil || int(*told) < len(counted) || int(*told) > atMost:
		w.breaks(honest, "%s should count %d to %d unprotected pods, and says: %s", j.Name, len(counted), atMost, condition.Message)
	case !protected && atMost == 0 && w.listed.webhookUp && w.listed.probed:
		w.breaks(honest, "%s says that pods are not protected, and they are: %s", j.Name, condition.Message)
	case len(counted) > 0:
		w.reach(reportedPods)
	}
}

// safeForPods reports whether a pool may launch an unsupported type without harm, since no pod that needs a trunk could follow.
func (w *world) safeForPods(v view, j judge, target *pool, instanceType string) bool {
	verdict, a := j.verdict(instanceType), v.affinity()
	harmless := j.protectsPods() && !verdict.excluded && (!a[instanceType] || !v.heardOf(instanceType) || v.council(target).entryOff(target.Metadata.Name))
	return harmless && len(w.unprotected(a, target)) == 0
}
