package simulation

import (
	"cmp"
	"fmt"
	"reflect"

	"pgregory.net/rapid"
)

// loseAnnotations is a script that writes a pool back with our entry and without our annotations.
//
// Allowance: the entry is recognised by the saved state, so this waits for an operator that is at rest.
func loseAnnotations(w *world, t *rapid.T) {
	name, edits, restarts := pickPoolName(t), pick(t, false, true), pick(t, false, true)
	shape := pick(t, shapes...)
	stored := w.manifests[name]
	if stored == nil || stored.entry() == nil || !stored.annotated() || !w.rested || !w.healthy() || w.viewOf(w.leader).unreadable {
		w.tell("pool %s has no annotations to lose", name)
		return
	}
	p := stored.with(stored.list()...)
	if edits {
		p = stored.with(append([]requirement{*stored.entry()}, shape...)...)
	}
	p.Metadata.Annotations = map[string]string{"owner": "someone"}
	w.tell("pool %s is written as %v, without its annotations", name, p.list())
	w.lastAnnotated = stored
	defer func() { w.lastAnnotated = nil }()
	w.userWrites(p)
	if restarts {
		replaceLeader(w, t)
	}
	if w.settle(); w.manifests[name].rendered() {
		w.breaks(usersOwn, "our own entry in %s passes for a rendered one", name)
	}
}

// annotatedAgain puts back the annotation that loseAnnotations has taken, so that the entry is judged as ours.
func (w *world) annotatedAgain(p *pool) *pool {
	last := w.lastAnnotated
	if p == nil || last == nil || p.Metadata.Name != last.Metadata.Name || !p.rendered() || !reflect.DeepEqual(p.entry(), last.entry()) {
		return p
	}
	p = p.with(p.list()...)
	p.Metadata.Annotations[policiesAnnotation] = last.Metadata.Annotations[policiesAnnotation]
	return p
}

func entryKey(p *pool) string { return fmt.Sprint(p.Metadata.Name, p.entry()) }

// healExportedPool is a tool that keeps putting back an entry whose policy does not exist.
func healExportedPool(w *world, _ *rapid.T) {
	const name, heals = autoModePool, 20 // no policy selects this pool
	if !w.rested || !w.healthy() {
		w.tell("no tool heals a pool")
		return
	}
	w.tell("an exported pool %s is applied %d times", name, heals)
	removals := 0
	for range heals {
		p := cmp.Or(w.manifests[name], newPool(name, "eks.amazonaws.com")).with(in(keyType, marker, "m5.large"))
		p.Metadata.Annotations = map[string]string{policiesAnnotation: "gone"}
		w.storePool(p)
		w.deliver()
		if w.round(map[turn]int{}); w.manifests[name].entry() == nil {
			removals++
		}
	}
	if removals > heals/2 {
		w.breaks(quiet, "the operator removed the entry of %s %d times without a pause", name, removals)
	}
}
