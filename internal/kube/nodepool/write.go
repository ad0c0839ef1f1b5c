package nodepool

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// poolPatch is a JSON merge patch. Its resource version is the optimistic lock.
type poolPatch struct {
	Metadata struct {
		ResourceVersion string                      `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string          `json:"annotations,omitempty"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Template struct {
			Spec struct {
				Requirements []json.RawMessage `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec,omitzero"`
}

func newPoolPatch(pool NodePool) *poolPatch {
	patch := &poolPatch{}
	patch.Metadata.ResourceVersion = pool.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{}
	return patch
}

// annotate sets an annotation, or removes it if the value is empty.
func (p *poolPatch) annotate(key, value string) *poolPatch {
	p.Metadata.Annotations[key] = lo.EmptyableToPtr(value)
	return p
}

// AskWebhook sets only the revision annotation, and returns the pool as the webhook has left it.
func (c Client) AskWebhook(ctx context.Context, pool NodePool, revision string) (NodePool, error) {
	return c.mergePool(ctx, pool.Name, newPoolPatch(pool).annotate(v1alpha1.RevisionAnnotation, revision), kube.FieldManager)
}

// ProbeWebhook reports whether the webhook sees writes to a pool. It stores nothing.
func (c Client) ProbeWebhook(ctx context.Context, name string) (bool, error) {
	const unwanted = "probe"
	dryRun := c.patch(name, types.MergePatchType, kube.FieldManager).Param("dryRun", metav1.DryRunAll)
	answer, err := send(ctx, dryRun, newPoolPatch(NodePool{}).annotate(v1alpha1.RevisionAnnotation, unwanted))
	return err == nil && answer.Revision != unwanted, err
}

// PatchPool writes a decision into a pool directly. Call TidyPool if the result HasLeftovers.
func (c Client) PatchPool(ctx context.Context, pool NodePool, d plan.Decision) (NodePool, error) {
	list, err := pool.requirementsWith(d.Entry)
	if err != nil {
		return NodePool{}, err
	}
	patch := newPoolPatch(pool).
		annotate(v1alpha1.PoliciesAnnotation, strings.Join(d.Policies, ",")).
		annotate(v1alpha1.RevisionAnnotation, "")
	switch listChanges := !d.Entry.Equal(pool.Entry) || pool.Untidy; {
	// A lost annotation is put back without an owner, or the deploy that dropped it would do so every time.
	case pool.applier != "" && (listChanges || (len(d.Policies) > 0 && len(pool.Policies) > 0)):
		return c.applyAsOwner(ctx, pool, list, d)
	case listChanges && pool.EditedByHand():
		// The list stays the editor's, so that the next unforced apply conflicts and does not erase the edit.
		if patch.Spec.Template.Spec.Requirements = list; d.Entry == nil {
			patch.annotate(v1alpha1.RevisionAnnotation, plan.NoEntryRevision)
		}
		return c.mergePool(ctx, pool.Name, patch, pool.editor)
	case listChanges:
		patch.Spec.Template.Spec.Requirements = list
	}
	return c.mergePool(ctx, pool.Name, patch, kube.FieldManager)
}

// applyAsOwner writes the list under the name of the manager that applied it, along with the live
// values of its other fields. A patch under our own name would take the list away, and that manager's
// deploys would conflict until a second patch gave it back.
func (c Client) applyAsOwner(ctx context.Context, pool NodePool, list []json.RawMessage, d plan.Decision) (NodePool, error) {
	config := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(pool.applied, &config.Object); err != nil {
		return NodePool{}, err
	}
	config.SetGroupVersionKind(kube.NodePools.GroupVersion().WithKind("NodePool"))
	config.SetName(pool.Name)
	config.SetResourceVersion(pool.ResourceVersion)
	// With a UID the apply cannot bring a deleted pool back.
	config.SetUID(pool.UID)
	annotations := map[string]string{v1alpha1.PoliciesAnnotation: strings.Join(d.Policies, ",")}
	if d.Entry == nil {
		// An apply cannot remove an annotation that it does not own, so blank it for TidyPool to remove.
		// The revision tells the webhook that the entry is not missing by accident.
		annotations[v1alpha1.RevisionAnnotation] = plan.NoEntryRevision
	}
	config.SetAnnotations(lo.Assign(config.GetAnnotations(), annotations))
	var entries []any
	if err := utiljson.Unmarshal([]byte(asJSON(list)), &entries); err != nil {
		return NodePool{}, err
	}
	if err := unstructured.SetNestedField(config.Object, entries, requirementsPath...); err != nil {
		return NodePool{}, err
	}
	written, err := send(ctx, c.patch(pool.Name, types.ApplyPatchType, pool.applier).Param("force", "true"), config)
	if err != nil {
		return NodePool{}, err
	}
	return c.restoreLastApplied(ctx, pool, written)
}

// TidyPool gives up every field that we own, and removes the annotations that no entry needs.
func (c Client) TidyPool(ctx context.Context, pool NodePool) (NodePool, error) {
	patch := newPoolPatch(pool).annotate(v1alpha1.RevisionAnnotation, "")
	if len(pool.Policies) == 0 {
		patch.annotate(v1alpha1.PoliciesAnnotation, "")
	}
	others := pool.othersFields()
	if len(others) == 0 {
		// The API server ignores an empty list, and takes one empty entry to mean it.
		others = []metav1.ManagedFieldsEntry{{}}
	}
	patch.Metadata.ManagedFields = others
	return c.mergePool(ctx, pool.Name, patch, kube.FieldManager)
}

// ReleasePool takes the operator's entry and annotations off a pool, and reports whether there was an
// entry to take. One that `render` wrote stays.
func (c Client) ReleasePool(ctx context.Context, name string) (released bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pool, err := c.GetPool(ctx, name)
		if err == nil && len(pool.Policies) > 0 {
			hadEntry := pool.Entry != nil
			if pool, err = c.PatchPool(ctx, pool, plan.Decision{}); err == nil && pool.Entry != nil {
				return errors.New("the operator's webhook put the entry back")
			}
			released = released || (err == nil && hadEntry)
		}
		if err == nil && pool.HasLeftovers() {
			_, err = c.TidyPool(ctx, pool)
		}
		return err
	})
	return released, err
}

func (c Client) mergePool(ctx context.Context, name string, patch *poolPatch, manager string) (NodePool, error) {
	return send(ctx, c.patch(name, types.MergePatchType, manager), patch)
}
