package controllers

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

const probeInterval = 5 * time.Second

// ProbeReconciler finds out when a webhook that was not working is back.
type ProbeReconciler struct {
	Config
	board *board
}

// Reconcile sends a dry run through the API server, for as long as the webhook is thought broken.
func (r *ProbeReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if r.board.webhookTrouble.get() == "" {
		return reconcile.Result{}, nil
	}
	working, err := r.probe(ctx)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case !working:
		return reconcile.Result{RequeueAfter: probeInterval}, nil
	}
	r.board.webhookTrouble.set("")
	return reconcile.Result{}, nil
}

// probe tries one pool after another, since an admission rule may refuse every write to some.
func (r *ProbeReconciler) probe(ctx context.Context) (working bool, err error) {
	for _, pool := range r.Cache.Pools.Names() {
		if working, err = r.API.ProbeWebhook(ctx, pool); !cluster.IsRefusal(err) {
			return working, err
		}
	}
	return err == nil, err
}
