// Package platform asks which EKS platform the cluster is on.
package platform

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/controllers/health"
	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

const (
	// minAskGap keeps a storm of forged notices from becoming a storm of AWS calls.
	minAskGap = time.Second
	// firstRetry doubles after each failure, up to the policies' interval.
	firstRetry = 15 * time.Second
)

// API is the access to the cluster that the Reconciler needs.
type API interface {
	ServerMinor(ctx context.Context) (string, error)
	ClusterName(ctx context.Context) (string, error)
}

// EKS tells a cluster's platform.
type EKS interface {
	Platform(ctx context.Context, cluster, nodesRegion string) (catalog.Platform, error)
}

// Reconciler has a worker of its own, so that nothing else ever waits for AWS.
type Reconciler struct {
	run.Replica
	API API
	EKS EKS
	// Observed is the latest answer.
	Observed health.Observable[resolve.PlatformObservation]

	// lastAnswered is when DescribeCluster last succeeded, or when we began to ask.
	lastAnswered time.Time
	retry        time.Duration
	askedFor     uint64
}

// Watch wakes the reconciler when a policy or the state changes.
func (r *Reconciler) Watch(q run.Queue) {
	wake := run.WakeAfter(q, 0)
	r.Cache.OnInputs(wake)
	wake()
}

// Reconcile asks when the interval is up, a policy has changed, or a new notice needs its platform.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if r.StandsAside() {
		return reconcile.Result{RequeueAfter: minAskGap}, nil
	}
	last := r.Observed.Get()
	interval, policies := r.Cache.Planner().Inputs().Interval(), r.Cache.SpecsGeneration()
	gap := plan.Soonest(interval, r.retry)
	if policies != r.askedFor || r.Cache.SavedState().State.AwaitsPlatform(last) {
		gap = minAskGap
	}
	if wait := gap - r.Clock.Since(last.AskedAt); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	r.askedFor = policies
	r.ask(ctx, last, interval)
	return reconcile.Result{RequeueAfter: plan.Soonest(interval, r.retry)}, nil
}

func (r *Reconciler) ask(ctx context.Context, last resolve.PlatformObservation, interval time.Duration) {
	now := r.Clock.Now().UTC()
	observed := resolve.PlatformObservation{AskedAt: now, PreviousAt: cmp.Or(last.AskedAt, now)}
	var err error
	if observed.ServerMinor, err = r.API.ServerMinor(ctx); err != nil {
		log.FromContext(ctx).Info("Cannot read the API server's version", "cause", err.Error())
	}
	if last.AskedAt.IsZero() {
		r.lastAnswered = now
		first := observed
		first.Provisional = true
		r.Observed.Set(first)
	}

	if observed.Platform, err = r.describeCluster(ctx); err == nil {
		observed.PreviousAt, r.lastAnswered, r.retry = r.lastAnswered, now, 0
		r.Health.EKSError.Set("")
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		r.retry = min(cmp.Or(2*r.retry, firstRetry), interval)
		if err.Error() != r.Health.EKSError.Get() || last.AskedAt.IsZero() {
			log.FromContext(ctx).Info("EKS did not tell the platform", "cause", cmp.Or(errors.Unwrap(err), err).Error())
		}
		r.Health.EKSError.Set(err.Error())
	}
	r.Observed.Set(observed)
}

func (r *Reconciler) describeCluster(ctx context.Context) (platform catalog.Platform, err error) {
	if r.ClusterName == "" {
		if r.ClusterName, err = r.API.ClusterName(ctx); err != nil {
			return catalog.Platform{}, err
		}
	}
	platform, err = r.EKS.Platform(ctx, r.ClusterName, r.Cache.Region())
	r.Metrics.EKSRequest(err)
	return platform, err
}
