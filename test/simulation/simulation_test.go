package simulation

import (
	"flag"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain makes a plain run short and repeatable. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.steps": "20", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	// The live heap is so small that the default would collect several times in each history.
	debug.SetGCPercent(400)
	os.Exit(m.Run())
}

func TestPromises(t *testing.T) {
	server := newPoolServer()
	var steps, writes int
	reached := map[situation]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(server, pick(t, false, true, true, true, false, true, false, true), pick(t, false, false, false, true), pick(t, 2, 1, 1, 2, 3, 0, 4, 5))
		w.tell("EKS is on %s (AWS fails: %t), the webhook is on: %t, and pool web admits everything", ladder[w.rung].platform, w.awsDown, w.webhookEnabled)
		w.storePool(newPool("web", awsNodeClass).with())
		w.rested = w.settle()

		t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) { w.step(t, pick(t, weightedActions...)) }})
		if !w.healthy() {
			w.step(t, action{kind: failure, do: func(w *world, _ *rapid.T) {
				w.tell("every fault ends")
				w.ageFaults(math.MaxInt32)
			}})
		}
		steps, writes = steps+len(w.history)-1, writes+w.writes
		for s := range w.reached {
			reached[s]++
		}
	})
	if t.Failed() {
		return
	}
	t.Logf("%d steps led to %d writes", steps, writes)
	for _, s := range situations {
		if t.Logf("in %d histories %s", reached[s], s); reached[s] == 0 {
			t.Error("so the checks on that went untested")
		}
	}
}

// step lets one thing happen and the operator react. Its writes are judged as it makes them, and the
// rest when it has finished.
func (w *world) step(t *rapid.T, a action) {
	w.order, w.standbyAdmits = pick(t, orders...), pick(t, false, true)
	w.history = append(w.history, nil)
	w.wait(2100 * time.Millisecond)
	writes, acted := w.writes, w.acted
	mustBeQuiet := a.kind == nonEvent && w.rested && !w.reportsTrouble() && !w.aboutToForget()
	w.answersChanged = false
	if a.kind == realChange || w.lagging() {
		clear(w.endedHolds)
	}
	if a.kind == realChange || a.kind == revert || w.has(admissionRule) {
		w.calm = nil
	}

	w.ageFaults(1)
	a.do(w, t)
	settled := w.settle()

	w.checkCalm()
	if mustBeQuiet && w.calm != nil && !w.answersChanged && w.acted == acted && w.writes != writes {
		w.breaks(quiet, "nothing changed, and the operator made %d writes", w.writes-writes)
	}
	if w.rested = settled && w.healthy(); settled {
		w.checkSettled()
	}
	if w.broken != "" {
		t.Fatal(w.report())
	}
}

func (w *world) checkSettled() {
	v := w.viewOf(w.leader)
	for _, name := range poolNames {
		if p := w.manifests[name]; p != nil && w.healthy() {
			w.checkPoolAtRest(v, p)
		}
	}
	if !w.lagging() && !w.has(statusWritesFail) && !v.policiesUnread {
		for i := range v.policies {
			w.checkStatus(v, &v.policies[i])
		}
	}
	if !w.healthy() || v.unreadable {
		return
	}
	w.sawRest()
	w.checkNoticeAtRest(v)
	w.checkTaintsAtRest(v)
	timeMatters := w.aboutToGetStuck() || slices.ContainsFunc(poolNames, w.short)
	if !timeMatters && !w.platformToRelearn(v) && (!w.podsMatter(v) || w.listed.same(w.podsNow())) {
		w.calm = w.entries()
	}
}
