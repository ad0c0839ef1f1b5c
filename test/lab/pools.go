package lab

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// Entry tells apart the entries that a pool of NewPool can have.
type Entry string

// Narrow is the entry for BeforeR8a, and Wide the one for WithR8a.
const (
	None   Entry = "none"
	Narrow Entry = "narrow"
	Wide   Entry = "wide"
)

// NewPool describes a pool whose entry differs between the two releases.
func NewPool(name string) fixture.NodePool {
	return fixture.NodePool{Name: name, Requirements: []fixture.Requirement{fixture.In(fixture.FamilyLabel, "m5", "r8a")}}
}

// Pool is one version of a NodePool. It is read without the operator's own decoder.
type Pool struct{ *unstructured.Unstructured }

func isOurs(r fixture.Requirement) bool { return slices.Contains(r.Values, requirements.Marker) }

// UserRequirements lists every requirement but our entry.
func (p Pool) UserRequirements() []fixture.Requirement {
	return slices.DeleteFunc(fixture.Requirements(p.Unstructured), isOurs)
}

// Entry names the pool's entry, or else spells it out.
func (p Pool) Entry() Entry {
	list := fixture.Requirements(p.Unstructured)
	i := slices.IndexFunc(list, isOurs)
	switch {
	case i < 0:
		return None
	case i != len(list)-1 || list[i].Operator != "In" || !slices.Contains(list[i].Values, "m5.large"):
		return Entry(fmt.Sprint(list[i:]))
	case slices.Contains(list[i].Values, "r8a.xlarge"):
		return Wide
	default:
		return Narrow
	}
}

// ListOwners names the field managers of the requirements.
func (p Pool) ListOwners() (owners []string) {
	for _, entry := range p.GetManagedFields() {
		if bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:requirements"`)) {
			owners = append(owners, entry.Manager)
		}
	}
	return owners
}

// WeOwnFields reports whether the operator manages any of the pool's fields.
func (p Pool) WeOwnFields() bool {
	return slices.ContainsFunc(p.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.FieldManager })
}

// WaitPool waits until a pool passes a check.
func (l *Lab) WaitPool(t T, name string, check func(Pool) bool) Pool {
	t.Helper()
	pool := Pool{fixture.Named(fixture.NodePoolKind, name)}
	Eventually(t, func() error {
		if err := l.Client.Get(t.Context(), client.ObjectKey{Name: name}, pool.Unstructured); err != nil || check(pool) {
			return err
		}
		text, _ := pool.MarshalJSON()
		return fmt.Errorf("unexpected pool: %s", text)
	})
	return pool
}

// Pool reads a pool.
func (l *Lab) Pool(t T, name string) Pool {
	t.Helper()
	return l.WaitPool(t, name, func(Pool) bool { return true })
}

// WaitEntry waits until a pool has an entry, and the operator owns none of its fields.
func (l *Lab) WaitEntry(t T, name string, want Entry) Pool {
	t.Helper()
	return l.WaitPool(t, name, func(p Pool) bool { return p.Entry() == want && !p.WeOwnFields() })
}

// History is every version that the pools have had since Record.
type History struct {
	lab *Lab

	mu       sync.Mutex
	versions map[string][]Pool
	err      error
}

// Record starts to watch the pools. The watch resumes after a restart of the API server, or else fails the test.
func (l *Lab) Record() *History {
	h := &History{lab: l, versions: map[string][]Pool{}}
	list := fixture.ListOf(fixture.NodePoolKind)
	Must(l.t, l.Client.List(l.t.Context(), list))
	for i := range list.Items {
		h.add(&list.Items[i])
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(l.t.Context(), list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return l.Client.Watch(ctx, fixture.ListOf(fixture.NodePoolKind), &client.ListOptions{Raw: &options})
		},
	})
	Must(l.t, err)
	go func() {
		for event := range watcher.ResultChan() {
			h.mu.Lock()
			if pool, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				h.add(pool)
			} else {
				h.err = fmt.Errorf("the watch on the pools has a gap: %v", event.Object)
			}
			h.mu.Unlock()
		}
	}()
	return h
}

func (h *History) add(pool *unstructured.Unstructured) {
	h.versions[pool.GetName()] = append(h.versions[pool.GetName()], Pool{pool})
}

// Versions returns a pool's versions, up to its present one at least.
func (h *History) Versions(t T, name string) (versions []Pool) {
	t.Helper()
	present := h.lab.Pool(t, name).GetResourceVersion()
	var gap error
	Eventually(t, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		versions, gap = slices.Clone(h.versions[name]), h.err
		if gap == nil && !slices.ContainsFunc(versions, func(p Pool) bool { return p.GetResourceVersion() == present }) {
			return fmt.Errorf("the watch has not come to version %s of %s", present, name)
		}
		return nil
	})
	Must(t, gap)
	return versions
}

// Expect fails unless a pool has had just these entries in turn, and one generation for each.
func (h *History) Expect(t T, name string, want ...Entry) {
	t.Helper()
	var got []Entry
	for _, pool := range slices.CompactFunc(h.Versions(t, name), func(a, b Pool) bool { return a.GetGeneration() == b.GetGeneration() }) {
		got = append(got, pool.Entry())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the generations of %s had the entries %v, want %v", name, got, want)
	}
}
