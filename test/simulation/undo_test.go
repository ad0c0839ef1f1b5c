package simulation

import "pgregory.net/rapid"

// editAndUndo deploys other requirements, lets the operator react, and deploys the old ones again.
func editAndUndo(w *world, t *rapid.T) {
	name, shape := pickPoolName(t), pick(t, shapes...)
	meanwhile := pick(t, "nothing", "nothing", "suspension", "a corrupt catalogue")
	before := w.manifests[name]
	if before == nil || before.rendered() || !w.rested || !w.healthy() {
		w.tell("pool %s is not at rest, so nobody edits it", name)
		return
	}
	w.tell("pool %s is applied with %v, and after %s as it was", name, shape, meanwhile)
	w.userWrites(before.with(shape...))
	w.settle()
	switch meanwhile {
	case "suspension":
		w.editPolicies(func(spec *policySpec) { spec.Suspend = true })
	case "a corrupt catalogue":
		w.faults[catalogCorrupt] = 2
		w.publishCatalog()
	}
	w.settle()
	w.userWrites(w.manifests[name].with(before.users()...))
	w.settle()

	after := w.manifests[name]
	a := w.viewOf(w.leader).askOf(after).resumed()
	for _, m := range w.replaced(before, after) {
		if may, _ := w.replacement(a, after, m.instanceType); !may && !w.endedHolds[hold{name, m.instanceType}] {
			w.breaks(neverWorse, "the edit of %s was undone, and its running %s stays closed", name, m.instanceType)
		}
	}
}
