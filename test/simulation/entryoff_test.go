package simulation

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Under protect Pods, a pool does without its entry once no pod that could use it can reach a risky type.

// freshList is how old a list of the pods may be when an entry comes off.
const freshList = 15 * time.Second

func (w *world) podsStandAlone(a ask, p *pool) bool { return a.onlyPods() && w.podsWereSafe[p.name()] }

// sawPods notes whether a pool's pods are safe as the operator saves a state.
//
// Allowance: a pod that slips through before the pool is written does not take that back, and nor does a change of
// protect that is undone before the operator has come to rest. A leader whose watch lags is taken at its word.
func (w *world) sawPods(a ask, p *pool, saved *resolve.State) {
	name, list := p.name(), w.listed
	off := saved.PodsOnly[name].Active
	fresh := !list.failed && list.webhookUp && (w.now().Sub(list.at) <= freshList || list.same(w.podsNow()))
	if off && (w.lagging() || (a.onlyPods() && a.mayOpen() && fresh && len(w.unprotected(a.view, p, true)) == 0)) {
		w.podsWereSafe[name] = true
	}
	if a.view.state.PodsOnly[name].Active && !off && a.onlyPods() && !w.lagging() {
		w.breaks(neverWorse, "the entry of %s is to come back, though protect has not changed", name)
	}
}

// checkEntryWanted judges a pool at rest.
func (w *world) checkEntryWanted(a ask, p *pool) {
	if !a.onlyPods() || !a.mayOpen() {
		return
	}
	r, list := a.view.risky(), w.listed
	switch exposed := len(w.unprotected(a.view, p, true)) > 0; {
	case p.annotated() && list.webhookUp && list.probed && !list.failed && !slices.ContainsFunc(list.pods, r.mayCount):
		w.breaks(usersOwn, "every pod is protected, and the entry of %s stays", p.name())
	case exposed && p.annotated():
		w.reach(keptEntry)
	case exposed && w.podsStandAlone(a, p):
		w.reach(stayedOff)
	}
}
