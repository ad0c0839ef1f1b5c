package simulation

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

const (
	corruptState = `{"formatVersion": 1, "notice": {`
	newerState   = `{"formatVersion": 2}`
)

// checkSave judges a state as it is saved. The other promises are judged by the saved state, so this
// is what ties them to what really happened.
func (w *world) checkSave(storedText, text string) {
	state, err := resolve.ParseState([]byte(text))
	switch {
	case err != nil:
		w.breaks(failureIsInert, "the saved state cannot be read: %v", err)
	case storedText == text:
		w.breaks(quiet, "the state was saved unchanged")
	case storedText == newerState:
		w.breaks(failureIsInert, "a newer version's state was overwritten")
	}
	before := w.goodStates[w.lastState]
	if before == nil || w.leader.lastState != w.lastState {
		w.sawAmnesia()
	} else if before.Notice.Version != "" && before.Notice.Version != state.Notice.Version {
		w.evidenceSince = state.Notice.FirstSeen
	}
	w.checkEvidence(&state)
	w.checkEndedHolds(w.goodStates[w.leader.lastState], &state)
	w.checkPodsOnly(w.goodStates[w.leader.lastState], &state)
	w.goodStates[text], w.lastState = &state, text
}

func (w *world) checkEvidence(state *resolve.State) {
	for _, name := range slices.Sorted(maps.Keys(state.Proven)) {
		if at, ever := w.trunked[name]; !ever || at.Before(w.evidenceSince) {
			w.breaks(closedByDefault, "%s counts as proven, but no node of it has got a trunk from this controller", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state.Rejected)) {
		if at, ever := w.refused[name]; !ever || at.Before(w.evidenceSince) {
			w.breaks(neverWorse, "%s counts as rejected, but this controller has rejected no node of it", name)
		}
	}
}

// checkEndedHolds requires a reason for each hold that the state newly lists as ended.
//
// Allowance: holds end by the cache, so a lagging leader may end one for a NodeClaim that was stuck a
// moment ago.
func (w *world) checkEndedHolds(before, state *resolve.State) {
	if w.lagging() {
		return
	}
	for _, pool := range poolNames {
		for _, name := range state.EndedHolds[pool] {
			p := w.manifests[pool]
			if before != nil && slices.Contains(before.EndedHolds[pool], name) {
				continue
			}
			if p == nil || !w.holdHasEnded(w.viewOf(w.leader).council(p).unsuspended(), pool, name) {
				w.breaks(neverWorse, "the hold on %s in %s was ended for no reason", name, pool)
			}
		}
	}
}

func (w *world) lagging() bool {
	for f := range w.watchFaults {
		if !f.standby && !f.fails {
			return true
		}
	}
	return false
}

// checkNoticeAtRest holds the saved notice against those that were sent.
func (w *world) checkNoticeAtRest(v view) {
	saved := v.state.Notice.Version
	stands := func(n *notice) bool { return n.version == saved && !n.at.Before(w.heard) }
	if !slices.ContainsFunc(w.notices, stands) && (saved != "" || !w.heard.IsZero()) {
		w.breaks(honest, "the saved notice %q is not the newest believable one", saved)
	}
	on := ladder[w.rung].platform
	unpinned := v.judge(&policy{Spec: policySpec{}.WithDefaults()})
	if w.told == on && !w.eksFailed && v.state.Platform != on {
		w.breaks(honest, "EKS says %s, and the saved platform is %s", on, v.state.Platform)
	}
	if unpinned.version.source != v1alpha1.SourceNodeEvent {
		return
	}
	seenHere := func(n *notice) bool {
		return n.version == saved && slices.ContainsFunc(n.platforms, func(p catalog.Platform) bool { return comparePlatforms(p, on) == 0 })
	}
	if w.told == on && !w.eksFailed && !slices.ContainsFunc(w.notices, seenHere) {
		w.breaks(honest, "the notice %s passes for current on %s, but was seen on another platform", saved, on)
	}

	// Allowance: until the controller has announced itself, nothing can know that it has changed.
	if w.misled || saved != w.controller.version {
		return
	}
	for _, name := range instanceTypes {
		if unpinned.verdict(name).permitted && !w.controller.table().supports(name) {
			w.breaks(closedByDefault, "%s is allowed, and the real controller %s does not support it", name, saved)
		}
	}
}

// checkStatus judges a policy's status against the world.
//
// Allowance: a status is only as new as the watches, and its last write. It is judged when none of the
// leader's watches lags and status can be written, whatever else is failing.
func (w *world) checkStatus(v view, p *policy) {
	j, status := v.judge(p), p.Status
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
	if want := j.version; told.text != want.text || told.source != want.source || told.exact != want.exact {
		w.breaks(honest, "%s reports %s from %s (exact: %t), and should report %s from %s (exact: %t)",
			p.Name, told.text, told.source, told.exact, want.text, want.source, want.exact)
	}
	for _, node := range status.OffendingNodes {
		if m := w.machine(node.Name); m != nil && m.hasPodENI {
			w.breaks(honest, "%s calls %s offending, which has a trunk", p.Name, m.name)
		}
	}
	w.checkPodStatus(v, j)
	if j.waits() && j.Spec.InstanceTypes.Base != v1alpha1.BaseNone {
		if w.reach(waited); meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionVersionResolved) {
			w.breaks(honest, "%s does not say that it waits for a version", p.Name)
		}
	}
	if !ready {
		return
	}
	w.checkClosedTypesAreTold(v, p)
	for _, name := range poolNames {
		pool := w.manifests[name]
		if pool == nil || !selects(p, pool) {
			continue
		}
		for _, instanceType := range instanceTypes {
			switch verdict := j.verdict(instanceType); {
			case !pool.canLaunch(instanceType) || (verdict.permitted && (!verdict.included || !verdict.unsupported)):
			case w.safeForPods(v, j, pool, instanceType):
				w.reach(readyForPods)
			default:
				w.breaks(honest, "%s is Ready while %s can launch %s", p.Name, name, instanceType)
			}
		}
		for _, m := range w.machines {
			if m.pool == name && w.stuckFor(j, m, w.rejectionStands(m)) {
				w.breaks(honest, "%s is Ready while %s is stuck", p.Name, m.name)
			}
		}
	}
}

// checkClosedTypesAreTold requires a word about each pool whose entry, being unable to widen, closes an allowed type.
func (w *world) checkClosedTypesAreTold(v view, p *policy) {
	for _, reported := range p.Status.NodePools {
		pool := w.manifests[reported.Name]
		c := v.council(pool).unsuspended()
		if reported.Message != "" || pool.rendered() || !slices.ContainsFunc(c.all, func(j judge) bool { return j.Name == p.Name }) {
			continue
		}
		for _, name := range instanceTypes {
			if pool.userAdmits(name) && !pool.canLaunch(name) && c.permits(name) && v.catalogued(name) {
				w.breaks(honest, "%s is allowed and closed in %s, and %s says nothing", name, reported.Name, p.Name)
			}
		}
	}
}
