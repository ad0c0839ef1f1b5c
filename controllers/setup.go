package controllers

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

const (
	// poolWorkers mostly wait: the API server answers consistent lists in batches, 100 ms apart.
	poolWorkers      = 32
	reconcileTimeout = time.Minute
	firstErrorDelay  = 100 * time.Millisecond
	lastErrorDelay   = 15 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// SetupWithManager has the manager run the reconcilers, each woken by the facts that it depends on.
func (o *Operator) SetupWithManager(mgr manager.Manager) error {
	state, status := &paced{Reconciler: o.State, least: 20 * time.Millisecond}, &paced{Reconciler: o.Status, least: 100 * time.Millisecond}
	resume := sync.OnceFunc(func() { o.board.resume(o.config.Cache.Policies.All(), o.config.WebhookEnabled) })
	o.reportStandingAside(mgr.GetLogger())
	for _, c := range []struct {
		name       string
		reconciler reconcile.Reconciler
		workers    int
		watch      func(queue)
	}{
		{"platform", o.Platform, 1, func(q queue) { o.watchForPlatform(func() { q.Add(reconcile.Request{}) }) }},
		{"state", state, 1, func(q queue) { o.watchForState(state.waker(q)) }},
		{"nodepool", o.Pools, poolWorkers, o.watchPools},
		{"nodeclaim", o.Stuck, 1, o.watchPools},
		{"webhook-probe", o.Probe, 1, func(q queue) {
			o.board.webhookTrouble.subscribe(func() { q.AddAfter(reconcile.Request{}, time.Second) })
			q.Add(reconcile.Request{})
		}},
		{"status", status, 1, func(q queue) { o.watchForStatus(status.waker(q)) }},
	} {
		logger := mgr.GetLogger().WithValues("controller", c.name)
		created, err := controller.New(c.name, mgr, controller.Options{
			Reconciler: o.unlessStandingAside(c.reconciler), MaxConcurrentReconciles: c.workers, ReconciliationTimeout: reconcileTimeout,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstErrorDelay, lastErrorDelay),
			LogConstructor: func(request *reconcile.Request) logr.Logger {
				if request != nil && request.Name != "" {
					return logger.WithValues("nodePool", request.Name)
				}
				return logger
			},
		})
		if err != nil {
			return err
		}
		if err := created.Watch(afterLoading{o.config.Cache, resume, c.watch}); err != nil {
			return err
		}
	}
	return nil
}

// afterLoading is a source that holds its controller back until the cache has tried to load.
type afterLoading struct {
	cache *cluster.Cache
	first func()
	watch func(queue)
}

var _ source.Source = afterLoading{}

func (s afterLoading) Start(ctx context.Context, q queue) error {
	go func() {
		if s.cache.WaitUntilLoaded(ctx) == nil {
			s.first()
			s.watch(q)
		}
	}()
	return nil
}

func (afterLoading) String() string { return "the cache of facts" }

// paced gathers the changes for a pass over the whole cluster. After a pass it pauses for many times as
// long as that took, so that a busy cluster cannot keep it running.
type paced struct {
	reconcile.Reconciler
	least    time.Duration
	pauseEnd atomic.Pointer[time.Time]
}

const (
	pausePerPass = 20
	// LongestPassDelay is the most that a change waits for the state or a status to take it in.
	LongestPassDelay = 4 * time.Second
)

func (p *paced) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	started := time.Now()
	if end := p.pauseEnd.Load(); end != nil && started.Before(*end) {
		return reconcile.Result{RequeueAfter: end.Sub(started)}, nil
	}
	defer func() { p.pauseEnd.Store(new(time.Now().Add(min(pausePerPass*time.Since(started), LongestPassDelay)))) }()
	return p.Reconciler.Reconcile(ctx, request)
}

func (p *paced) waker(q queue) func() {
	return func() { q.AddAfter(reconcile.Request{}, p.least) }
}
