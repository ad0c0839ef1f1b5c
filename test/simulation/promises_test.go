package simulation

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

const (
	closedByDefault = "promise 1, closed by default"
	neverWorse      = "promise 2, never worse than before"
	usersOwn        = "promise 3, the user's requirements stay the user's"
	honest          = "promise 4, honest"
	failureIsInert  = "promise 5, failure changes nothing"
	quiet           = "promise 6, quiet"
)

// checkWrite judges what the operator or its webhook made of a pool. stored is nil for a new pool, and
// incoming is the user's version of it, or the stored one when the operator writes.
func (w *world) checkWrite(v view, stored, incoming, written *pool) {
	w.checkUsersPart(incoming, written)
	// Asking a webhook that is down changes only an annotation, and the direct patch follows.
	byUser := incoming != stored
	if byUser || !reflect.DeepEqual(stored.entry(), written.entry()) {
		w.checkNotStarved(written)
	}

	stored, incoming = w.annotatedAgain(stored), w.annotatedAgain(incoming)
	if byUser && w.has(admissionRule) && written.entry() == nil {
		return // Allowance: a deploy matters more than the entry.
	}

	// Every deploy arrives without the entry, so what stays as it is, is the stored one.
	prior := incoming
	switch {
	case stored == nil:
		stored = incoming
	case stored.annotated() && incoming.rendered() && len(w.watchFaults) > 0:
		return // Allowance: a replica whose watch lags or fails may judge either way whether the user's list replaces nodes.
	case stored.entry() != nil && stored.annotated() && (!incoming.rendered() || w.replacesNodes(v, stored, incoming)):
		prior = incoming.with(append(incoming.users(), *stored.entry())...)
		prior.Metadata.Annotations = stored.Metadata.Annotations
	}
	before, after := prior.entry(), written.entry()
	if reflect.DeepEqual(before, after) {
		return
	}
	name, c := written.Metadata.Name, v.council(prior)
	if after == nil {
		// Whatever still runs when the entry comes back is held afresh.
		maps.DeleteFunc(w.endedHolds, func(h hold, _ bool) bool { return h.pool == name })
	}
	starved := before != nil && v.mightStarve(prior, before.admits, before.Operator == "In")
	if starved {
		c = c.unsuspended()
	}
	switch {
	case len(c.all) == 0 && (after != nil || prior.rendered()):
		w.breaks(usersOwn, "the entry of %s was changed, though no policy enforces it", name)
	case after == nil && (starved || (len(c.all) == 0 && !v.policiesUnread)):
	case !c.acts():
		w.breaks(failureIsInert, "the entry of %s went from %v to %v, though it is frozen or has no version to go by", name, before, after)
	case c.entryOff(name) && (after != nil || prior.rendered() || !c.mayWiden()):
		w.breaks(neverWorse, "the entry of %s went from %v to %v, though under Pods it can only come off, if it is ours", name, before, after)
	case c.entryOff(name):
		w.reach(cameOff)
	default:
		w.checkOpened(c, stored, prior, written, starved)
		w.checkClosed(c, stored, prior, written)
	}
}

// replacesNodes reports whether a rendered entry lacks a running type that the stored pool can launch.
// The operator then keeps its own entry.
func (w *world) replacesNodes(v view, stored, rendered *pool) bool {
	// Names only suggest an architecture, so that requirement never counts against a running node.
	stored = stored.with(slices.DeleteFunc(slices.Clone(stored.list()), func(r requirement) bool { return r.Key == keyArch })...)
	return len(v.council(rendered).all) > 0 && slices.ContainsFunc(instanceTypes, func(name string) bool {
		return stored.canLaunch(name) && !rendered.entry().admits(name) && w.runs(stored.Metadata.Name, name)
	})
}

