package nodepool

import (
	"cmp"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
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

// history is what the leader remembers about one pool.
type history struct {
	uid types.UID
	// settled is the pool when it was last as wanted, and nil before that.
	settled *plan.Pool
	// deployed is the user's requirements before any edit by hand.
	deployed *requirements.Set
	// tidyFollows says that our own write may have left something to tidy.
	tidyFollows bool

	// reverted says that the last revert has yet to be repaired.
	reverted   bool
	lastRevert report.Revert
	reverts    int
	repaired   time.Time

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

func (h *history) settle(pool nodepool.NodePool, now time.Time) {
	h.settled, h.unanswered = new(pool.Pool), 0
	if !pool.EditedByHand() {
		h.deployed = &h.settled.User
	}
	if h.reverted {
		h.reverted, h.repaired = false, now
	}
}

// sameAsDeployed reports whether an edit by hand has left the user's own requirements as they were.
func (h *history) sameAsDeployed(pool nodepool.NodePool) bool {
	return h.deployed != nil && reflect.DeepEqual(*h.deployed, pool.User)
}

// noteRevert is for a pool that needs a write. It reports whether someone has newly undone an earlier
// one, in a way that is worth an event.
func (h *history) noteRevert(pool nodepool.NodePool, d plan.Decision, now time.Time) bool {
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
	h.reverted, h.lastRevert = true, report.Revert{Manager: cmp.Or(pool.ListManager, "unknown"), OfEntry: lostEntry}
	h.reverts++
	return lostEntry || h.reverts > promptRepairs
}

// backoff says how long the next write waits. Our own entry never waits to go, since it may be starving the pool.
func (h *history) backoff(pool nodepool.NodePool, d plan.Decision, now time.Time) time.Duration {
	changesOurEntry := h.entry() != nil && h.entry().Equal(pool.Entry) && !d.Entry.Equal(pool.Entry)
	if !h.reverted || h.reverts <= promptRepairs || changesOurEntry {
		return 0
	}
	pause := min(time.Second<<min(h.reverts-promptRepairs-1, 10), longestPause)
	return h.repaired.Add(pause).Sub(now)
}

// fight returns the latest revert if reverts keep happening, and how long until they count as over.
func (h *history) fight(now time.Time) (_ report.Revert, lasts time.Duration) {
	if !h.reverted {
		lasts = h.repaired.Add(fightEnds).Sub(now)
	}
	if h.reverts < 2 || (!h.lastRevert.OfEntry && h.reverts <= promptRepairs) || (!h.reverted && lasts <= 0) {
		return report.Revert{}, 0
	}
	return h.lastRevert, lasts
}

func (h *history) untilAskingAgain() time.Duration { return 25 * time.Millisecond << h.unanswered }
