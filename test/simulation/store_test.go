package simulation

import (
	"errors"
	"strconv"

	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
)

// revision is etcd's counter of writes.
type revision uint64

func (r *revision) next() string {
	*r++
	return r.String()
}

func (r *revision) String() string { return strconv.FormatUint(uint64(*r), 10) }

// store is the truth about one kind of object, with the log that watches replay.
type store[F any] struct {
	revision *revision
	rows     map[string]F
	log      []change[F]
}

type change[F any] struct {
	name, resourceVersion string
	row                   *F
}

func newStore[F any](r *revision) *store[F] { return &store[F]{revision: r, rows: map[string]F{}} }

// put stores a row under a resource version that the caller has just taken.
func (s *store[F]) put(name string, row F, resourceVersion string) {
	s.rows[name] = row
	s.log = append(s.log, change[F]{name, resourceVersion, &row})
}

func (s *store[F]) remove(name string) {
	if _, exists := s.rows[name]; exists {
		delete(s.rows, name)
		s.log = append(s.log, change[F]{name, s.revision.next(), nil})
	}
}

// watcher is a watch of any kind.
type watcher interface {
	deliver()
	fail()
	relist()
}

// watch is one replica's watch on a store.
type watch[F any] struct {
	store  *store[F]
	table  *cache.Table[F]
	listed bool
	cursor int
}

var errForbidden = errors.New("cannot list them: forbidden")

func (f *watch[F]) deliver() {
	pending := f.store.log[f.cursor:]
	f.cursor = len(f.store.log)
	if !f.listed {
		f.listed = true
		f.table.Replace(f.store.rows, f.store.revision.String())
		return
	}
	for _, c := range pending {
		f.table.Observe(c.name, c.row, c.resourceVersion)
	}
}

func (f *watch[F]) fail() {
	f.table.Fail(errForbidden)
	f.relist()
}

func (f *watch[F]) relist() { f.listed = false }
