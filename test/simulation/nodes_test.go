package simulation

import (
	"slices"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// No healthy node is replaced unless the policies ask for that, and a type that they want replaced does not stay open.

type hold struct{ pool, instanceType string }

func alwaysReplaces(s reading) bool { return s.Spec.ReplaceNodes == v1alpha1.ReplaceAlways }

func neverReplaces(s reading) bool { return s.Spec.ReplaceNodes == v1alpha1.ReplaceNever }

// sparesRunning reports whether the policies want a type open for as long as it has healthy nodes.
func (a ask) sparesRunning(name string) bool {
	cautious := func(s reading) bool { return neverReplaces(s) || s.Spec.ReplaceNodes == v1alpha1.ReplaceWhenExcluded }
	return a.some(cautious) && !a.objects(name, func(v verdict) bool { return v.excluded })
}

// awaited reports whether the leader has seen a pod wait for a machine.
func (w *world) awaited(m *machine) bool {
	return !w.listed.failed && slices.ContainsFunc(w.listed.pending, func(p *pod) bool {
		return m.tainted.IsZero() && p.admits[place{m.pool, m.instanceType}]
	})
}

// trunkSpeaksFor reports whether a type lacks only support, and runs in the pool on a node that has a trunk.
func (w *world) trunkSpeaksFor(a ask, p *pool, name string) bool {
	return slices.ContainsFunc(w.running(p, name), func(m *machine) bool { return m.hasPodENI }) && a.lacksOnlySupport(name)
}

// replacement says whether the policies let a pool's nodes of one type be replaced, and whether they insist on it.
func (w *world) replacement(a ask, p *pool, name string) (may, must bool) {
	// Allowance: a trunk is seen only through the watch on Nodes.
	if a.allows(name) || a.some(neverReplaces) || a.sparesRunning(name) || (w.trunkSpeaksFor(a, p, name) && len(w.watchFaults) == 0) {
		return false, false
	}
	if a.objects(name, func(v verdict) bool { return v.excluded }) {
		return true, true
	}
	for _, m := range where(w.machines, func(m *machine) bool { return m.pool == p.name() && m.instanceType == name }) {
		// Allowance: only a name suggests the architecture of a type without specs, so a pod that asks for one may count.
		mayWait := w.awaited(m) || slices.ContainsFunc(w.listed.pending, func(p *pod) bool { return p.demand.namesArch() })
		may = may || (w.mayBeStuck(a.policies, m, false) && a.unsupported(name) && mayWait)
		must = must || (w.awaited(m) && w.surelyStuck(a.policies, m) && a.objects(name, func(v verdict) bool { return v.unsupported }))
	}
	invited := slices.ContainsFunc(w.running(p, name), func(m *machine) bool { return m.invited != "" })
	always := a.all(alwaysReplaces) && !a.onlyPods() && !invited && a.objects(name, func(v verdict) bool { return !v.inDoubt })
	// Once the operator has opened a pool itself, it may spare more nodes than were invited.
	_, wasOff := a.view.state.PodsOnly[p.name()]
	_, wasReopened := a.view.state.Backstops[p.name()]
	return may || always || w.askedToReplace[hold{p.name(), name}], must || (always && !wasOff && !wasReopened)
}

// checkReplaced passes over the nodes that the stored entry has already given up.
func (w *world) checkReplaced(a ask, stored, before, after *pool) {
	for _, m := range where(w.replaced(before, after), func(m *machine) bool { return stored.entry().admits(m.instanceType) }) {
		if may, _ := w.replacement(a, after, m.instanceType); !may {
			w.breaks(neverWorse, "%s was closed in %s, so Karpenter will replace %s, which no policy asks for", m.instanceType, m.pool, m.name)
		}
		w.endedHolds[hold{m.pool, m.instanceType}] = true
		w.reach(endedHold)
	}
}

// checkHeld judges a type that is open at rest, with no reason left but its nodes.
func (w *world) checkHeld(a ask, p *pool, name string) {
	h, nodes := hold{p.name(), name}, w.running(p, name)
	if a.some(neverReplaces) || a.sparesRunning(name) {
		delete(w.endedHolds, h)
	}
	switch _, must := w.replacement(a, p, name); {
	case len(nodes) == 0 || must:
		w.breaks(closedByDefault, "%s can launch %s, which is neither allowed nor held", p.name(), name)
	case w.endedHolds[h]:
		w.breaks(closedByDefault, "a revert has revived the hold on %s in %s", name, p.name())
	case nodes[0].invited != "" && a.all(alwaysReplaces):
		w.reach(nodes[0].invited)
	}
}

// sawNodes notes which replacements are asked for as the operator saves a state, since it may act on them later.
//
// Allowance: a leader whose watch lags goes by NodeClaims and pools as they were, so it is taken at its word.
func (w *world) sawNodes(a ask, p *pool, saved *resolve.State) {
	for _, m := range where(w.machines, func(m *machine) bool { return m.pool == p.name() }) {
		if !m.healthy() || a.allows(m.instanceType) || w.lagging() {
			m.invited = ""
		}
		if may, _ := w.replacement(a, p, m.instanceType); may {
			w.askedToReplace[hold{m.pool, m.instanceType}] = true
		}
	}
	for _, name := range saved.EndedHolds[p.name()] {
		w.askedToReplace[hold{p.name(), name}] = w.askedToReplace[hold{p.name(), name}] || w.lagging()
	}
}

// sawNodesAtRest forgets the replacements that an operator which was free to act has not made.
func (w *world) sawNodesAtRest(a ask, p *pool) {
	for _, name := range instanceTypes {
		nodes := w.running(p, name)
		if len(nodes) == 0 || (a.mayOpen() && !p.rendered() && p.entry().admits(name)) {
			delete(w.askedToReplace, hold{p.name(), name})
		}
		for _, m := range nodes {
			if a.view.state.PodsOnly[p.name()].Active && !a.allows(name) {
				m.invited = heldAfterPods
			}
		}
	}
}
