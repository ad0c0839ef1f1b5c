// Package status reports on every policy, in its status and to the metrics.
package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
	"github.com/trunkcompat/trunkcompat/internal/report"
)

// API is the access to the cluster that the Reconciler needs.
type API interface {
	UpdateStatus(ctx context.Context, policy v1alpha1.TrunkCompatibilityPolicy) (v1alpha1.TrunkCompatibilityPolicy, error)
}

// Reconciler works on all policies at once.
type Reconciler struct {
	run.Replica
	API   API
	Store *state.Store
}

// Watch wakes the reconciler for anything that a status tells.
func (r *Reconciler) Watch(q run.Queue) {
	wake := run.WakeAfter(q, 100*time.Millisecond)
	cache.Subscribe(wake, r.Cache.OnInputs, r.Cache.OnFacts, r.Cache.Policies.OnChange, r.Cache.PoolEvents.OnChange,
		r.Health.OnChange, r.Store.OnReady)
	wake()
}

// Reconcile writes each status that has changed.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if !r.Store.Ready() {
		r.Metrics.Withdraw()
		return reconcile.Result{}, nil
	}
	now, planner, pools := r.Clock.Now(), r.PlannerWithPods(), r.Cache.AllFacts()
	problems := r.Health.Problems()
	problems.KarpenterMissing = r.Cache.KarpenterMissing()
	findings := metrics.Findings{WebhookEnabled: r.WebhookEnabled, WebhookWorking: !problems.WebhookDown, Pods: planner.Pods()}
	var changed []v1alpha1.TrunkCompatibilityPolicy
	reporter := report.NewReporter(planner.Inputs(), problems, now)
	for summary := range planner.Summarize(pools, now) {
		if summary.AwaitsPods {
			findings.Keep(summary.Policy.Name)
			continue // the list takes seconds, and a status without it would only flap
		}
		policy := *summary.Policy.Object
		if cached, _ := r.Cache.Policies.Get(policy.Name); cached.UID == policy.UID && cached.Generation == policy.Generation {
			policy = cached // it has the latest status
		}
		status := reporter.Status(&policy, summary)
		findings.Add(summary, status)
		if !equality.Semantic.DeepEqual(status, policy.Status) {
			policy.Status = status
			changed = append(changed, policy)
		}
	}
	r.Metrics.Publish(findings)

	var errs []error
	for _, policy := range changed {
		// After a conflict the watch brings the newer policy, and with it another pass.
		if written, err := r.API.UpdateStatus(ctx, policy); err == nil {
			r.Cache.Policies.Wrote(written.Name, written, written.ResourceVersion)
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("the status of policy %s: %w", policy.Name, err))
		}
	}
	if len(errs) > 0 {
		return reconcile.Result{}, errors.Join(errs...)
	}
	return reconcile.Result{RequeueAfter: planner.UntilChange(now, pools...)}, nil
}
