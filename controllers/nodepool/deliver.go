package nodepool

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// maxUnanswered is how often the leader asks a webhook that is behind, before it patches the pool itself.
const maxUnanswered = 5

var (
	errWebhookBehind = errors.New("the webhook's replica plans another entry")
	errPatchUndone   = errors.New("an admission webhook changed the entry as it was written")
)

// deliver gets a decision into a pool: through the webhook if that works, and else directly.
func (r *Reconciler) deliver(ctx context.Context, pool nodepool.NodePool, d plan.Decision, past *history) (nodepool.NodePool, error) {
	// If several field managers own the requirements, patch directly: only that leaves a single owner.
	if r.WebhookEnabled && !pool.ListShared && !r.Health.WebhookDown.Get() && past.unanswered < maxUnanswered {
		revision := d.Revision()
		answer, err := r.API.AskWebhook(ctx, pool, revision)
		switch done := r.wrote(metrics.ViaWebhook, answer, d, err); {
		case done || err != nil:
			return answer, err
		case answer.Revision != revision:
			// The webhook turns a revision down when its own plan differs, which a moment usually cures.
			past.unanswered++
			return answer, errWebhookBehind
		}
		r.Health.WebhookDown.Set(true)
		pool = answer
	}
	patched, err := r.API.PatchPool(ctx, pool, d)
	if !r.wrote(metrics.ViaPatch, patched, d, err) && err == nil {
		err = errPatchUndone
	}
	return patched, err
}

// wrote takes note of a write, and reports whether the pool now holds the decision.
func (r *Reconciler) wrote(via metrics.Via, pool nodepool.NodePool, d plan.Decision, err error) bool {
	result := metrics.WriteSuccess
	switch {
	case apierrors.IsConflict(err):
		result = metrics.WriteConflict
	case err != nil:
		result = metrics.WriteError
	case !d.SatisfiedBy(pool.Pool):
		result = metrics.WriteIneffective
	}
	r.Metrics.Write(via, result)
	if err == nil {
		r.Cache.Pools.Wrote(pool.Name, pool, pool.ResourceVersion)
	}
	return result == metrics.WriteSuccess
}
