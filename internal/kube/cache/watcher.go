package cache

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

const pageTimeout = time.Minute

type object interface {
	runtime.Object
	metav1.Object
}

// watcher fills a table from the API server. It is the store of client-go's Reflector, and also lists for it:
// an informer would hold a whole list of whole objects before trimming any, and would not say when it is failing.
type watcher[O object, F any] struct {
	what     string
	table    *Table[F]
	pageSize int64
	// selector has the selectors of every request, and nothing else.
	selector metav1.ListOptions
	// key names an object's row.
	key   func(metav1.Object) string
	list  func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// decode returns nil for an object that tells nothing.
	decode func(O) (*F, error)

	// watchErr is why the last watch could not start. relist ends the present one.
	watchErr error
	relist   context.CancelFunc
	// logged is the error that was last logged, until the next good list.
	logged string
}

// load fills the table, and returns the resource version to watch from.
func (w *watcher[O, F]) load(ctx context.Context, inspect func(runtime.Object)) (string, error) {
	rows := map[string]F{}
	options := w.selector
	options.Limit = w.pageSize
	resourceVersion, err := kube.Each(ctx, w.list, options, func(object O) error {
		inspect(object)
		row, err := w.decode(object)
		if row != nil {
			rows[w.key(object)] = *row
		}
		return err
	})
	if err == nil {
		w.table.Replace(rows, resourceVersion)
	} else if err = w.fail("list", err); apierrors.IsNotFound(err) {
		w.table.replace(nil, "", err) // without its CRD there are no such objects
	}
	return resourceVersion, err
}

func (w *watcher[O, F]) fail(verb string, err error) error {
	err = fmt.Errorf("cannot %s %s: %w", verb, w.what, err)
	w.table.Fail(err)
	return err
}

// follow keeps the table current until the context ends.
func (w *watcher[O, F]) follow(ctx context.Context) {
	list := w.list
	w.list = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		return list(ctx, options)
	}
	source := &toolscache.ListWatch{ListWithContextFunc: w.listForReflector, WatchFuncWithContext: w.watchForReflector}
	example, _ := reflect.TypeAssert[O](reflect.New(reflect.TypeFor[O]().Elem()))
	lister := toolscache.ToListWatcherWithWatchListSemantics(source, w)
	reflector := toolscache.NewReflectorWithOptions(lister, example, w, toolscache.ReflectorOptions{Name: w.what})
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6, Cap: 5 * time.Second}
	_ = backoff.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		ctx, w.relist = context.WithCancel(ctx)
		defer w.relist()
		_ = reflector.ListAndWatchWithContext(ctx) // the table has the error
		if err := w.table.Err(); err != nil && err.Error() != w.logged && !errors.Is(err, context.Canceled) {
			w.logged = err.Error()
			log.FromContext(ctx).Info("Will read again", "cause", w.logged)
		}
		return false, nil
	})
}

func (w *watcher[O, F]) listForReflector(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	// Try the watch first, since a good list would clear the table's error although watching still fails.
	// A missing CRD is left to the list, which empties the table.
	if w.watchErr != nil {
		if trial, err := w.watch(ctx, w.selector); err == nil {
			trial.Stop()
		} else if !apierrors.IsNotFound(err) {
			return nil, w.watchErr
		}
		w.watchErr = nil
	}
	resourceVersion, err := w.load(ctx, func(runtime.Object) {})
	if err == nil {
		w.logged = ""
	}
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: resourceVersion}}, err
}

func (w *watcher[O, F]) watchForReflector(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector, options.LabelSelector = w.selector.FieldSelector, w.selector.LabelSelector
	events, err := w.watch(ctx, options)
	if err != nil {
		// The Reflector would retry some errors without a list, and only a list clears the table's error.
		w.watchErr = w.fail("watch", err)
		w.relist()
		return nil, err
	}
	relist := w.relist
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		if event.Type == watch.Error {
			relist()
		}
		return event, event.Type != watch.Error
	}), nil
}

func (w *watcher[O, F]) Update(item any) error {
	changed, _ := item.(O) // the Reflector checks the type
	row, err := w.decode(changed)
	if err != nil {
		defer w.relist()
		return w.fail("read", err)
	}
	w.table.Observe(w.key(changed), row, changed.GetResourceVersion())
	return nil
}

func (w *watcher[O, F]) Delete(item any) error {
	deleted, _ := item.(O)
	w.table.Observe(w.key(deleted), nil, deleted.GetResourceVersion())
	return nil
}

func (w *watcher[O, F]) Add(item any) error        { return w.Update(item) }
func (*watcher[O, F]) Replace([]any, string) error { return nil } // load has done it
func (*watcher[O, F]) Resync() error               { return nil }

// IsWatchListSemanticsUnSupported keeps the Reflector from streaming the first list, which it would collect whole.
func (*watcher[O, F]) IsWatchListSemanticsUnSupported() bool { return true }
