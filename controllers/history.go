package controllers

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

const (
	// promptRepairs are made at once. After that the pause doubles from a second up to longestPause,
	// because every repair makes a tool that heals its objects write again.
	promptRepairs = 5
	longestPause  = time.Minute
	// fightEnds is how long a repair must last for earlier reverts to be forgotten.
	fightEnds = 2 * time.Minute
)

// history is what the leader remembers of its dealings with one pool.
type history struct {
	uid types.UID
	// settled is the pool when it was last as wanted, and nil before that.
	settled *plan.Pool
	// deployed is the user's requirements before any edit by hand.
	deployed *requirements.Set
	// tidyFollows says that our own write may have left something to tidy.
	tidyFollows bool

	reverted bool
	// lostEntry says that the last revert took or changed our entry. Others undo a removal, the entry's
	// place or an annotation.
	lostEntry bool
	reverts   int
	reverter  string
	repaired  time.Time

	// unanswered counts the times in a row that the webhook has wanted another entry than the leader.
	unanswered int
}

// entry is the operator's entry when the pool was last as wanted.
func (h *history) entry() *requirements.Entry {
	if h.settled == nil || h.settled.Rendered() {
		return nil
	}
	return h.settled.Entry
}

func (h *history) settle(pool cluster.NodePool, now time.Time) {
	h.settled, h.unanswered = new(pool.Pool), 0
	if !pool.EditedByHand() {
		h.deployed = &h.settled.User
	}
	if h.reverted {
		h.reverted, h.repaired = false, now
	}
}

// sameAsDeployed reports whether an edit by hand has left the user's own requirements as they were.
func (h *history) sameAsDeployed(pool cluster.NodePool) bool {
	return h.deployed != nil && reflect.DeepEqual(*h.deployed, pool.User)
}

// noteRevert is for a pool that needs a write. It reports whether someone has newly undone an earlier
// one, in a way that is worth an event.
func (h *history) noteRevert(pool cluster.NodePool, d plan.Decision, now time.Time) bool {
	if h.reverted || h.settled == nil {
		return false
	}
	lostEntry := d.Entry != nil && h.entry() != nil && !h.entry().Equal(pool.Entry)
	if !lostEntry && !d.SatisfiedBy(*h.settled) {
		return false // it is our own plan that has changed
	}
	if now.Sub(h.repaired) >= fightEnds {
		h.reverts = 0
	}
	h.reverted, h.lostEntry, h.reverter = true, lostEntry, cmp.Or(pool.ListManager, "unknown")
	h.reverts++
	return lostEntry || h.reverts > promptRepairs
}

// backoff says how long the next write waits. Our own entry never waits to go, since it may be starving the pool.
func (h *history) backoff(pool cluster.NodePool, d plan.Decision, now time.Time) time.Duration {
	changesOurEntry := h.entry() != nil && h.entry().Equal(pool.Entry) && !d.Entry.Equal(pool.Entry)
	if !h.reverted || h.reverts <= promptRepairs || changesOurEntry {
		return 0
	}
	pause := min(time.Second<<min(h.reverts-promptRepairs-1, 10), longestPause)
	return h.repaired.Add(pause).Sub(now)
}

// describe takes a verb such as "reverted".
func (h *history) describe(verb string) string {
	if h.lostEntry {
		return fmt.Sprintf("The field manager %q %s the entry. Make sure that the webhook is on and working, "+
			"or put the entry in the manifest with kubectl trunkcompat render.", h.reverter, verb)
	}
	return fmt.Sprintf("The field manager %q %s the operator's changes. If its manifest was exported from a cluster, take out the requirement "+
		"with %s and the trunkcompat.io annotations.", h.reverter, verb, requirements.Marker)
}

// fight describes reverts that keep coming, and says when that will be over if no more do.
func (h *history) fight(now time.Time) (message string, lasts time.Duration) {
	if !h.reverted {
		lasts = h.repaired.Add(fightEnds).Sub(now)
	}
	if h.reverts < 2 || (!h.lostEntry && h.reverts <= promptRepairs) || (!h.reverted && lasts <= 0) {
		return "", 0
	}
	return h.describe("keeps reverting"), lasts
}

func (h *history) untilAskingAgain() time.Duration { return 25 * time.Millisecond << h.unanswered }
