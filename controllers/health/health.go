// Package health is what the leader's reconcilers tell each other, beyond what is in the cluster.
package health

import (
	"reflect"
	"sync"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Health holds the operator's own problems. Each error is kept as its text, and is empty when all is well.
type Health struct {
	WebhookDown         Observable[bool]
	EKSError, SaveError Observable[string]
	Writes              ByPool[report.WriteProblem]
	DeletionErrors      ByPool[string]
	// Pods is the latest list of the pods.
	Pods Observable[plan.PodScan]
}

// Lasting returns the problems that are saved for the next leader.
func (h *Health) Lasting() resolve.Problems {
	return resolve.Problems{WebhookDown: h.WebhookDown.Get(), EKSError: h.EKSError.Get()}
}

// Problems returns all the problems.
func (h *Health) Problems() report.Problems {
	return report.Problems{
		Problems: h.Lasting(), SaveError: h.SaveError.Get(), Writes: h.Writes.Get(), DeletionErrors: h.DeletionErrors.Get(),
	}
}

// OnChange calls wake when any problem begins, changes or ends.
func (h *Health) OnChange(wake func()) {
	cache.Subscribe(wake, h.WebhookDown.OnChange, h.EKSError.OnChange, h.SaveError.OnChange,
		h.Writes.OnChange, h.DeletionErrors.OnChange, h.Pods.OnChange)
}

// Observable is a value that tells its subscribers when it changes.
type Observable[T any] struct {
	mu          sync.Mutex
	value       T
	subscribers []func()
}

// OnChange calls wake after every change. It must not block.
func (o *Observable[T]) OnChange(wake func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.subscribers = append(o.subscribers, wake)
}

// Get returns the value, which callers must not change.
func (o *Observable[T]) Get() T {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.value
}

// Set replaces the value.
func (o *Observable[T]) Set(value T) { o.update(func(T) T { return value }) }

func (o *Observable[T]) update(next func(T) T) {
	o.mu.Lock()
	before, after, subscribers := o.value, next(o.value), o.subscribers
	o.value = after
	o.mu.Unlock()
	if !reflect.DeepEqual(before, after) {
		for _, wake := range subscribers {
			wake()
		}
	}
}

// ByPool has a value for each NodePool.
type ByPool[T comparable] struct{ Observable[map[string]T] }

// Set replaces a pool's value. The zero value forgets the pool.
func (b *ByPool[T]) Set(pool string, value T) {
	b.update(func(values map[string]T) map[string]T {
		if values[pool] == value {
			return values
		}
		return lo.OmitByValues(lo.Assign(values, map[string]T{pool: value}), []T{lo.Empty[T]()})
	})
}
