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

// acceptedPatch returns the patch for the first of some decisions that the cluster's other admission rules accept.
// Those run after us, and would fail the user's write for our entry. If they accept none, the entry is not
// what they object to, and the first decision stands. So it does when a dry run fails.
func (w *Webhook) acceptedPatch(
	ctx context.Context, request admission.Request, incoming cluster.NodePool, revision string, decisions ...plan.Decision,
) ([]jsonpatch.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	var refusal error
	for _, d := range decisions {
		patch, err := incoming.AdmissionPatch(withRevision(d, revision))
		if err != nil {
			return nil, err
		}
		if err = w.dryRun(ctx, request, incoming.Name, patch); err == nil {
			if refusal != nil {
				log.FromContext(ctx).Info("Leaving out an entry that an admission rule refuses", "cause", refusal.Error())
			}
			return patch, nil
		}
		if refusal = err; !cluster.IsRefusal(err) {
			break
		}
	}
	return incoming.AdmissionPatch(withRevision(decisions[0], revision))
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
