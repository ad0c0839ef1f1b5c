package nodepool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

var (
	requirementsField = fieldpath.MakePathOrDie("spec", "template", "spec", "requirements")
	policiesField     = fieldpath.MakePathOrDie("metadata", "annotations", v1alpha1.PoliciesAnnotation)
)

// ownership is who manages a pool's fields.
type ownership struct {
	// ListManager is the last field manager, other than ours, to have written the requirements.
	ListManager string
	// ListShared says that a manager that applies the requirements server-side shares them with another.
	// Its deploys would conflict with that one as soon as the stored list had our entry.
	ListShared bool

	// listWritten is when ListManager last wrote the pool.
	listWritten   time.Time
	managedFields []metav1.ManagedFieldsEntry
	// applier is the manager that applied the requirements server-side, if we can stand in for it, and
	// applied is every other field that it owns, with its live value.
	applier string
	applied json.RawMessage
	// editor is a manager that has taken the list from a server-side applier by an update, as `kubectl edit` does.
	editor string
}

// EditedByHand reports whether the list's server-side applier would now conflict with an edit.
func (o ownership) EditedByHand() bool { return o.editor != "" }

// ForgetEdit lets the next write take the list from its editor, so that the applier meets no conflict.
func (o *ownership) ForgetEdit() { o.editor = "" }

func readOwnership(object *unstructured.Unstructured) (ownership, error) {
	o := ownership{managedFields: object.GetManagedFields()}
	oldestFirst := slices.SortedStableFunc(slices.Values(o.managedFields), func(a, b metav1.ManagedFieldsEntry) int {
		if a.Time == nil || b.Time == nil {
			return 0
		}
		return a.Time.Compare(b.Time.Time)
	})
	// Labels and annotations are always shared key by key, even where nobody owns a key.
	everyones := fieldpath.NewSet(policiesField, fieldpath.MakePathOrDie("metadata", "labels", ""))
	var appliers []metav1.ManagedFieldsEntry
	var applied *fieldpath.Set
	owners := 0
	for _, entry := range oldestFirst {
		if entry.FieldsV1 == nil || entry.Subresource != "" {
			continue
		}
		fields, err := fieldsOf(entry)
		if err != nil {
			return ownership{}, err
		}
		everyones = everyones.Union(fields)
		if !fields.Has(requirementsField) || isOurs(entry) {
			continue
		}
		owners++
		o.ListManager, o.listWritten = entry.Manager, lo.FromPtr(entry.Time).UTC()
		if entry.Operation == metav1.ManagedFieldsOperationApply {
			appliers, applied = append(appliers, entry), fields
		}
	}
	o.ListShared = len(appliers) > 0 && owners > 1
	if len(appliers) == 0 && slices.ContainsFunc(o.managedFields, isApplier) {
		o.editor = o.ListManager
	}
	// Nothing tells which of several appliers is still in use. The fields of one that last applied another
	// API version have other paths now, and applying in its name would delete those that have moved.
	if len(appliers) != 1 || appliers[0].APIVersion != object.GetAPIVersion() {
		return o, nil
	}
	var err error
	o.applier = appliers[0].Manager
	o.applied, err = json.Marshal(owned(object.Object, applied.Difference(fieldpath.NewSet(requirementsField)), everyones))
	return o, err
}

func isOurs(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == kube.FieldManager }

func isApplier(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := &fieldpath.Set{}
	if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
		return nil, fmt.Errorf("the managed fields of %s: %w", entry.Manager, err)
	}
	return fields, nil
}

// othersFields returns managedFields without what we own.
func (o ownership) othersFields() []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(slices.Clone(o.managedFields), isOurs)
}

// admittedFields returns managedFields without what we own, and with the annotation on the entry counted
// among the applier's fields. It then goes whenever a deploy replaces the list, so that an entry from
// `render` is not taken for the operator's.
func (o ownership) admittedFields(annotated bool) (entries []metav1.ManagedFieldsEntry, changed bool, err error) {
	entries = o.othersFields()
	changed = len(entries) != len(o.managedFields)
	i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == o.applier && isApplier(entry)
	})
	if i < 0 {
		return entries, changed, nil
	}
	fields, err := fieldsOf(entries[i])
	if err != nil || fields.Has(policiesField) == annotated {
		return entries, changed, err
	}
	if fields = fields.Difference(fieldpath.NewSet(policiesField)); annotated {
		fields.Insert(policiesField)
	}
	raw, err := fields.ToJSON()
	entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
	return entries, true, err
}
