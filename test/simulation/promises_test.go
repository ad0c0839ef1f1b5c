package simulation

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

const (
	closedByDefault = "promise 1, closed by default"
	neverWorse      = "promise 2, never worse than before"
	usersOwn        = "promise 3, the user's requirements stay the user's"
	honest          = "promise 4, honest"
	failureIsInert  = "promise 5, failure changes nothing"
	quiet           = "promise 6, quiet"
	current         = "promise 7, current"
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
	switch {
	case byUser && w.has(admissionRule) && written.entry() == nil:
		// Allowance: a deploy matters more than the entry.
	case stored == nil:
		w.checkChange(v, incoming, incoming, written)
	case stored.entry() == nil || !stored.annotated():
		w.checkChange(v, stored, incoming, written)
	case !incoming.rendered():
		// Every deploy arrives without the entry, so the change is from the stored one.
		before := incoming.with(append(incoming.users(), *stored.entry())...)
		before.Metadata.Annotations = stored.Metadata.Annotations
		w.checkChange(v, stored, before, written)
	case len(w.watchFaults) == 0 && len(v.askOf(incoming).policies) > 0:
		// The user's list may take the place of ours, but not at the cost of nodes. Allowance: that takes working watches.
		w.checkReplaced(v.askOf(written).resumed(), stored, incoming.with(append(incoming.users(), stored.users()...)...), written)
	}
}

// checkChange requires a reason for each type that a write opens or closes, and for each node that it replaces.
func (w *world) checkChange(v view, stored, before, after *pool) {
	from, to, a := before.entry(), after.entry(), v.askOf(before)
	if reflect.DeepEqual(from, to) {
		return
	}
	if to == nil {
		// Whatever still runs when the entry comes back is held afresh.
		maps.DeleteFunc(w.endedHolds, func(h hold, _ bool) bool { return h.pool == after.name() })
	}
	// Promise 2 outranks a suspension, and a freeze.
	starved := from != nil && before.starves(func(name string) bool {
		return from.admits(name) && (v.knowsFit(before, name) || (from.Operator == "In" && !before.needsSpecs()))
	})
	if starved {
		a = a.resumed()
	}
	switch {
	case len(a.policies) == 0 && (to != nil || before.rendered()):
		w.breaks(usersOwn, "the entry of %s was changed, though no policy enforces it", after.name())
	case to == nil && (starved || (len(a.policies) == 0 && !v.policiesUnread)):
		return
	case !a.mayClose():
		w.breaks(failureIsInert, "the entry of %s went from %v to %v, though it is frozen or has no version", after.name(), from, to)
	case to == nil && w.podsStandAlone(a, after) && !before.rendered():
		w.reach(cameOff)
	}
	for _, name := range instanceTypes {
		switch was, is := before.canLaunch(name), after.canLaunch(name); {
		case was == is:
		case was && a.allows(name):
			w.breaks(neverWorse, "%s was closed in %s, and is allowed", name, after.name())
		case was:
		case !a.mayOpen() && !starved:
			w.breaks(failureIsInert, "%s was opened in %s while one of its policies is unresolved or suspended", name, after.name())
		case stored.entry().admits(name) || (to == nil && (w.blocked(a, before) || (w.podsStandAlone(a, after) && !before.rendered()))):
		case a.sparesRunning(name) && len(w.running(after, name)) > 0:
			w.reach(heldAgain)
		case !w.mayBeOpen(a, after, name):
			w.breaks(closedByDefault, "%s was opened in %s, and is not allowed", name, after.name())
		}
	}
	w.checkReplaced(a, stored, before, after)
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

// mayBeOpen reports whether the promises let an entry open a type.
func (w *world) mayBeOpen(a ask, p *pool, name string) bool {
	return a.allows(name) || w.trunkSpeaksFor(a, p, name) || w.mayReopen(a, p, name)
}

// blocked reports whether promise 2 excuses a pool from its entry: for all that the catalogue tells, the allowed types may not do.
func (w *world) blocked(a ask, p *pool) bool {
	return p.starves(func(name string) bool {
		return a.view.knowsFit(p, name) && a.allows(name) && (a.mayOpen() || p.entry().admits(name))
	})
}

// checkPoolAtRest judges a pool once a healthy operator has nothing left to do.
func (w *world) checkPoolAtRest(v view, p *pool) {
	w.checkNotStarved(p)
	a, entry := v.askOf(p), p.entry()
	if (len(a.policies) == 0 || (entry == nil && a.mayOpen())) && (p.annotated() || p.Metadata.Annotations[revisionAnnotation] != "") {
		w.breaks(usersOwn, "something of ours is left in %s", p.json())
	}
	if !a.mayClose() {
		return
	}
	w.checkEntryWanted(a, p)
	excused := w.blocked(a, p) || (w.podsStandAlone(a, p) && (!p.annotated() || !a.mayOpen()))
	if p.annotated() && !excused && (!p.list()[len(p.list())-1].marked() || entry.Values[0] != marker || !slices.IsSorted(entry.Values[1:])) {
		w.breaks(usersOwn, "the entry is not last and sorted in %s", p.json())
	}
	w.reachAtRest(a, p)
	w.checkCurrent(a, p)
	for _, name := range where(instanceTypes, p.userAdmits) {
		switch open := entry.admits(name); {
		case !open && a.allows(name) && a.mayOpen() && !p.rendered():
			w.breaks(neverWorse, "%s is allowed, but stays closed in %s", name, p.name())
		case !open && a.mayOpen() && !p.rendered() && a.sparesRunning(name) && len(w.running(p, name)) > 0:
			w.breaks(neverWorse, "%s stays closed in %s, so its nodes are replaced although no policy asks for that", name, p.name())
		case open && !excused && !w.mayBeOpen(a, p, name):
			w.checkHeld(a, p, name)
		}
	}
}

// checkCurrent holds a pool under the default types against the real controller, once that has announced itself.
//
// Allowance: only for a release that the catalogue has.
func (w *world) checkCurrent(a ask, p *pool) {
	follows := func(s reading) bool {
		return s.version.exact && s.version.text == w.controller.version && reflect.DeepEqual(s.Spec.InstanceTypes, policySpec{}.WithDefaults().InstanceTypes)
	}
	if w.misled || !a.mayOpen() || p.rendered() || !a.all(follows) || a.view.state.Notice.Version != w.controller.version {
		return
	}
	for _, name := range where(where(instanceTypes, p.userAdmits), w.controller.table().supports) {
		if !p.canLaunch(name) {
			w.breaks(current, "controller %s supports %s, which stays closed in %s", w.controller.version, name, p.name())
		} else if p.annotated() && !releases[0].supports(name) {
			w.reach(followedUpgrade)
		}
	}
}
