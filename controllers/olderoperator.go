package controllers

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

// recheckOlderOperator is a poll, because a Lease expires without a write.
const recheckOlderOperator = 2 * time.Second

// olderOperator returns the namespace of an operator that acts in place of this one, or "".
func (c Config) olderOperator() string { return c.Cache.OlderOperator(c.Namespace, c.Clock.Now()) }

// StandsAside reports whether an older operator runs in another namespace. This one then writes nothing.
func (o *Operator) StandsAside() bool {
	older := o.config.olderOperator()
	if older != "" {
		o.State.tried.Store(false)
		o.State.caughtUp.Store(false)
	}
	o.board.olderOperator.set(older)
	return older != ""
}

// unlessStandingAside puts a reconciler's work off for as long as an older operator runs.
func (o *Operator) unlessStandingAside(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if o.StandsAside() {
			return reconcile.Result{RequeueAfter: recheckOlderOperator}, nil
		}
		return r.Reconcile(ctx, request)
	})
}

func (o *Operator) reportStandingAside(logger logr.Logger) {
	o.config.Cache.Leases.Subscribe(func(cluster.Change[cluster.Lease]) { o.StandsAside() })
	o.board.olderOperator.subscribe(func() {
		if older := o.board.olderOperator.get(); older != "" {
			o.config.Metrics.Withdraw()
			logger.Info("Another trunkcompat operator with an older Lease is running, so this one writes nothing. Uninstall one of them.", "otherNamespace", older)
		} else {
			logger.Info("No older trunkcompat operator is running any more")
		}
	})
}
