package simulation

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// checkAdmission judges what a replica's webhook made of a new pod.
//
// Allowance: the webhook sends no request, so it knows the pools only as well as its watch does. While the
// catalogue is corrupt, or a replica has never seen a good state, it goes by whatever it had before.
func (w *world) checkAdmission(by *replica, p *pod, admitted *corev1.Pod, warned bool) {
	v := w.viewOf(by)
	changed, knowsPools := admitted != p.object, len(w.watchFaults) == 0 && w.caughtUp
	if changed {
		p.admits = placesOf(admitted.Spec)
	}
	if v.state = w.goodStates[by.lastState]; v.state == nil || v.catalogCorrupt {
		return
	}
	r := v.risky()
	if r == nil || !p.wantsPodENI || !p.mayGetAffinity() {
		if changed || warned {
			w.breaks(usersOwn, "the webhook meddled with a %s that no policy asks it to protect", p.kind)
		}
		return
	}
	all, pools := v.restrictsAll(), slices.Collect(maps.Values(w.manifests))
	p.vouchedFor = all && !r.reaches(p.admits) && knowsPools
	exposed := r.reaches(p.admits)
	if !all {
		exposed = knowsPools && slices.ContainsFunc(pools, func(in *pool) bool { return v.inReach(r, in, p.admits) })
	}
	healthy := !slices.ContainsFunc(pools, func(in *pool) bool {
		return in.name() != autoModePool && (w.short(in.name()) || slices.ContainsFunc(instanceTypes, func(name string) bool {
			// Allowance: a type whose specs are unknown may fit.
			mayLaunch := in.entry().admits(name) && (in.userAdmits(name) || (in.needsSpecs() && !v.knowsFit(in, name)))
			return mayLaunch && name != neverTrunks && (r[name] || !v.heardOf(name))
		}))
	})
	anyType := func(*pool, string) bool { return true }
	// Allowance: a size that nothing has heard of is no sign that a pool had something to launch for the pod.
	notNewSize := func(_ *pool, name string) bool {
		return v.heardOf(name) || !slices.ContainsFunc(where(instanceTypes, v.heardOf), func(other string) bool { return family(other) == family(name) })
	}
	switch {
	case changed && knowsPools && w.hasHome(p.demand.admits, notNewSize) && !w.hasHome(p.admits, anyType):
		w.breaks(neverWorse, "the affinity leaves no pool anything to launch for a pod that asks for %s", p.demand.text)
	case !all && knowsPools && healthy && (changed || warned):
		w.breaks(neverWorse, "the webhook meddled with a pod, though no pool can launch an unsupported type")
	case !all && knowsPools && healthy:
		w.reach(unchangedPod)
	case !exposed:
	case changed:
		w.breaks(closedByDefault, "the affinity lets a pod onto a type that the controller is not known to serve: %s", admitted.Spec.Affinity)
	case !warned || (knowsPools && w.owedAffinity(v, r, p)):
		w.breaks(closedByDefault, "a pod that asks for %s got no affinity (warned: %t)", p.demand.text, warned)
	default:
		w.reach(leftAlone)
	}
	if changed {
		w.reach(gotAffinity)
		w.checkRestricted(by, v, r, p, admitted)
	}
}

// owedAffinity reports whether the webhook has no excuse for leaving a pod like this one alone: a type that is not risky is
// known to suit it. What an earlier affinity has taken from the pod does not count, since the operator may be unable to tell.
func (w *world) owedAffinity(v view, r risky, p *pod) bool {
	suits := func(in *pool, name string) bool {
		return r != nil && !r[name] && v.knowsFit(in, name) && p.admits.hasType(name)
	}
	return p.mayGetAffinity() && slices.ContainsFunc(p.demand.byTerm, func(admits places) bool { return w.hasHome(admits, suits) })
}

func (w *world) checkRestricted(by *replica, v view, r risky, p *pod, admitted *corev1.Pod) {
	var widened, narrowed bool
	for at := range everyNode {
		widened = widened || (p.admits[at] && !p.demand.admits[at])
		narrowed = narrowed || (!p.admits[at] && p.demand.admits[at] && v.heardOf(at.instanceType) && !r[at.instanceType])
	}
	if widened {
		w.breaks(usersOwn, "the affinity widens a pod that asks for %s", p.demand.text)
	}
	if narrowed {
		w.breaks(neverWorse, "the affinity keeps a pod that asks for %s off nodes that could serve it", p.demand.text)
	}
	terms := admitted.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	// Allowance: once a term has been left out, a second call may find that the others mean the same without the affinity.
	again, _ := w.admitPod(by, admitted)
	if again != admitted && (len(terms) == len(p.demand.byTerm) || !maps.Equal(placesOf(again.Spec), p.admits)) {
		w.breaks(quiet, "the webhook changed a pod that it had just admitted")
	}

	// Karpenter keeps only the last term when it gives up a pod's preferences.
	if len(terms) > len(p.demand.byTerm) {
		w.breaks(neverWorse, "the affinity adds a term, so Karpenter miscounts a spread")
	}
	last := placesOf(withTerms(admitted.Spec, terms[len(terms)-1]))
	if slices.ContainsFunc(instanceTypes, p.admits.hasType) && !slices.ContainsFunc(instanceTypes, last.hasType) {
		w.breaks(neverWorse, "the last term leaves Karpenter nothing for a pod that asks for %s", p.demand.text)
	}
}
