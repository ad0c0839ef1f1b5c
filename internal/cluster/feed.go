package cluster

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const listTimeout = time.Minute

type object interface {
	runtime.Object
	metav1.Object
}

// feed fills a table from the API server. An informer would hold a whole list of whole objects before
// trimming any, and never say that it is failing; a feed holds one page, and does.
type feed[O object, F any] struct {
	what     string
	table    *Table[F]
	pageSize int64
	selector string
	// key names an object's row.
	key   func(metav1.Object) string
	list  func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// decode returns nil for an object that tells nothing.
	decode func(O) (*F, error)
}

type source interface {
	load(ctx context.Context) (resourceVersion string, err error)
	follow(ctx context.Context)
}

func (f *feed[O, F]) load(ctx context.Context) (string, error) {
	rows := map[string]F{}
	options := metav1.ListOptions{Limit: f.pageSize, FieldSelector: f.selector}
	for {
		page, err := f.readPage(ctx, options, rows)
		if err != nil {
			if err = f.fail("list", err); apierrors.IsNotFound(err) {
				f.table.Clear(err) // without its CRD there are no such objects
			}
			return "", err
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			f.table.Replace(rows, page.GetResourceVersion())
			return page.GetResourceVersion(), nil
		}
	}
}

func (f *feed[O, F]) readPage(ctx context.Context, options metav1.ListOptions, rows map[string]F) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	page, err := f.list(ctx, options)
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(page, func(item runtime.Object) error {
		object, row, err := f.read(item)
		if row != nil {
			rows[f.key(object)] = *row
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return meta.ListAccessor(page)
}

func (f *feed[O, F]) read(item runtime.Object) (O, *F, error) {
	object, ok := item.(O)
	if !ok {
		return object, nil, fmt.Errorf("the API server sent a %T", item)
	}
	row, err := f.decode(object)
	return object, row, err
}

func (f *feed[O, F]) fail(verb string, err error) error {
	err = fmt.Errorf("cannot %s %s: %w", verb, f.what, err)
	f.table.Fail(err)
	return err
}

// follow keeps the table current until the context ends.
func (f *feed[O, F]) follow(ctx context.Context) {
	delay := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6, Cap: 5 * time.Second}.
		DelayWithReset(clock.RealClock{}, time.Minute)
	var reported string
	var watchFailed bool
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		// A list would succeed meanwhile, and each one would pass for a recovery.
		if watchFailed && f.cannotWatch(ctx) {
			return false, nil
		}
		resourceVersion, err := f.load(ctx)
		for err == nil {
			reported = ""
			resourceVersion, err = f.watchFrom(ctx, resourceVersion)
			watchFailed = f.table.Err() != nil
		}
		if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			log.FromContext(ctx).Info("Will read again", "cause", reported)
		}
		return false, nil
	})
}

// cannotWatch leaves a missing CRD to the next list, which empties the table.
func (f *feed[O, F]) cannotWatch(ctx context.Context) bool {
	watcher, err := f.watch(ctx, metav1.ListOptions{FieldSelector: f.selector})
	if err == nil {
		watcher.Stop()
	}
	return err != nil && !apierrors.IsNotFound(err)
}

// watchFrom returns where the watch had got to when the API server ended it in the normal way.
func (f *feed[O, F]) watchFrom(ctx context.Context, resourceVersion string) (string, error) {
	started := time.Now()
	timeout := int64(wait.Jitter(5*time.Minute, 1).Seconds())
	watcher, err := f.watch(ctx, metav1.ListOptions{
		FieldSelector: f.selector, ResourceVersion: resourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: &timeout,
	})
	if err != nil {
		return "", f.fail("watch", err)
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return "", fmt.Errorf("the watch on %s ended: %w", f.what, apierrors.FromObject(event.Object))
		}
		changed, err := meta.Accessor(event.Object)
		if err != nil {
			return "", f.fail("watch", err)
		}
		resourceVersion = changed.GetResourceVersion()
		var row *F
		if event.Type == watch.Added || event.Type == watch.Modified {
			if _, row, err = f.read(event.Object); err != nil {
				return "", f.fail("read", err)
			}
		}
		if event.Type != watch.Bookmark {
			f.table.Observe(f.key(changed), row, resourceVersion)
		}
	}
	if time.Since(started) < time.Second {
		return "", fmt.Errorf("the watch on %s ended at once", f.what)
	}
	return resourceVersion, ctx.Err()
}
