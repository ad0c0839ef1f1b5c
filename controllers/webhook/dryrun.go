package webhook

import (
	"context"
	"encoding/json"
	"time"

	patchapply "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// dryRunTimeout and freshReadTimeout together stay within the API server's five seconds.
const dryRunTimeout = 2 * time.Second

// acceptedPatch returns the wanted patch, unless the cluster's other admission rules reject it and accept a fallback.
// Those rules run after us, and would fail the user's write for our entry. If they accept nothing, the entry is not
// what they object to, and the wanted patch stands. It also stands if a dry run cannot be made.
func (h *Handler) acceptedPatch(
	ctx context.Context, request admission.Request, incoming nodepool.NodePool, answer plan.Admission,
) ([]jsonpatch.Operation, error) {
	wanted, err := incoming.AdmissionPatch(answer)
	if err != nil || answer.Fallbacks == nil {
		return wanted, err
	}
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	rejection := h.dryRun(ctx, request, incoming.Name, wanted)
	if !kube.IsRejection(rejection) {
		return wanted, nil
	}
	for _, fallback := range answer.Fallbacks() {
		patch, err := incoming.AdmissionPatch(fallback)
		if err != nil {
			return nil, err
		}
		if err = h.dryRun(ctx, request, incoming.Name, patch); err == nil {
			log.FromContext(ctx).Info("Leaving out an entry that an admission rule refuses", "cause", rejection.Error())
			return patch, nil
		}
		if !kube.IsRejection(err) {
			break
		}
	}
	return wanted, nil
}

func (h *Handler) dryRun(ctx context.Context, request admission.Request, name string, operations []jsonpatch.Operation) error {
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
	return h.API.DryRunPool(ctx, name, object, len(request.OldObject.Raw) > 0)
}
