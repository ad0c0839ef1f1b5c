// Package pods lists the pods for the planner, and finds out whether the webhook gives new ones the affinity.
package pods

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

const (
	// settle lets every replica hear of a change, and the pods that were admitted before it be stored.
	settle = 2 * time.Second
	// recheckWebhook is how often a webhook that is not working is tried again, unless it has been so for
	// longer than recheckIdle and no answer depends on it.
	recheckWebhook = 5 * time.Second
	recheckIdle    = time.Minute
	// While answers depend on the pods, they are listed again after pausePerList times as long as the last list
	// took, and after shortestPause at least.
	pausePerList  = 25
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

// Watch wakes the reconciler for whatever can make a list more urgent.
func (r *Reconciler) Watch(q run.Queue) {
	wake := run.WakeAfter(q, 0)
	r.Cache.OnInputs(wake)
	r.Store.OnReady(wake)
	cache.Subscribe(run.WakeAfter(q, settle), r.Cache.OnFacts, r.Cache.PoolEvents.OnChange)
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
	pools := r.Cache.AllFacts()
	due := r.due(pools, now)
	if due.needed && !now.Before(due.probe) {
		working, err := r.probe(ctx, planner)
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return reconcile.Result{RequeueAfter: afterConflict}, nil
		} else if err != nil {
			log.FromContext(ctx).Info("Cannot tell whether the pod webhook works", "cause", err.Error())
		}
		// Pods that were made while the webhook was down are found only by a list that begins once it is back.
		if r.probed = now; working || !now.Before(due.list) {
			r.list(ctx, planner.NewPodScanner(pools), working)
		}
		now = r.Clock.Now()
		due = r.due(pools, now)
	}
	wait := planner.UntilChange(now, pools...)
	if due.needed {
		wait = plan.Soonest(wait, max(due.probe.Sub(now), time.Millisecond))
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (r *Reconciler) list(ctx context.Context, scanner *plan.PodScanner, webhookWorks bool) {
	began := r.Clock.Now()
	scan := scanner.Result(webhookWorks, r.API.EachPod(ctx, scanner.Add))
	scan.Began, scan.Ended = began, r.Clock.Now()
	r.took = scan.Ended.Sub(began)
	r.Health.Pods.Set(scan)
}

// schedule is when to probe the webhook and to list the pods, if that is needed at all. Each list begins with a probe.
type schedule struct {
	needed      bool
	probe, list time.Time
}

func (r *Reconciler) due(pools []plan.PoolFacts, now time.Time) schedule {
	planner, last := r.PlannerWithPods(), r.Health.Pods.Get()
	urgency, pause := planner.PodScanUrgency(pools, now), planner.Inputs().Interval()
	switch urgency {
	case plan.Often:
		pause = min(pause, max(shortestPause, pausePerList*r.took))
	case plan.AtOnce:
		pause = max(settle, r.took)
	}
	s := schedule{needed: urgency != plan.NotNeeded, list: last.Ended.Add(pause)}
	if last.Basis == "" {
		s.list = r.changed.Add(settle)
	}
	s.probe = s.list
	retry := r.probed.Add(recheckWebhook)
	if urgency < plan.Often && now.Sub(r.changed) > recheckIdle {
		retry = r.probed.Add(recheckIdle)
	}
	if last.Basis != "" && !last.WebhookWorking && r.WebhookEnabled && retry.Before(s.list) {
		s.probe = retry
	}
	return s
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
