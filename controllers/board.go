package controllers

import (
	"maps"
	"strings"
	"sync"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// board is what the leader's reconcilers tell each other, beyond what is in the cluster.
type board struct {
	sighting pinned[resolve.Sighting]
	// The troubles are sentences for the status, or empty.
	eksTrouble, saveTrouble, webhookTrouble pinned[string]
	poolTroubles, deletionTroubles          poolNotes
	// olderOperator is the namespace of an operator that acts in place of this one.
	olderOperator pinned[string]
}

// resume takes over the last leader's troubles from the statuses. A change of leader then causes no
// write, and does not hide a broken webhook that no write is due to show again.
func (b *board) resume(policies []v1alpha1.TrunkCompatibilityPolicy, webhookEnabled bool) {
	for _, policy := range policies {
		for _, condition := range policy.Status.Conditions {
			if webhookEnabled && strings.Contains(condition.Message, webhookNotWorking) {
				b.webhookTrouble.set(webhookNotWorking)
			}
			if i := strings.Index(condition.Message, eksNotAnswering); i >= 0 && condition.Type == v1alpha1.ConditionVersionResolved {
				b.eksTrouble.set(condition.Message[i:])
			}
		}
	}
}

// signal tells subscribers that something has changed. They must not block.
type signal struct {
	mu          sync.Mutex
	subscribers []func()
}

func (s *signal) subscribe(changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, changed)
}

// update runs an edit under the lock, and tells the subscribers if it changed something.
func (s *signal) update(edit func() (changed bool)) {
	s.mu.Lock()
	changed, subscribers := edit(), s.subscribers
	s.mu.Unlock()
	if changed {
		for _, subscriber := range subscribers {
			subscriber()
		}
	}
}

type pinned[T comparable] struct {
	signal
	value T
}

func (p *pinned[T]) get() T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.value
}

func (p *pinned[T]) set(value T) {
	p.update(func() bool {
		changed := p.value != value
		p.value = value
		return changed
	})
}

type poolNotes struct {
	signal
	notes map[string]string
}

func (p *poolNotes) all() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.notes)
}

func (p *poolNotes) set(pool, note string) {
	p.update(func() bool {
		if p.notes == nil {
			p.notes = map[string]string{}
		}
		changed := p.notes[pool] != note
		if p.notes[pool] = note; note == "" {
			delete(p.notes, pool)
		}
		return changed
	})
}
