package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

const (
	// afterConflict is short because the pool has just been read again.
	afterConflict = 10 * time.Millisecond
	// untilSaved is a fallback: saving the state wakes every pool.
	untilSaved = time.Second
)

// PoolReconciler makes one NodePool hold the entry that the planner wants, or none.
type PoolReconciler struct {
	Config
	board  *board
	state  *StateReconciler
	claims *claimReader

	mu        sync.Mutex
	histories map[string]*history
}

// Reconcile plans for the pool that the request names, and writes if the plan differs from it.
func (r *PoolReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.state.tried.Load() {
		return reconcile.Result{RequeueAfter: untilTried}, nil
	}
	pool, exists := r.Cache.Pools.Get(request.Name)
	if !exists {
		r.forget(request.Name)
		return reconcile.Result{}, nil
	}
	past := r.historyOf(pool)
	wait, err := r.sync(ctx, pool, past)
	if apierrors.IsConflict(err) {
		wait = afterConflict
		if pool, err = r.API.GetPool(ctx, pool.Name); err == nil {
			r.Cache.Pools.Wrote(pool.Name, pool, pool.ResourceVersion)
		}
	}
	if apierrors.IsNotFound(err) {
		return reconcile.Result{}, nil
	}
	if err != nil {
		r.board.poolTroubles.set(request.Name, writeTrouble(err))
		return reconcile.Result{}, err
	}
	fight, lasts := past.fight(r.Clock.Now())
	r.board.poolTroubles.set(request.Name, fight)
	return reconcile.Result{RequeueAfter: soonest(wait, lasts)}, nil
}

func (r *PoolReconciler) sync(ctx context.Context, pool cluster.NodePool, past *history) (wait time.Duration, err error) {
	now, planner, facts := r.Clock.Now(), r.Cache.Planner(), r.Cache.Facts(pool.Pool)
	decision, untilStuck := planner.Decide(facts, now), planner.UntilStuck(facts.Claims, now)
	if pool.HandedOver && !decision.Changes && r.Cache.SavedState().State.Entries[pool.Name].Digest != "" {
		// Tidying the blank annotation away now would make the entry pass for ours again.
		return untilSaved, nil
	}
	if decision.Changes || (pool.HasLeftovers() && !past.tidyFollows) {
		if past.noteRevert(pool, decision, now) {
			r.Metrics.Revert(pool.Name, past.reverter)
			r.record(pool, nil, corev1.EventTypeWarning, EventEntryReverted, past.describe("reverted"))
		}
		if wait := past.backoff(pool, decision, now); wait > 0 {
			return wait, nil
		}
	}
	if !decision.Changes {
		r.settle(ctx, planner, facts, pool, decision, past)
		err := r.tidy(ctx, pool)
		past.tidyFollows = err != nil
		return untilStuck, err
	}
	if decision.NeedsFreshClaims(pool.Pool) {
		fresh, err := r.claims.refresh(ctx, planner, pool, facts)
		switch {
		case err == nil:
			facts = fresh
			if decision = planner.Decide(facts, now); !decision.Changes {
				return untilStuck, nil
			}
		case decision.Entry == nil && planner.CarryOver(facts).Changes:
			// The entry is starving the pool, so its removal waits for nothing.
		default:
			return 0, err
		}
	}
	if !planner.Remembers(pool.Name, decision) {
		return untilSaved, nil
	}
	if past.sameAsDeployed(pool) {
		pool.ForgetEdit()
	}
	written, err := r.deliver(ctx, pool, decision, past)
	if errors.Is(err, errWebhookBehind) {
		return past.untilAskingAgain(), nil
	}
	if err != nil {
		return 0, err
	}
	r.announce(ctx, planner, facts, written, decision)
	past.settle(written, r.Clock.Now())
	past.tidyFollows = written.HasLeftovers()
	return untilStuck, nil
}

func writeTrouble(err error) string {
	trouble := fmt.Sprintf("The operator cannot write it: %v.", err)
	if cluster.IsRefusal(err) {
		trouble += " If an admission rule objects to some of the entry's types, list those in spec.instanceTypes.exclude, or exempt the entry from the rule."
	}
	return trouble
}

// settle accepts a pool that needs no write, and announces an entry that the webhook gave it unasked.
func (r *PoolReconciler) settle(ctx context.Context, planner *plan.Planner, facts plan.PoolFacts, pool cluster.NodePool, d plan.Decision, past *history) {
	if pool.Entry != nil && !pool.Rendered() && !pool.Entry.Equal(past.entry()) {
		before := pool.Pool
		before.Entry = past.entry()
		facts.Stored = &before
		r.announce(ctx, planner, facts, pool, d)
	}
	past.settle(pool, r.Clock.Now())
}

func (r *PoolReconciler) announce(ctx context.Context, planner *plan.Planner, before plan.PoolFacts, pool cluster.NodePool, d plan.Decision) {
	if before.Stored == nil && d.Entry.Equal(before.Pool.Entry) {
		return
	}
	eventType, reason, message := corev1.EventTypeNormal, EventEntryWritten, planner.Describe(d, planner.Effect(before, d))
	if d.Entry == nil {
		reason = EventEntryRemoved
	}
	if d.Refusal != "" {
		eventType = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info(message)
	r.record(pool, nil, eventType, reason, message)
}

func (r *PoolReconciler) tidy(ctx context.Context, pool cluster.NodePool) error {
	if !pool.HasLeftovers() {
		return nil
	}
	tidied, err := r.API.TidyPool(ctx, pool)
	if err == nil {
		r.Cache.Pools.Wrote(pool.Name, tidied, tidied.ResourceVersion)
	}
	return err
}

// historyOf returns a pool's history. Only one worker has a given pool at a time, so it needs no lock.
func (r *PoolReconciler) historyOf(pool cluster.NodePool) *history {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.histories == nil {
		// The entries that a new leader finds are no news.
		r.histories = map[string]*history{}
		for _, found := range r.Cache.Pools.All() {
			r.histories[found.Name] = &history{uid: found.UID}
			r.histories[found.Name].settle(found, time.Time{})
		}
	}
	if past := r.histories[pool.Name]; past == nil || past.uid != pool.UID {
		r.histories[pool.Name] = &history{uid: pool.UID}
	}
	return r.histories[pool.Name]
}

func (r *PoolReconciler) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.histories, name)
	r.board.poolTroubles.set(name, "")
	r.Metrics.ForgetPool(name)
}
