package simulation

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// checkStatus judges a policy's status against the world.
//
// Allowance: a status is only as new as the watches, and its last write. It is judged when none of the
// leader's watches lags and status can be written, whatever else is failing.
func (w *world) checkStatus(v view, p *policy) {
	s, status := v.read(p), p.Status
	if status.ObservedGeneration != p.Generation {
		w.breaks(honest, "the status of %s is out of date", p.Name)
		return
	}
	ready := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	if v.unreadable {
		if ready {
			w.breaks(honest, "%s is Ready while an input is unreadable", p.Name)
		}
		return
	}

	var told version
	if c := status.Controller; c != nil {
		told = version{text: c.Version, source: c.Source, exact: c.Exact}
	}
	if want := s.version; told.text != want.text || told.source != want.source || told.exact != want.exact {
		w.breaks(honest, "%s reports %s from %s (exact: %t), and should report %s from %s (exact: %t)",
			p.Name, told.text, told.source, told.exact, want.text, want.source, want.exact)
	}
	for _, node := range status.OffendingNodes {
		if m := w.machine(node.Name); m != nil && m.hasPodENI {
			w.breaks(honest, "%s calls %s offending, which has a trunk", p.Name, m.name)
		}
	}
	w.checkPodStatus(v, s)
	if s.waits() && s.Spec.InstanceTypes.Base != v1alpha1.BaseNone {
		if w.reach(waited); meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionVersionResolved) {
			w.breaks(honest, "%s does not say that it waits for a version", p.Name)
		}
	}
	for _, reported := range status.NodePools {
		if !ready && reported.State == v1alpha1.PoolBlocked && v.state.Backstops[reported.Name].Active {
			w.reach(toldOfBackstop)
		}
	}
	if !ready {
		return
	}
	for _, reported := range status.NodePools {
		if target := w.manifests[reported.Name]; target != nil {
			w.checkClosedTypesAreTold(s, target, reported.Message)
		}
	}
	for _, name := range poolNames {
		// An auditing policy answers for a pool only while no other enforces it.
		if target := w.manifests[name]; target != nil && selects(p, target) && (s.enforces() || len(v.askOf(target).policies) == 0) {
			w.checkReady(s, target)
		}
	}
}

// checkReady judges a pool that a Ready policy answers for.
func (w *world) checkReady(s reading, p *pool) {
	v, r := s.view, s.view.risky()
	for _, name := range p.launchable() {
		verdict := s.verdict(name)
		if verdict.permitted && (!verdict.included || !verdict.unsupported) {
			continue
		}
		keepsNewPodsOff := r != nil && w.listed.webhookUp && (r[name] || !v.heardOf(name))
		reached := slices.ContainsFunc(w.unprotected(r, p), func(candidate *pod) bool { return candidate.admits[place{p.name(), name}] })
		if w.reach(readyForPods); verdict.excluded || !keepsNewPodsOff || reached {
			w.breaks(honest, "%s is Ready while %s can launch %s", s.Name, p.name(), name)
		}
	}
	// Where the policy knows the real controller, the truth can judge it. Allowance: not on types that the catalogue lacks.
	if truth := w.controller.version; s.version.exact && s.version.text == truth && v.state.Notice.Version == truth && !w.misled {
		for _, victim := range where(w.strandable(p), w.shouldKnow) {
			if types := where(w.strandsOn(p, victim.admits), v.catalogued); len(types) > 0 {
				w.breaks(honest, "%s is Ready while %s can strand a pod on %s", s.Name, p.name(), types)
			}
		}
	}
	peers := append(v.askOf(p).policies, where(v.readings(), func(other reading) bool { return !s.enforces() && selects(other.policy, p) })...)
	for _, m := range w.machines {
		if m.pool == p.name() && w.surelyStuck(peers, m) {
			w.breaks(honest, "%s is Ready while %s is stuck", s.Name, m.name)
		}
	}
}

// checkClosedTypesAreTold requires a word about a pool whose entry, being unable to widen, closes an allowed type.
func (w *world) checkClosedTypesAreTold(s reading, p *pool, message string) {
	if message != "" || p.rendered() || !s.enforces() || !selects(s.policy, p) {
		return
	}
	a := s.view.askOf(p).resumed()
	for _, name := range where(instanceTypes, p.userAdmits) {
		if !p.canLaunch(name) && a.allows(name) && s.view.catalogued(name) {
			w.breaks(honest, "%s is allowed and closed in %s, and %s says nothing", name, p.name(), s.Name)
		}
	}
}
