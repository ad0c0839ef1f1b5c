package simulation

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// calm is the pools at a moment when the operator knew all that it could, and time alone would change nothing.
type calm map[string]*requirement

func (w *world) entries() calm {
	entries := calm{}
	for name, p := range w.manifests {
		entries[name] = p.entry()
	}
	return entries
}

func (w *world) aboutToGetStuck() bool {
	return slices.ContainsFunc(w.machines, func(m *machine) bool {
		return m.stuck(0, w.now().Add(time.Second)) && !m.stuck(longestStuckAfter, w.now())
	})
}

// checkCalm holds for as long as nothing but failures has happened since the calm.
func (w *world) checkCalm() {
	for _, name := range poolNames {
		if before, p := w.calm[name], w.manifests[name]; w.calm != nil && p != nil && !reflect.DeepEqual(before, p.entry()) {
			w.breaks(failureIsInert, "failures alone changed the entry of %s from %v to %v", name, before, p.entry())
		}
	}
}

// reportsTrouble reports whether a status tells of something that time, or a new leader, may take back.
func (w *world) reportsTrouble() bool {
	for _, p := range w.policies.rows {
		for _, pool := range p.Status.NodePools {
			if strings.Contains(pool.Message, "keeps reverting") {
				return true
			}
		}
	}
	return false
}

// aboutToForget reports whether time alone will make the state forget something.
func (w *world) aboutToForget() bool {
	state := w.viewOf(w.leader).state
	return slices.ContainsFunc(poolNames, func(pool string) bool {
		// A backstop is forgotten after a day, and a step that changes nothing takes up to two hours.
		backstop, found := state.Backstops[pool]
		quoted := w.now().Before(w.shortages[pool].last.Add(eventLifetime))
		return quoted || w.now().Before(state.PodsOnly[pool].Until.Add(resolve.ClockSkew)) || (found && w.now().Sub(backstop.Until) > 21*time.Hour)
	})
}
