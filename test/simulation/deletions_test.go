package simulation

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

const deletionGuards = "the guards on deleting NodeClaims"

// mayBeStuck reports whether a machine has outlasted the patience of every policy. A rejection shortens that only
// where the catalogue bears it out, and where a policy says so or the machine is to be recovered.
func (w *world) mayBeStuck(policies []reading, m *machine, recovering bool) bool {
	return m.waiting() && every(policies, func(s reading) bool {
		rules := s.Spec.StuckNodeClaims
		if m.stuck(rules.After.Duration, w.now()) {
			return true
		}
		if rules.AfterRefusal == nil && recovering {
			rules.AfterRefusal = &metav1.Duration{}
		}
		early := rules.AfterRefusal != nil && len(w.rejections[m.name]) > 0 && m.stuck(rules.AfterRefusal.Duration, w.now())
		borneOut := slices.ContainsFunc(policies, func(s reading) bool { return s.verdict(m.instanceType).inNoRelease })
		if early && !borneOut {
			w.reach(ignoredForged)
		}
		return early && borneOut
	})
}

// surelyStuck reports whether the policies agree that a machine is stuck, and on why.
func (w *world) surelyStuck(policies []reading, m *machine) bool {
	rejected := slices.ContainsFunc(w.rejections[m.name], func(e *event) bool {
		_, stored := w.events.rows[e.ResourceVersion]
		return stored && !e.LastTimestamp.Time.Before(m.joined)
	})
	return w.overdue(policies, m) || (rejected && every(policies, func(s reading) bool {
		wait := s.Spec.StuckNodeClaims.AfterRefusal
		return wait != nil && m.stuck(wait.Duration, w.now()) && s.verdict(m.instanceType).inNoRelease
	}))
}

func (w *world) overdue(policies []reading, m *machine) bool {
	return every(policies, func(s reading) bool { return m.stuck(s.Spec.StuckNodeClaims.After.Duration, w.now()) })
}

// checkDeletion takes the claim, its node, its pods and its pool from the world, however stale the cache.
func (w *world) checkDeletion(m *machine) {
	p := w.manifests[m.pool]
	a := w.viewOf(w.leader).askOf(p)
	w.deletions = append(where(w.deletions, func(at time.Time) bool { return w.now().Sub(at) < time.Minute }), w.now())
	require := func(holds bool, otherwise string) {
		if !holds {
			w.breaks(deletionGuards, "%s (%s) was deleted, though %s", m.name, m.instanceType, otherwise)
		}
	}
	require(m.doNotDisrupt == "", "its "+m.doNotDisrupt+" is marked do-not-disrupt")
	require(len(w.deletions) <= 5, "five others were within a minute")
	if a.recovers() {
		require(w.whyNotRecovered(m) == "", w.whyNotRecovered(m))
		require(!m.tainted.IsZero() && w.now().Sub(m.tainted) >= time.Second, "a pod could still be sent there")
		require(!m.occupied, "that evicts a pod")
		require(!w.wouldLaunchAgain(m), "its pool can launch another such node")
		w.reach(recoveredClaim)
		return
	}
	require(a.all(func(s reading) bool { return s.Spec.StuckNodeClaims.Action == v1alpha1.StuckDelete && !s.Spec.Suspend }),
		"its policies do not all ask for that")
	require(!a.frozen(), "an input is unreadable")
	require(w.mayBeStuck(a.policies, m, false), "it is not stuck")
	require(a.unsupported(m.instanceType), "its type is not unsupported")
	require(!p.canLaunch(m.instanceType), "its pool would launch its type again")
	if !w.overdue(a.policies, m) {
		w.reach(deletedEarly)
	}
}