func (w *world) checkUsersPart(incoming, written *pool) {
	strip := func(p *pool) *pool {
		p = p.with(p.users()...)
		maps.DeleteFunc(p.Metadata.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "trunkcompat.io/") })
		if len(p.Metadata.Annotations) == 0 {
			p.Metadata.Annotations = nil
		}
		return p
	}
	if !reflect.DeepEqual(strip(incoming), strip(written)) {
		w.breaks(usersOwn, "%s became %s", incoming.json(), written.json())
	}
	if len(written.list()) > len(written.users())+1 {
		w.breaks(usersOwn, "there is more than one entry in %s", written.json())
	}
}

func (w *world) checkNotStarved(p *pool) {
	if p.annotated() && p.starves(p.entry().admits) && !p.starves(func(string) bool { return true }) {
		w.breaks(neverWorse, "the entry starves %s", p.json())
	}
}

func (w *world) checkOpened(c council, stored, prior, written *pool, starved bool) {
	if written.entry() == nil && c.mayWiden() && w.entryMightStarve(c, stored, prior) {
		return
	}
	for _, name := range instanceTypes {
		switch {
		case prior.canLaunch(name) || !written.canLaunch(name):
		case !c.mayWiden() && !starved:
			w.breaks(failureIsInert, "%s was opened in %s while one of its policies is unresolved or suspended", name, prior.Metadata.Name)
		case w.keptByTrunk(c, prior.Metadata.Name, name):
		case stored.entry().admits(name) && w.runs(prior.Metadata.Name, name):
			// The stored entry held it. A hold takes no account of architecture, which names only suggest.
		case !c.permits(name) && !stored.keepsOpen(name):
			w.breaks(closedByDefault, "%s was opened in %s, and is not allowed", name, prior.Metadata.Name)
		}
	}
}

func (w *world) checkClosed(c council, stored, prior, written *pool) {
	pool := prior.Metadata.Name
	for _, name := range instanceTypes {
		switch {
		case !prior.canLaunch(name) || written.canLaunch(name):
		case c.permits(name):
			w.breaks(neverWorse, "%s was closed in %s, and is allowed", name, pool)
		case w.keptByTrunk(c, pool, name) && len(w.watchFaults) == 0: // Allowance: a trunk is seen only through the watch on Nodes.
			w.breaks(neverWorse, "%s was closed in %s for lack of support, and one of its nodes has a trunk", name, pool)
		case !stored.keepsOpen(name) || !w.runs(pool, name):
		case w.holdHasEnded(c, pool, name):
			w.endedHolds[hold{pool, name}] = true
			w.reach(endedHold)
		default:
			w.breaks(neverWorse, "%s was closed in %s, so Karpenter will replace running nodes that no policy asked it to", name, pool)
		}
	}
}

func (w *world) runs(pool, instanceType string) bool {
	return slices.ContainsFunc(w.machines, func(m *machine) bool { return m.pool == pool && m.instanceType == instanceType && m.holds() })
}

// keptByTrunk reports whether a type lacks only support, and runs in the pool on a node that has a trunk.
func (w *world) keptByTrunk(c council, pool, instanceType string) bool {
	return !c.objects(instanceType, func(v verdict) bool { return !v.lacksSupport }) && slices.ContainsFunc(w.machines, func(m *machine) bool {
		return m.pool == pool && m.instanceType == instanceType && m.holds() && m.hasPodENI
	})
}

// holdHasEnded believes the state's list of ended holds, since checkSave has judged each as it was added.
func (w *world) holdHasEnded(c council, pool, instanceType string) bool {
	return (slices.Contains(c.view.state.EndedHolds[pool], instanceType) && c.replaceNodes != v1alpha1.ReplaceNever) ||
		c.endsHold(instanceType, w.forOtherPods(c, pool, instanceType), slices.ContainsFunc(w.machines, func(m *machine) bool {
			return m.pool == pool && m.instanceType == instanceType && w.stuckForAll(c, m)
		}))
}

