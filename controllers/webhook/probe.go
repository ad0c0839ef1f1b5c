package webhook

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

const probeInterval = 5 * time.Second

// Probe finds out when a webhook that was not working is back.
type Probe struct {
	run.Replica
	API   API
	Store *state.Store
}

// Watch wakes the probe when the webhook is found to be down.
func (r *Probe) Watch(q run.Queue) {
	r.Health.WebhookDown.OnChange(run.WakeAfter(q, time.Second))
	r.Store.OnReady(run.WakeAfter(q, 0))
	q.Add(reconcile.Request{})
}

// Reconcile sends a dry run through the API server, for as long as the webhook is thought broken.
func (r *Probe) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if !r.Health.WebhookDown.Get() || !r.Store.Ready() {
		return reconcile.Result{}, nil
	}
	working, err := r.probe(ctx)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case !working:
		return reconcile.Result{RequeueAfter: probeInterval}, nil
	}
	r.Health.WebhookDown.Set(false)
	return reconcile.Result{}, nil
}

// probe tries one pool after another, since an admission rule may reject every write to some.
func (r *Probe) probe(ctx context.Context) (working bool, err error) {
	for _, pool := range r.Cache.Pools.Names() {
		if working, err = r.API.ProbeWebhook(ctx, pool); !kube.IsRejection(err) {
			return working, err
		}
	}
	return err == nil, err
}
