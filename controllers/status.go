package controllers

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// StatusReconciler reports on every policy, in its status and to the metrics.
type StatusReconciler struct {
	Config
	board *board
	state *StateReconciler
}

// Reconcile writes each status that has changed.
func (r *StatusReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if !r.state.tried.Load() {
		return reconcile.Result{RequeueAfter: untilTried}, nil
	}
	now, planner, pools := r.Clock.Now(), r.Cache.Planner(), r.Cache.AllFacts()
	troubles := r.board.poolTroubles.all()
	around := plan.Circumstances{
		KarpenterMissing: r.Cache.KarpenterMissing(),
		EKSTrouble:       r.board.eksTrouble.get(),
		SaveTrouble:      r.board.saveTrouble.get(),
		DeletionTroubles: r.board.deletionTroubles.all(),
		WebhookTrouble:   r.board.webhookTrouble.get(),
	}
	findings := metrics.Findings{WebhookEnabled: r.WebhookEnabled, WebhookWorking: around.WebhookTrouble == ""}
	var changed []v1alpha1.TrunkCompatibilityPolicy
	for _, policy := range planner.Inputs().Policies {
		if cached, _ := r.Cache.Policies.Get(policy.Name); cached.UID == policy.UID && cached.Generation == policy.Generation {
			policy = cached // it has the latest status
		}
		report := planner.Report(planner.Policy(policy.Name), pools, troubles, now)
		status := planner.Status(&policy, report, around, now)
		findings.Policies = append(findings.Policies, metrics.PolicyFindings{Report: report, Status: status})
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
	return reconcile.Result{RequeueAfter: untilAnyStuck(planner, pools, now)}, nil
}
