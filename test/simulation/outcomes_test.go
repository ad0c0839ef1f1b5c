package simulation

import "slices"

// The outcomes that the promises are about. They follow from the world alone: no policy, state or catalogue has a part in them.

// userAdmits reports whether a type passes the user's own requirements.
func (p *pool) userAdmits(name string) bool {
	return !slices.ContainsFunc(p.list(), func(r requirement) bool { return !r.marked() && !r.admits(name) })
}

// canLaunch reports whether a type passes all of a pool's requirements.
func (p *pool) canLaunch(name string) bool { return p.entry().admits(name) && p.userAdmits(name) }

// launchable lists the types that pass all of a pool's requirements.
func (p *pool) launchable() []string { return where(instanceTypes, p.canLaunch) }

// starves reports whether a pool that is held to some types has nothing to launch, or breaks its minValues.
func (p *pool) starves(heldTo func(string) bool) bool {
	left := where(instanceTypes, func(name string) bool { return p.userAdmits(name) && heldTo(name) })
	return len(left) == 0 || slices.ContainsFunc(p.list(), func(r requirement) bool {
		values := map[string]bool{}
		for _, name := range left {
			value, _ := label(r.Key, name)
			values[value] = true
		}
		return len(values) < r.MinValues
	})
}

// running lists the healthy machines of one type in a pool.
func (w *world) running(p *pool, instanceType string) []*machine {
	return where(w.machines, func(m *machine) bool { return m.pool == p.name() && m.instanceType == instanceType && m.healthy() })
}

// replaced lists the healthy machines that fit one version of a pool and not the next, so that Karpenter replaces them.
func (w *world) replaced(before, after *pool) []*machine {
	return where(w.machines, func(m *machine) bool {
		return m.pool == after.name() && m.healthy() && before.canLaunch(m.instanceType) && !after.canLaunch(m.instanceType)
	})
}

// launchesFor lists the types that a pool can launch for a pod-eni pod. Karpenter knows which type never has a trunk.
func (p *pool) launchesFor(admits places) []string {
	return where(p.launchable(), func(name string) bool { return name != neverTrunks && admits[place{p.name(), name}] })
}

// strandsOn lists the types that a pool can launch for a pod-eni pod, and to which the real controller gives no trunk.
func (w *world) strandsOn(p *pool, admits places) []string {
	table := w.controller.table()
	return where(p.launchesFor(admits), func(name string) bool { return table.branches[name] == 0 })
}

// strandable lists the pods that a pool can strand.
func (w *world) strandable(p *pool) []*pod {
	return where(w.pods, func(candidate *pod) bool { return candidate.needsTrunk() && len(w.strandsOn(p, candidate.admits)) > 0 })
}

// hasHome reports whether some pool can launch a node for a pod-eni pod, from the types that count in that pool.
func (w *world) hasHome(admits places, counts func(*pool, string) bool) bool {
	for _, p := range w.manifests {
		if types := p.launchesFor(admits); !p.starves(func(name string) bool { return slices.Contains(types, name) && counts(p, name) }) {
			return true
		}
	}
	return false
}
