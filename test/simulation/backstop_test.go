package simulation

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// Karpenter finds nothing to launch in a pool, and for a while the operator may open the types that lack only support.

const (
	// firstPause doubles with each further shortage in a pool.
	firstPause = 10 * time.Minute
	// Allowance: an operator that was held up, or has lost its state, may start a pause for an event that is this old.
	eventLifetime = 6 * time.Minute
)

// shortage is what Karpenter has said of one pool.
type shortage struct {
	count int
	// last is when it last said so, and helps says that it has repeated itself since an ordinary pod waited.
	last  time.Time
	helps bool
	// endsBy is when the last pause must be over. It is zero once an operator at rest has seen that time pass.
	endsBy time.Time
}

// runShort is a shortage of capacity. Karpenter may then launch what reopens, and the pause may run out.
func runShort(w *world, t *rapid.T) {
	// Only these settings tell a type that reopens, or a node that is spared, from the rest.
	if setting := pick(t, "", "", "replace nodes Always", "exclude r8a.*"); setting != "" {
		w.tell("policy a is to %s", setting)
		w.editPolicy("a", func(spec *policySpec) {
			if setting == "exclude r8a.*" {
				spec.InstanceTypes.Exclude = patterns{"r8a.*"}
			} else {
				spec.ReplaceNodes = v1alpha1.ReplaceAlways
			}
		})
		w.rested = w.settle() && w.healthy()
	}
	p, instanceType := w.manifests[pickPoolName(t)], pick(t, "r8a.large", "m9g.large", "m5.huge", "c3.large")
	launches, forPodENI, waits := pick(t, false, true, true, true), pick(t, false, false, false, true), pick(t, false, true)
	if p == nil {
		w.tell("there is no pool to run short")
		return
	}
	ordinary, times := pick(t, true, true, true, false), pick(t, 2, 2, 2, 1)
	w.tell("Karpenter finds nothing to launch in %s, %d times (an ordinary pod waits: %t)", p.name(), times, ordinary)
	w.createPod(workload{kind: deployment, wantsPodENI: !ordinary, demand: anyNode})
	waiting, wasQuiet := w.pods[len(w.pods)-1], !w.short(p.name())
	defer func() { w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == waiting }) }()
	settled, known := w.rested, w.knowledge()
	for i := range times {
		w.wait(time.Duration(i) * 40 * time.Second)
		w.reportShortage(p)
		w.settle()
		w.wait(20 * time.Second)
		settled = w.settle() && settled && w.healthy()
	}
	switch active := w.viewOf(w.leader).state.Backstops[p.name()].Active; {
	case !settled || w.knowledge() != known:
		// Allowance: what Karpenter said of an earlier entry does not count.
	case ordinary && times > 1:
		w.checkReopened(p, w.manifests[p.name()])
	case wasQuiet && active && (times == 1 || !w.ordinaryPodWaits()):
		w.breaks(closedByDefault, "the backstop acts in %s, though that would help no pod", p.name())
	case wasQuiet && p.annotated():
		w.reach(stayedClosed)
	}
	if launches {
		record := w.viewOf(w.leader).state.Backstops[p.name()]
		for _, m := range w.start(machine{pool: p.name(), instanceType: instanceType, wantsPodENI: forPodENI}, 1, false, onTime) {
			if record.Active && m.healthy() && !w.lagging() {
				m.invited = heldAfterBackstop
			}
		}
		w.settle()
	}
	if waits {
		d := w.shortages[p.name()].endsBy.Sub(w.now()) + time.Second
		w.tell("%s pass", d)
		w.wait(d)
	}
}

func (w *world) reportShortage(p *pool) {
	e := fixture.NothingToLaunch(&metav1.ObjectMeta{Name: p.name(), UID: p.Metadata.UID}, w.stamp())
	w.poolEvents.put(p.name(), *kube.DecodePoolEvent(e), w.revision.next())
	// A backstop reopens a type on purpose, so its nodes may be held anew.
	maps.DeleteFunc(w.endedHolds, func(h hold, _ bool) bool { return h.pool == p.name() })
	before := w.shortages[p.name()]
	w.ordinaryWaited = w.ordinaryWaited || w.ordinaryPodWaits()
	w.shortages[p.name()] = shortage{
		count: before.count + 1, last: w.now(), helps: before.helps || (w.short(p.name()) && w.ordinaryWaited),
		endsBy: w.now().Add(eventLifetime + firstPause<<min(before.count, 7)),
	}
}

func (w *world) short(pool string) bool { return !w.shortages[pool].endsBy.IsZero() }

func (w *world) mayReopen(a ask, p *pool, name string) bool {
	return w.shortages[p.name()].helps && name != neverTrunks && a.lacksOnlySupport(name)
}

func (w *world) ordinaryPodWaits() bool {
	return slices.ContainsFunc(w.pods, func(p *pod) bool { return !p.wantsPodENI && p.pending() })
}

// checkReopened requires that an operator which is free to act does not leave Karpenter with nothing.
func (w *world) checkReopened(before, after *pool) {
	a := w.viewOf(w.leader).askOf(after)
	// One type that is known to fit shows that reopening would help.
	helps := slices.ContainsFunc(where(instanceTypes, before.userAdmits), func(name string) bool {
		return !before.canLaunch(name) && w.mayReopen(a, after, name) && a.view.knowsFit(after, name)
	})
	if !a.mayOpen() || !before.annotated() || !helps {
		return
	}
	for _, name := range where(instanceTypes, after.userAdmits) {
		switch open := after.canLaunch(name); {
		case !open && w.mayReopen(a, after, name) && a.view.catalogued(name):
			w.breaks(neverWorse, "Karpenter has nothing to launch in %s, and %s stays closed for lack of support", after.name(), name)
		case open && !before.canLaunch(name):
			w.reach(reopened)
		case !open && a.objects(name, func(v verdict) bool { return v.excluded }):
			w.reach(stayedExcluded)
		}
	}
}

// sawShortageAtRest ends a pool's excuse once its time is up.
func (w *world) sawShortageAtRest(p *pool) {
	if s := w.shortages[p.name()]; w.short(p.name()) && w.now().After(s.endsBy) {
		w.shortages[p.name()] = shortage{count: s.count}
		if p.annotated() {
			w.reach(backstopEnded)
		}
	}
}
