package cache

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// ErrNotLoaded is a table's error until the first attempt to load it has ended.
var ErrNotLoaded = errors.New("not loaded yet")

// Table holds the facts about one kind of object, by name. It keeps nothing of the objects themselves.
type Table[F any] struct {
	groupOf func(F) string

	mu      sync.RWMutex
	rows    map[string]F
	byGroup map[string][]string
	err     error
	// watchedVersion is the last resource version that the watch has delivered. ahead has, by row, the later versions of our own writes.
	watchedVersion uint64
	ahead          map[string]uint64
	generation     uint64
	subscribers    []func(Change[F])
}

// Change is a row before and after; nil stands for none. Both are nil when the table's error changed.
type Change[F any] struct{ Before, After *F }

func newTable[F any](groupOf func(F) string) *Table[F] {
	return &Table[F]{groupOf: groupOf, rows: map[string]F{}, byGroup: map[string][]string{}, ahead: map[string]uint64{}, err: ErrNotLoaded}
}

// Subscribe calls back after every change to the facts. The callback must not block.
func (t *Table[F]) Subscribe(changed func(Change[F])) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.subscribers = append(t.subscribers, changed)
}

// Get returns one row.
func (t *Table[F]) Get(name string) (F, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	row, ok := t.rows[name]
	return row, ok
}

// All returns every row, in no order.
func (t *Table[F]) All() []F {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.AppendSeq(make([]F, 0, len(t.rows)), maps.Values(t.rows))
}

// Each yields every row, in no order, without copying the table. The caller must not use this table meanwhile.
func (t *Table[F]) Each(yield func(F) bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	maps.Values(t.rows)(yield)
}

// Names lists the rows' names, sorted.
func (t *Table[F]) Names() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Sorted(maps.Keys(t.rows))
}

// In returns the rows of one group, by name. Events are grouped by their node, and all else by NodePool.
func (t *Table[F]) In(group string) []F {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return lo.Map(t.byGroup[group], func(name string, _ int) F { return t.rows[name] })
}

// Err says why the rows may be missing or stale.
func (t *Table[F]) Err() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.err
}

// Generation grows with every change.
func (t *Table[F]) Generation() uint64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.generation
}

// Replace sets all the rows, as of a resource version.
func (t *Table[F]) Replace(rows map[string]F, resourceVersion string) {
	t.replace(rows, resourceVersion, nil)
}

// replace also sets the error. It is one step, so that the table never passes for healthy and empty.
func (t *Table[F]) replace(rows map[string]F, resourceVersion string, err error) {
	t.update(func() (changes []Change[F]) {
		t.watchedVersion = kube.Sequence(resourceVersion)
		clear(t.ahead)
		for name := range t.rows {
			if _, kept := rows[name]; !kept {
				changes = append(changes, t.set(name, nil)...)
			}
		}
		for name, row := range rows {
			changes = append(changes, t.set(name, &row)...)
		}
		return append(changes, t.setErr(err)...)
	})
}

// Observe records what a watch has delivered. A nil row was deleted.
func (t *Table[F]) Observe(name string, row *F, resourceVersion string) {
	t.update(func() []Change[F] {
		t.watchedVersion = kube.Sequence(resourceVersion)
		if t.watchedVersion < t.ahead[name] {
			return nil
		}
		delete(t.ahead, name)
		return t.set(name, row)
	})
}

// Wrote records the result of our own write, so that the next plan need not wait for the watch.
func (t *Table[F]) Wrote(name string, row F, resourceVersion string) {
	t.update(func() []Change[F] {
		written := kube.Sequence(resourceVersion)
		if written <= max(t.watchedVersion, t.ahead[name]) {
			return nil
		}
		t.ahead[name] = written
		return t.set(name, &row)
	})
}

// Fail records why the table cannot be kept current. Its rows stay: a failed read is not an empty result.
func (t *Table[F]) Fail(err error) {
	t.update(func() []Change[F] { return t.setErr(err) })
}

func (t *Table[F]) update(edit func() []Change[F]) {
	t.mu.Lock()
	changes, subscribers := edit(), t.subscribers
	t.generation += uint64(len(changes))
	t.mu.Unlock()
	for _, change := range changes {
		for _, changed := range subscribers {
			changed(change)
		}
	}
}

func (t *Table[F]) setErr(err error) []Change[F] {
	before := t.err
	t.err = err
	if (before == nil) == (err == nil) && (err == nil || before.Error() == err.Error()) {
		return nil
	}
	return []Change[F]{{}}
}

func (t *Table[F]) set(name string, after *F) []Change[F] {
	var before *F
	if row, ok := t.rows[name]; ok {
		before = &row
	}
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if before != nil && t.groupOf != nil {
		group := t.groupOf(*before)
		i, _ := slices.BinarySearch(t.byGroup[group], name)
		if t.byGroup[group] = slices.Delete(t.byGroup[group], i, i+1); len(t.byGroup[group]) == 0 {
			delete(t.byGroup, group)
		}
	}
	if after == nil {
		delete(t.rows, name)
		return []Change[F]{{Before: before}}
	}
	t.rows[name] = *after
	if t.groupOf != nil {
		group := t.groupOf(*after)
		i, _ := slices.BinarySearch(t.byGroup[group], name)
		t.byGroup[group] = slices.Insert(t.byGroup[group], i, name)
	}
	return []Change[F]{{before, after}}
}
