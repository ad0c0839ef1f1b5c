package controllers

import (
	"context"
	"encoding/json"
	"time"

	patchapply "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// dryRunTimeout and freshReadTimeout together stay within the API server's five seconds.
const dryRunTimeout = 2 * time.Second

// acceptedPatch returns the patch for the wanted decision, unless the cluster's other admission rules refuse that and
// accept the stored entry or none. Those rules run after us, and would fail the user's write for our entry. If they
// accept nothing, the entry is not what they object to, and the wanted decision stands. So it does when a dry run fails.
func (w *Webhook) acceptedPatch(
	ctx context.Context, request admission.Request, incoming cluster.NodePool, revision string, wanted plan.Decision, carryOver func() plan.Decision,
) ([]jsonpatch.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	wantedPatch, err := incoming.AdmissionPatch(wanted, revision)
	if err != nil {
		return nil, err
	}
	refusal := w.dryRun(ctx, request, incoming.Name, wantedPatch)
	if !cluster.IsRefusal(refusal) {
		return wantedPatch, nil
	}
	for _, fallback := range []plan.Decision{carryOver(), {}} {
		patch, err := incoming.AdmissionPatch(withRevision(fallback, revision))
		if err != nil {
			return nil, err
		}
		if err = w.dryRun(ctx, request, incoming.Name, patch); err == nil {
			log.FromContext(ctx).Info("Leaving out an entry that an admission rule refuses", "cause", refusal.Error())
			return patch, nil
		}
		if !cluster.IsRefusal(err) {
			break
		}
	}
	return wantedPatch, nil
}

func (w *Webhook) dryRun(ctx context.Context, request admission.Request, name string, operations []jsonpatch.Operation) error {
	object := request.Object.Raw
	if len(operations) > 0 {
		encoded, err := json.Marshal(operations)
		if err != nil {
			return err
		}
		patch, err := patchapply.DecodePatch(encoded)
		if err != nil {
			return err
		}
		if object, err = patch.Apply(object); err != nil {
			return err
		}
	}
	return w.API.DryRunPool(ctx, name, object, len(request.OldObject.Raw) > 0)
}
