package simulation

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

const deletionGuards = "the guards on deleting NodeClaims"

// stuckFor reports whether a machine has waited for too long, given whether its own node has been rejected.
func (w *world) stuckFor(j judge, m *machine, rejected bool) bool {
	rules := j.Spec.StuckNodeClaims
	if rules.AfterRefusal == nil || !rejected {
		return m.stuck(rules.After.Duration, w.now())
	}
	early := m.stuck(rules.AfterRefusal.Duration, w.now())
	if j.verdict(m.instanceType).inNoRelease {
		return early
	}
	late := m.stuck(rules.After.Duration, w.now())
	if early && !late {
		w.reach(ignoredForged)
	}
	return late
}

// stuckForAll reports whether a pool's policies may all take a machine for stuck.
func (w *world) stuckForAll(c council, m *machine) bool {
	rejected := len(w.rejections[m.name]) > 0
	return !slices.ContainsFunc(c.all, func(j judge) bool { return !w.stuckFor(j, m, rejected) })
}

// rejectionStands reports whether the cluster still has an event that rejects a machine's node.
func (w *world) rejectionStands(m *machine) bool {
	return slices.ContainsFunc(w.rejections[m.name], func(e *event) bool {
		_, stored := w.events.rows[e.ResourceVersion]
		return stored && !e.LastTimestamp.Time.Before(m.joined)
	})
}

// checkDeletion takes the claim, its node, its pods and its pool from the world, however stale the cache.
func (w *world) checkDeletion(m *machine) {
	p := w.manifests[m.pool]
	c := w.viewOf(w.leader).council(p)
	w.deletions = append(slices.DeleteFunc(w.deletions, func(at time.Time) bool { return w.now().Sub(at) >= time.Minute }), w.now())
	var why string
	switch {
	case len(c.all) == 0 || slices.ContainsFunc(c.all, func(j judge) bool {
		return j.Spec.StuckNodeClaims.Action != v1alpha1.StuckDelete || j.Spec.Mode != v1alpha1.ModeEnforce || j.Spec.Suspend
	}):
		why = "its policies do not all ask for that"
	case c.frozen:
		why = "an input is unreadable"
	case !w.stuckForAll(c, m):
		why = "it is not stuck"
	case !slices.ContainsFunc(c.all, func(j judge) bool { return j.verdict(m.instanceType).unsupported }):
		why = "its type is not unsupported"
	case p.canLaunch(m.instanceType):
		why = "its pool would launch its type again"
	case m.doNotDisrupt != "":
		why = "its " + m.doNotDisrupt + " is marked do-not-disrupt"
	case len(w.deletions) > 5:
		why = "five others were within a minute"
	default:
		if slices.ContainsFunc(c.all, func(j judge) bool { return !m.stuck(j.Spec.StuckNodeClaims.After.Duration, w.now()) }) {
			w.reach(deletedEarly)
		}
		return
	}
	w.breaks(deletionGuards, "%s (%s) was deleted, though %s", m.name, m.instanceType, why)
}
