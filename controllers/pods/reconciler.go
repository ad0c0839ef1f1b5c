// Package pods finds the pods that lack the affinity, and whether the webhook gives it to new ones.
package pods

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

const (
	// settle lets every replica hear of a change, and the pods that were admitted before it be stored.
	settle = 2 * time.Second
	// recheckWebhook is how often a webhook that is not working is tried again.
	recheckWebhook = 5 * time.Second
	// While a restart would help, or an entry waits to come off, the pods are listed again after pausePerList
	// times as long as the last list took, and after shortestPause at least.
	pausePerList  = 100
	shortestPause = plan.FreshPodList
	afterConflict = 200 * time.Millisecond
)

// API is the access to the cluster that the Reconciler needs.
type API interface {
	EachPod(ctx context.Context, visit func(plan.Pod)) error
	ProbePodWebhook(ctx context.Context, policy v1alpha1.TrunkCompatibilityPolicy) (bool, error)
}

// Reconciler lists pods and does not watch them, since a watch would bring every change to every pod's status.
type Reconciler struct {
	run.Replica
	API   API
	Store *state.Store

	// basis is the planner's, since changed.
	basis   string
	changed time.Time
	// probed is when the webhook was last tried, and took how long the last list took.
	probed time.Time
	took   time.Duration
}

// Watch wakes the reconciler when the affinity may have changed, when a NodeClaim may show an unprotected pod,
// and when a pool may be ready to lose its entry.
func (r *Reconciler) Watch(q run.Queue) {
	wake := run.WakeAfter(q, 0)
	r.Cache.OnInputs(wake)
	r.Store.OnReady(wake)
	r.Cache.Claims.OnChange(run.WakeAfter(q, settle))
	r.Cache.Pools.OnChange(run.WakeAfter(q, settle))
	wake()
}

// Reconcile lists the pods if that is due.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	planner, now := r.Cache.Planner(), r.Clock.Now()
	basis := planner.PodScanBasis()
	if !r.Store.Ready() {
		basis = ""
	}
	if basis != r.basis {
		r.basis, r.changed = basis, now
		r.Health.Pods.Set(plan.PodScan{})
	}
	if basis == "" {
		return reconcile.Result{}, nil
	}
	if wait := r.next(planner).Sub(now); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	working, err := r.probe(ctx, planner)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: afterConflict}, nil
	} else if err != nil {
		log.FromContext(ctx).Info("Cannot tell whether the pod webhook works", "cause", err.Error())
	}
	// Pods that were made while the webhook was down are found only by a list that begins once it is back.
	if r.probed = now; working || !now.Before(r.nextList(planner)) {
		scanner := planner.NewPodScanner(slices.Collect(r.Cache.EachPool))
		err := r.API.EachPod(ctx, scanner.Add)
		scan := scanner.Result(working, err)
		scan.Ended = r.Clock.Now()
		r.took = scan.Ended.Sub(now)
		r.Health.Pods.Set(scan)
	}
	return reconcile.Result{RequeueAfter: max(r.next(planner).Sub(r.Clock.Now()), time.Millisecond)}, nil
}

// next returns when to probe again.
func (r *Reconciler) next(planner *plan.Planner) time.Time {
	list, last, probe := r.nextList(planner), r.Health.Pods.Get(), r.probed.Add(recheckWebhook)
	if last.Basis != "" && !last.WebhookWorking && r.WebhookEnabled && probe.Before(list) {
		return probe
	}
	return list
}

func (r *Reconciler) nextList(planner *plan.Planner) time.Time {
	last := r.Health.Pods.Get()
	if last.Basis == "" {
		return r.changed.Add(settle)
	}
	pause := planner.Inputs().Interval()
	if last.Error != "" || planner.WithPods(last).WantsPodScan(r.Cache.EachPool, r.Cache.EachClaim) {
		pause = min(pause, max(shortestPause, pausePerList*r.took))
	}
	return last.Ended.Add(pause)
}

func (r *Reconciler) probe(ctx context.Context, planner *plan.Planner) (bool, error) {
	if !r.WebhookEnabled {
		return false, nil
	}
	// Any policy will do. The cache has its latest status.
	policy := planner.Inputs().Policies[0]
	if latest, exists := r.Cache.Policies.Get(policy.Name); exists {
		policy = latest
	}
	return r.API.ProbePodWebhook(ctx, policy)
}
