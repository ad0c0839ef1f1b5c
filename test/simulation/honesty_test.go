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
	for _, name := range poolNames {
		// An auditing policy answers for a pool only while no other enforces it.
		target := w.manifests[name]
		if ready && target != nil && selects(p, target) && (s.enforces() || len(v.askOf(target).policies) == 0) {
			w.checkReady(s, target)
		}
	}
}

// checkReady judges a pool that a Ready policy answers for.
func (w *world) checkReady(s reading, p *pool) {
	v, r, a := s.view, s.view.risky(), s.view.askOf(p).resumed()
	told := slices.ContainsFunc(s.Status.NodePools, func(n v1alpha1.NodePoolStatus) bool { return n.Name == p.name() && n.Message != "" })
	for _, name := range where(instanceTypes, p.userAdmits) {
		if !p.canLaunch(name) && s.enforces() && !p.rendered() && a.allows(name) && v.catalogued(name) && !told {
			w.breaks(honest, "%s is allowed and closed in %s, and %s says nothing", name, p.name(), s.Name)
		}
	}
	for _, name := range p.launchable() {
		verdict := s.verdict(name)
		if verdict.permitted && (!verdict.included || !verdict.unsupported) {
			continue
		}
		// Allowance: where the version leaves a doubt, a node with a trunk speaks for its type.
		if slices.Contains(v.state.Trunked, name) && !verdict.unsupported && verdict.lacksSupport {
			continue
		}
		keepsNewPodsOff := r != nil && w.listed.webhookUp && (r[name] || !v.heardOf(name))
		reached := slices.ContainsFunc(w.unprotected(v, p, a.onlyPods()), func(candidate *pod) bool { return candidate.admits[place{p.name(), name}] })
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
	peers := a.policies
	if !s.enforces() {
		peers = where(v.readings(), func(other reading) bool { return selects(other.policy, p) })
	}
	for _, m := range w.machines {
		if m.pool != p.name() || !w.surelyStuck(peers, m) {
			continue
		}
		if w.reach(abandonedClaim); w.awaited(m) || w.listed.failed || w.listed.at.Before(m.joined) {
			w.breaks(honest, "%s is Ready while a pod may wait for %s, which is stuck", s.Name, m.name)
		}
	}
}
