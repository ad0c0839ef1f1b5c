package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

const (
	// minAskGap keeps a storm of forged notices from becoming a storm of AWS calls.
	minAskGap = time.Second
	// firstRetry doubles after each failure, up to the policies' interval.
	firstRetry = 15 * time.Second
)

const eksNotAnswering = "EKS, which is optional, did not tell the platform"

// PlatformReconciler asks which platform the cluster is on. It has a worker of its own, so nothing
// else ever waits for AWS.
type PlatformReconciler struct {
	Config
	board *board

	// lastAnswered is when DescribeCluster last succeeded, or when we began to ask.
	lastAnswered time.Time
	retry        time.Duration
	askedFor     string
}

// Reconcile asks when the interval is up, a policy has changed, or a new notice needs its platform.
func (r *PlatformReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	last := r.board.sighting.get()
	interval, policies := r.shortestInterval(), r.Cache.PolicySpecs()
	gap := soonest(interval, r.retry)
	if policies != r.askedFor || r.Cache.SavedState().State.AwaitsPlatform(last) {
		gap = minAskGap
	}
	if wait := gap - r.Clock.Since(last.AskedAt); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	r.askedFor = policies
	r.ask(ctx, last, interval)
	return reconcile.Result{RequeueAfter: soonest(interval, r.retry)}, nil
}

func (r *PlatformReconciler) shortestInterval() (interval time.Duration) {
	for _, policy := range r.Cache.Policies.All() {
		interval = soonest(interval, policy.Spec.WithDefaults().Interval.Duration)
	}
	return cmp.Or(interval, v1alpha1.DefaultInterval)
}

func (r *PlatformReconciler) ask(ctx context.Context, last resolve.Sighting, interval time.Duration) {
	now := r.Clock.Now().UTC()
	sighting := resolve.Sighting{AskedAt: now, PreviousAt: cmp.Or(last.AskedAt, now)}
	var err error
	if sighting.ServerMinor, err = r.API.ServerMinor(ctx); err != nil {
		log.FromContext(ctx).Info("Cannot read the API server's version", "cause", err.Error())
	}
	if last.AskedAt.IsZero() {
		r.lastAnswered = now
		first := sighting
		first.Provisional = true
		r.board.sighting.set(first)
	}

	if sighting.Platform, err = r.describeCluster(ctx); err == nil {
		sighting.PreviousAt, r.lastAnswered, r.retry = r.lastAnswered, now, 0
		r.board.eksTrouble.set("")
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		r.retry = min(cmp.Or(2*r.retry, firstRetry), interval)
		trouble := fmt.Sprintf("%s: %v.", eksNotAnswering, err)
		if trouble != r.board.eksTrouble.get() || last.AskedAt.IsZero() {
			log.FromContext(ctx).Info("EKS did not tell the platform", "cause", cmp.Or(errors.Unwrap(err), err).Error())
		}
		r.board.eksTrouble.set(trouble)
	}
	r.board.sighting.set(sighting)
}

func (r *PlatformReconciler) describeCluster(ctx context.Context) (platform catalog.Platform, err error) {
	if r.ClusterName == "" {
		if r.ClusterName, err = r.API.ClusterName(ctx); err != nil {
			return catalog.Platform{}, err
		}
	}
	platform, err = r.EKS.Platform(ctx, r.ClusterName, r.Cache.Region())
	r.Metrics.EKSRequest(err)
	return platform, err
}
