package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

func TestAWatcherThatCanListButNotWatchFailsSteadily(t *testing.T) {
	for name, rejection := range map[string]error{
		"forbidden": apierrors.NewForbidden(corev1.Resource("nodes"), "", nil),
		"throttled": apierrors.NewTooManyRequests("later", 1),
	} {
		t.Run(name, func(t *testing.T) { failsSteadily(t, rejection) })
	}
}

func failsSteadily(t *testing.T, rejection error) {
	synctest.Test(t, func(t *testing.T) {
		var lists atomic.Int32
		var allowed atomic.Bool
		f := &watcher[*corev1.Node, string]{
			what: "Nodes", table: newTable[string](nil),
			list: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
				lists.Add(1)
				return &corev1.NodeList{}, nil
			},
			watch: func(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
				if !allowed.Load() {
					return nil, rejection
				}
				fake := watch.NewFake()
				context.AfterFunc(ctx, fake.Stop)
				return fake, nil
			},
		}
		go f.follow(t.Context())

		time.Sleep(time.Minute)
		if err := f.table.Err(); lists.Load() != 1 || !errors.Is(err, rejection) {
			t.Errorf("after %d lists: %v", lists.Load(), err)
		}
		allowed.Store(true)
		time.Sleep(time.Minute)
		if err := f.table.Err(); lists.Load() != 2 || err != nil {
			t.Errorf("once it can watch, after %d lists: %v", lists.Load(), err)
		}
	})
}

func TestAMissingCRDNeverPassesForHealthyAndEmpty(t *testing.T) {
	table := newTable[string](nil)
	table.Replace(map[string]string{"web": "a pool"}, "1")
	changes := 0
	table.Subscribe(func(Change[string]) {
		if changes++; table.Err() == nil {
			t.Errorf("the table is healthy with the rows %v", table.Names())
		}
	})
	f := &watcher[*corev1.Node, string]{table: table, list: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
		return nil, apierrors.NewNotFound(kube.NodePools.GroupResource(), "")
	}}
	_, _ = f.load(t.Context(), func(runtime.Object) {})
	first := changes
	if _, _ = f.load(t.Context(), func(runtime.Object) {}); first == 0 || changes != first || len(table.Names()) > 0 {
		t.Errorf("%d changes, %d more at the retry, and the rows %v", first, changes-first, table.Names())
	}
}
