package simulation

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// freshList is how old a list of the pods may be when an entry comes off.
const freshList = 15 * time.Second

// checkPodsOnly requires a reason for each change in which pools the state says have their entry off.
//
// Allowance: that record is the decision. A pod that slips through before the pool is written does not take it
// back, and nor does a change of protect that is undone before the state is next saved.
func (w *world) checkPodsOnly(before, state *resolve.State) {
	v := w.viewOf(w.leader)
	for _, name := range poolNames {
		p, off := w.manifests[name], state.PodsOnly[name].Active
		wasOff := v.reportsEntryOff(name)
		if before != nil {
			wasOff = before.PodsOnly[name].Active
		}
		switch {
		case off == wasOff || w.lagging() || (before == nil && w.foreignState()):
		case !off && p != nil && v.council(p).onlyPods():
			w.breaks(neverWorse, "the entry of %s is to come back, though protect has not changed", name)
		case !off:
		case p == nil:
			w.breaks(closedByDefault, "the entry of %s is to come off, and there is no such pool", name)
		default:
			w.checkComesOff(v, p)
		}
	}
}

func (v view) reportsEntryOff(pool string) bool {
	return slices.ContainsFunc(v.policies, func(p policy) bool {
		return slices.ContainsFunc(p.Status.NodePools, func(s v1alpha1.NodePoolStatus) bool { return s.Name == pool && s.PodsOnly })
	})
}

func (w *world) checkComesOff(v view, p *pool) {
	var why string
	switch c := v.council(p); {
	case !c.onlyPods() || !c.acts() || !c.mayWiden():
		why = "its policies do not all ask for that"
	case w.listed.failed || !w.listed.webhookUp:
		why = "the pods were not listed while their webhook worked"
	case len(w.unprotected(v.affinity(), p)) > 0:
		why = "an unprotected pod could use it"
	case w.now().Sub(w.listed.at) > freshList && !w.listed.same(w.podsNow()):
		why = "the list of the pods is out of date"
	default:
		return
	}
	w.breaks(closedByDefault, "the entry of %s is to come off, though %s", p.Metadata.Name, why)
}

// checkPodsOnlyAtRest judges a pool once a healthy operator has nothing left to do.
func (w *world) checkPodsOnlyAtRest(c council, p *pool) {
	name := p.Metadata.Name
	recorded, acts := c.view.state.PodsOnly[name].Active, c.onlyPods() && c.acts() && c.mayWiden()
	switch {
	case recorded && len(c.all) > 0 && !c.onlyPods() && !c.view.unreadable:
		w.breaks(closedByDefault, "the state lets the entry of %s come off unchecked, though a policy wants it", name)
	case recorded && acts && p.annotated():
		w.breaks(usersOwn, "the entry of %s is no longer wanted, and stays", name)
	case recorded && acts && len(w.unprotected(c.view.affinity(), p)) > 0:
		w.reach(stayedOff)
	case recorded || !acts:
	case w.listed.webhookUp && w.listed.probed && !w.listed.failed && !slices.ContainsFunc(w.listed.pods, c.view.affinity().mayCount):
		w.breaks(usersOwn, "every pod is protected, and the entry of %s is not to come off", name)
	case len(w.unprotected(c.view.affinity(), p)) > 0:
		w.reach(keptEntry)
	}
}

// forOtherPods reports whether protect Pods has opened a running type, or will, so that Always does not end its hold.
func (w *world) forOtherPods(c council, pool, instanceType string) bool {
	record := c.view.state.PodsOnly[pool]
	return c.onlyPods() || slices.ContainsFunc(w.machines, func(m *machine) bool {
		// The operator allows for the API server's clock being ahead of its own.
		since := record.Active || m.created.Before(record.Until.Add(resolve.ClockSkew)) || slices.Contains(record.Launched, instanceType)
		return m.pool == pool && m.instanceType == instanceType && m.holds() && since
	})
}

func heldSinceEntryOff(state *resolve.State) bool {
	return slices.ContainsFunc(poolNames, func(pool string) bool { return len(state.PodsOnly[pool].Launched) > 0 })
}

// outlivesSwitch reports whether a change of protect must leave a node alone. It goes by no record but that the entry is off.
func (w *world) outlivesSwitch(m *machine) bool {
	p := w.manifests[m.pool]
	c := w.viewOf(w.leader).council(p)
	// Only where the entry never came off does Always get back its say when Pods ends.
	waitedForPods := c.onlyPods() && !c.entryOff(m.pool) && c.replaceNodes == v1alpha1.ReplaceAlways
	return m.holds() && p.canLaunch(m.instanceType) && !c.view.unreadable && !waitedForPods &&
		!slices.ContainsFunc(w.machines, func(other *machine) bool { return other.instanceType == m.instanceType && other.waiting() })
}

func (w *world) checkSpared(machines []*machine) {
	for _, m := range machines {
		p := w.manifests[m.pool]
		if !p.canLaunch(m.instanceType) {
			w.breaks(neverWorse, "a change of protect closed %s in %s, so Karpenter will replace %s", m.instanceType, m.pool, m.name)
		}
		if c := w.viewOf(w.leader).council(p); c.replaceNodes == v1alpha1.ReplaceAlways && !c.permits(m.instanceType) &&
			p.annotated() && !c.view.state.PodsOnly[m.pool].Until.IsZero() {
			w.reach(heldAfterPods)
		}
	}
}

// aboutToForget reports whether time alone will make the state forget that an entry was off.
func (w *world) aboutToForget() bool {
	for _, record := range w.viewOf(w.leader).state.PodsOnly {
		if w.now().Before(record.Until.Add(resolve.ClockSkew)) {
			return true
		}
	}
	return false
}
