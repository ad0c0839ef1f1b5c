package nodepool

import (
	"context"
	"encoding/json"
	"strings"

	jsonpatch "gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// kubectlManager is the field manager of `kubectl apply --server-side`.
const kubectlManager = "kubectl"

// entryCameFrom reports whether a client-side `kubectl apply` of a rendered manifest wrote the entry.
// That leaves our annotation behind, which would make the entry pass for the operator's.
func (p NodePool) entryCameFrom(lastApplied string) bool {
	if p.applier != "" || p.ListManager == "" || !strings.Contains(lastApplied, requirements.Marker) ||
		strings.Contains(lastApplied, v1alpha1.PoliciesAnnotation) ||
		p.Revision == (plan.Decision{Entry: p.Entry, Policies: p.Policies}).Revision() {
		return false
	}
	var manifest nodePoolSpec
	if json.Unmarshal([]byte(lastApplied), &manifest) != nil {
		return false
	}
	_, entry, _ := requirements.Split(manifest.Spec.Template.Spec.Requirements)
	return entry != nil && entry.Equal(p.Entry)
}

// restoreLastApplied undoes a side effect of applying in kubectl's name: the API server has recorded
// our request as the user's manifest, and its resource version would make a client-side apply fail.
func (c Client) restoreLastApplied(ctx context.Context, before, written NodePool) (NodePool, error) {
	if before.lastApplied == "" || written.lastApplied == "" || before.lastApplied == written.lastApplied {
		return written, nil
	}
	path := annotationPath(corev1.LastAppliedConfigAnnotation)
	restored, err := send(ctx, c.patch(written.Name, types.JSONPatchType, kube.FieldManager), []jsonpatch.Operation{
		jsonpatch.NewOperation("test", path, written.lastApplied),
		jsonpatch.NewOperation("replace", path, before.lastApplied),
	})
	if apierrors.IsInvalid(err) {
		return written, nil // the test failed: a deploy has recorded its own manifest since
	}
	// The caller judges our write, and not what others have done to the pool after it.
	if err == nil && !restored.Entry.Equal(written.Entry) {
		return written, nil
	}
	return restored, err
}