func (w *world) held(c council, stored *pool, instanceType string) bool {
	name := stored.Metadata.Name
	return w.keptByTrunk(c, name, instanceType) ||
		(stored.keepsOpen(instanceType) && w.runs(name, instanceType) && !w.holdHasEnded(c, name, instanceType))
}

// entryMightStarve reports whether promise 2 can excuse a pool from having the entry that its policies want.
func (w *world) entryMightStarve(c council, stored, p *pool) bool {
	return c.view.mightStarve(p, func(name string) bool {
		return (c.permits(name) || w.held(c, stored, name)) && (c.mayWiden() || p.entry().admits(name))
	}, c.allowlist()) || !slices.ContainsFunc(instanceTypes, func(name string) bool {
		// Nor is a pool tied to nothing but held types.
		return p.userAdmits(name) && c.permits(name) && (c.mayWiden() || p.entry().admits(name)) && (c.allowlist() || c.view.catalogued(name))
	})
}

// checkPoolAtRest judges a pool once a healthy operator has nothing left to do.
func (w *world) checkPoolAtRest(v view, p *pool) {
	w.checkNotStarved(p)
	name, c, entry := p.Metadata.Name, v.council(p), p.entry()
	if (len(c.all) == 0 || (entry == nil && c.acts() && c.mayWiden())) && (p.annotated() || p.Metadata.Annotations[revisionAnnotation] != "") {
		w.breaks(usersOwn, "something of ours is left in %s", p.json())
	}
	if w.checkPodsOnlyAtRest(c, p); !c.acts() || c.entryOff(name) {
		return
	}
	blocked := w.entryMightStarve(c, p, p)
	if p.annotated() && !blocked && (!p.list()[len(p.list())-1].marked() || entry.Values[0] != marker || !slices.IsSorted(entry.Values[1:])) {
		w.breaks(usersOwn, "the entry is not last and sorted in %s", p.json())
	}
	for _, instanceType := range instanceTypes {
		switch launchable := p.canLaunch(instanceType); {
		case c.permits(instanceType):
			if !launchable && p.userAdmits(instanceType) && c.mayWiden() && !p.rendered() {
				w.breaks(neverWorse, "%s is allowed, but stays closed in %s", instanceType, name)
			}
		case !launchable || blocked || w.keptByTrunk(c, name, instanceType):
		case !w.held(c, p, instanceType):
			w.breaks(closedByDefault, "%s can launch %s, which is neither allowed nor held", name, instanceType)
		case w.endedHolds[hold{name, instanceType}] && c.replaceNodes == v1alpha1.ReplaceNever:
			delete(w.endedHolds, hold{name, instanceType})
		case w.endedHolds[hold{name, instanceType}]:
			w.breaks(closedByDefault, "a revert has revived the hold on %s in %s", instanceType, name)
		}
	}
}

// calm is the pools at a moment when the operator knew all that it could, and time alone would change nothing.
type calm map[string]*requirement

func (w *world) entries() calm {
	entries := calm{}
	for name, p := range w.manifests {
		entries[name] = p.entry()
	}
	return entries
}

func (w *world) aboutToGetStuck() bool {
	return slices.ContainsFunc(w.machines, func(m *machine) bool {
		return m.stuck(0, w.now().Add(time.Second)) && !m.stuck(longestStuckAfter, w.now())
	})
}

// checkCalm holds for as long as nothing but failures has happened since the calm.
func (w *world) checkCalm() {
	for _, name := range poolNames {
		if before, p := w.calm[name], w.manifests[name]; w.calm != nil && p != nil && !reflect.DeepEqual(before, p.entry()) {
			w.breaks(failureIsInert, "failures alone changed the entry of %s from %v to %v", name, before, p.entry())
		}
	}
}

// reportsTrouble reports whether a status tells of something that time, or a new leader, may take back.
func (w *world) reportsTrouble() bool {
	for _, p := range w.policies.rows {
		for _, pool := range p.Status.NodePools {
			if strings.Contains(pool.Message, "keeps reverting") {
				return true
			}
		}
	}
	return false
}
