package simulation

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// turn is one reconciler's chance to run.
type turn int

const (
	platformTurn turn = iota
	stateTurn
	poolsTurn
	stuckTurn
	probeTurn
	podsTurn
	earlyStatusTurn
	statusTurn
)

// orders are some of the ways in which the reconcilers' goroutines can be scheduled. Status comes
// last, because the others can wake it without writing anything.
var orders = [][]turn{
	{platformTurn, stateTurn, poolsTurn, stuckTurn, probeTurn, podsTurn, statusTurn},
	{podsTurn, poolsTurn, stuckTurn, stateTurn, platformTurn, probeTurn, statusTurn},
	{stateTurn, earlyStatusTurn, stuckTurn, podsTurn, poolsTurn, platformTurn, probeTurn, statusTurn},
}

// settle runs the leader until it has nothing left to do, and reports whether it got there.
func (w *world) settle() bool {
	const roundsWithFaults, roundsWithout = 9, 40
	w.deliver()
	if w.has(leaderBusy) {
		return false
	}
	ranAt := map[turn]int{}
	for round := range roundsWithout {
		before := w.progress
		switch wait := w.round(ranAt); {
		case !w.healthy() && round >= roundsWithFaults:
			return false
		case w.progress != before:
		case wait == 0:
			w.sawSettled()
			return true
		case !w.healthy() && wait >= time.Second:
			return false
		default:
			w.wait(wait)
			clear(ranAt)
		}
	}
	w.breaks(quiet, "the operator is still busy after %d rounds", roundsWithout)
	return false
}

// round gives each reconciler a turn, whether or not a watch would have woken it, and returns how soon
// one that has work left wants its next. The costly ones sit out until there has been progress.
func (w *world) round(ranAt map[turn]int) (wait time.Duration) {
	run := func(r reconcile.Reconciler, name string, patience time.Duration) {
		var request reconcile.Request
		request.Name = name
		before, writes := w.revision, w.writes+w.asked
		result, err := r.Reconcile(silent, request)
		if w.revision != before {
			w.deliver()
		}
		if (writes != w.writes+w.asked && r != w.leader.Status) || (err != nil && w.healthy()) {
			w.progress++
		}
		if after := result.RequeueAfter; after > 0 && after <= patience && (wait == 0 || after < wait) {
			wait = after
		}
	}
	for _, t := range w.order {
		at, ran := ranAt[t]
		if ran && (t == earlyStatusTurn || (at == w.progress && (t == stateTurn || t == statusTurn))) {
			continue
		}
		ranAt[t] = w.progress
		switch r := w.leader; t {
		case platformTurn:
			run(r.Platform, "", time.Second)
		case stateTurn:
			run(r.State, "", 0)
		case poolsTurn:
			for _, name := range poolNames {
				run(r.NodePool, name, time.Minute)
			}
		case stuckTurn:
			for _, name := range poolNames {
				run(r.NodeClaim, name, 0)
			}
		case probeTurn:
			run(r.Probe, "", 0)
		case podsTurn:
			run(r.Pods, "", 2*time.Second)
		case earlyStatusTurn, statusTurn:
			run(r.Status, "", time.Second)
		}
	}
	return wait
}
