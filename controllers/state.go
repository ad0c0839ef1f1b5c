package controllers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// StateReconciler saves what the cluster shows. Everything else plans from what it has saved.
type StateReconciler struct {
	Config
	board *board

	saving sync.Mutex
	// lostAt is when this leader first found itself without any good state.
	lostAt time.Time
	// tried keeps a new leader from acting on the old state before it has had the chance to learn.
	tried atomic.Bool
	// caughtUp is false until the first save after a start, or after standing aside for another operator.
	caughtUp atomic.Bool
}

// untilTried is how long the other reconcilers wait for the first attempt to learn.
const untilTried = 50 * time.Millisecond

// Reconcile learns from events, nodes and EKS, and saves the state if that has changed it.
func (r *StateReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	r.saving.Lock()
	defer r.saving.Unlock()
	defer r.tried.Store(true)
	if r.Cache.Unreadable() != nil {
		return reconcile.Result{}, nil
	}
	now := r.Clock.Now().UTC()
	saved, seen := r.Cache.SavedState(), r.Cache.Observations(r.board.sighting.get(), now)
	known := saved.State
	if !saved.Remembered && !errors.Is(saved.Err, cluster.ErrOtherCluster) {
		r.lostAt = cmp.Or(r.lostAt, now)
		known = resolve.Rebuild(r.Cache.Planner().Inputs().Catalog, r.Cache.Policies.All(), seen.Events, r.lostAt)
	}
	if saved.Err == nil && !r.caughtUp.Load() {
		seen.Events = append(seen.Events, known.MissedNotices(r.Cache.Policies.All())...)
	}
	if !mayOverwrite(saved, seen.Events) {
		return reconcile.Result{}, nil
	}
	if err := r.save(ctx, saved, resolve.Learn(known, seen)); err != nil {
		return reconcile.Result{}, err
	}
	r.caughtUp.Store(true)

	// Which holds have ended depends on what was just learned.
	if saved = r.Cache.SavedState(); saved.Err != nil {
		return reconcile.Result{}, nil // someone has changed it since, which brings another pass
	}
	planner, pools := r.Cache.Planner(), r.Cache.AllFacts()
	state := saved.State
	state.Entries = planner.WrittenEntries(pools, state.Entries)
	if planner.Inputs().Fault.Reason == "" {
		state.EndedHolds = planner.EndedHolds(pools, now)
	}
	return reconcile.Result{RequeueAfter: untilAnyStuck(planner, pools, now)}, r.save(ctx, saved, state)
}

// mayOverwrite says no while a rewrite could lose something that only the unreadable state knows.
func mayOverwrite(saved cluster.SavedState, events []resolve.Event) bool {
	if errors.Is(saved.Err, resolve.ErrNewerState) {
		return false
	}
	return saved.Remembered || errors.Is(saved.Err, cluster.ErrNoState) || errors.Is(saved.Err, cluster.ErrOtherCluster) ||
		slices.ContainsFunc(events, func(event resolve.Event) bool { return event.Version != "" })
}

// reserveDeletion counts a deletion against the limit before it is made, or says how long to wait.
func (r *StateReconciler) reserveDeletion(ctx context.Context) (wait time.Duration, err error) {
	r.saving.Lock()
	defer r.saving.Unlock()
	saved := r.Cache.SavedState()
	if saved.Err != nil {
		return 0, fmt.Errorf("the state cannot be used: %w", saved.Err)
	}
	state := saved.State
	if wait, state.Deletions = plan.NextDeletion(state.Deletions, r.Clock.Now().UTC()); wait > 0 {
		return wait, nil
	}
	return 0, r.save(ctx, saved, state)
}

func (r *StateReconciler) save(ctx context.Context, before cluster.SavedState, state resolve.State) error {
	data, err := state.Marshal()
	if err != nil {
		return err
	}
	if was, err := before.State.Marshal(); err == nil && before.Err == nil && bytes.Equal(was, data) {
		r.board.saveTrouble.set("")
		return nil
	}
	document, err := r.API.SaveState(ctx, before.Document, data)
	if err != nil {
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			r.board.saveTrouble.set(fmt.Sprintf("The operator cannot save the ConfigMap %s, and acts on nothing new until it can: %v.", cluster.StateConfigMap, err))
		}
		return fmt.Errorf("saving the state: %w", err)
	}
	r.board.saveTrouble.set("")
	r.Cache.State.Wrote(cluster.StateConfigMap, document, document.ResourceVersion)
	if state.Notice.Version != before.State.Notice.Version || state.Platform != before.State.Platform {
		log.FromContext(ctx).Info("Learned", "notice", state.Notice.Version, "platform", state.Platform.String())
	}
	return nil
}

func untilAnyStuck(planner *plan.Planner, pools []plan.PoolFacts, now time.Time) (wait time.Duration) {
	for _, f := range pools {
		wait = soonest(wait, planner.UntilStuck(f.Claims, now))
	}
	return wait
}
