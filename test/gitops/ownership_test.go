package gitops_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var narrow = plan.Decision{Entry: &requirements.Entry{Operator: requirements.In, Types: []string{"m5.large"}}, Policies: []string{"default"}}

// step is something that a user or a controller does to a pool.
type step func(t *testing.T, l *lab.Lab, name string)

// with returns the usual pool with YAML merged into it.
func with(t *testing.T, name, extra string) *unstructured.Unstructured {
	var merge func(into, from map[string]any)
	merge = func(into, from map[string]any) {
		for key, value := range from {
			if below, ok := into[key].(map[string]any); ok {
				merge(below, value.(map[string]any))
			} else {
				into[key] = value
			}
		}
	}
	pool := lab.NewPool(name).Object()
	merge(pool.Object, parse(t, extra))
	return pool
}

func parse(t *testing.T, text string) (fields map[string]any) {
	lab.Must(t, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

func deploys(d tool, extra string) step {
	return func(t *testing.T, l *lab.Lab, name string) { lab.Must(t, d.run(t, l, with(t, name, extra))) }
}

func applies(manager, extra string) step {
	return func(t *testing.T, l *lab.Lab, name string) {
		lab.Must(t, l.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(with(t, name, extra)), client.FieldOwner(manager)))
	}
}

func appliesOnly(manager, fields string) step {
	return func(t *testing.T, l *lab.Lab, name string) {
		part := &unstructured.Unstructured{Object: parse(t, fields)}
		part.SetGroupVersionKind(fixture.NodePoolKind)
		part.SetName(name)
		lab.Must(t, l.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(part), client.FieldOwner(manager)))
	}
}

func patches(manager, fields string) step {
	return func(t *testing.T, l *lab.Lab, name string) {
		patch, err := yaml.YAMLToJSON([]byte(fields))
		lab.Must(t, err)
		lab.Must(t, l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, name), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(manager)))
	}
}

// usersPart is what no write of ours may change: every value, and who manages which.
type usersPart struct {
	Object  map[string]any
	List    []fixture.Requirement
	Managed map[string][]string
}

func usersPartOf(t *testing.T, pool lab.Pool) usersPart {
	part := usersPart{Object: pool.DeepCopy().Object, List: pool.UserRequirements(), Managed: map[string][]string{}}
	ours := [][]string{
		{"spec", "template", "spec", "requirements"},
		{"metadata", "annotations", v1alpha1.PoliciesAnnotation},
		{"metadata", "managedFields"}, {"metadata", "resourceVersion"}, {"metadata", "generation"},
	}
	for _, path := range ours {
		unstructured.RemoveNestedField(part.Object, path...)
	}
	if annotations, _, _ := unstructured.NestedMap(part.Object, "metadata", "annotations"); len(annotations) == 0 {
		unstructured.RemoveNestedField(part.Object, "metadata", "annotations")
	}
	// The API server stores no empty map of labels or annotations, and rewrites kubectl's record of the
	// last apply whoever owns it.
	ignored := []string{
		".spec.template.spec.requirements", ".metadata.annotations", ".metadata.labels",
		".metadata.annotations." + v1alpha1.PoliciesAnnotation, ".metadata.annotations." + corev1.LastAppliedConfigAnnotation,
	}
	for _, entry := range pool.GetManagedFields() {
		fields := &fieldpath.Set{}
		lab.Must(t, fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())))
		manager := entry.Manager + "/" + string(entry.Operation)
		for path := range fields.Leaves().All() {
			if !slices.Contains(ignored, path.String()) {
				part.Managed[manager] = append(part.Managed[manager], path.String())
			}
		}
	}
	return part
}

func TestDirectPatchChangesNothingOfTheUsers(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	account, err := l.ServiceAccount(t.Context(), lab.Namespace, "trunkcompat")
	lab.Must(t, err)
	api, err := kube.NewClient(account.Config, lab.Namespace)
	lab.Must(t, err)
	operator := nodepool.NewClient(api)
	const (
		rich = `
metadata:
  labels: {team: a}
  annotations: {note: "<é>", blank: ""}
  finalizers: [example.com/a]
  ownerReferences: [{apiVersion: v1, kind: Namespace, name: a, uid: a, controller: true}]
spec:
  weight: 7
  limits: {cpu: 9007199254740991, memory: 1Ti}
  disruption: {consolidateAfter: 1m, budgets: [{nodes: "1", reasons: [Drifted]}]}
  template:
    metadata: {labels: {tier: a}, annotations: {note: a}}
    spec: {taints: [{key: a, effect: NoSchedule}], startupTaints: []}`
		others = `
metadata:
  labels: {cost: b}
  annotations: {karpenter.sh/nodepool-hash: "1"}
spec:
  limits: {nvidia.com/gpu: 4}
  template: {metadata: {annotations: {other: b}}}`
		othersItems = `metadata: {finalizers: [example.com/b], ownerReferences: [{apiVersion: v1, kind: Namespace, name: b, uid: b}]}`
		empty       = `{metadata: {labels: {}, annotations: {}}, spec: {limits: {}, template: {metadata: {annotations: {}}}}}`
		null        = `{metadata: {labels: null, annotations: null}}`
		edited      = `spec: {template: {spec: {requirements: [{key: kubernetes.io/os, operator: Exists}]}}}`
	)
	for _, c := range []struct {
		name  string
		steps []step
		// next must meet no conflict afterwards.
		next step
	}{
		{"defaults", []step{applies("a", "")}, applies("a", "")},
		{"every-kind-of-field", []step{applies("a", rich), patches("b", others), appliesOnly("c", othersItems)}, applies("a", rich)},
		{"shared-fields", []step{applies("a", rich), appliesOnly("b", "spec: {weight: 7}")}, applies("a", rich)},
		{"field-taken-by-an-edit", []step{applies("a", rich), patches("kubectl-edit", "spec: {weight: 8}")}, applies("a", "")},
		{"empty-maps", []step{applies("a", empty)}, applies("a", empty)},
		{"empty-maps-that-others-fill", []step{applies("a", empty), patches("b", others)}, applies("a", empty)},
		{"null-maps-that-others-fill", []step{applies("a", null), patches("b", others)}, applies("a", null)},
		{"two-appliers", []step{applies("a", rich), applies("b", "")}, applies("a", rich)},
		{"two-appliers-and-the-later-one-deploys", []step{applies("a", rich), applies("b", "")}, applies("b", "")},
		{"list-taken-by-an-edit", []step{applies("a", rich), patches("kubectl-edit", edited)}, patches("kubectl-edit", edited)},
		{"no-managed-fields", []step{applies("a", rich), patches("b", "metadata: {managedFields: [{}]}")}, deploys(clientSide, rich)},
		{"being-deleted", []step{applies("a", rich), func(t *testing.T, l *lab.Lab, name string) {
			lab.Must(t, l.Client.Delete(t.Context(), fixture.Named(fixture.NodePoolKind, name)))
		}}, applies("a", rich)},
		{"client-side", []step{deploys(clientSide, rich), patches("b", others)}, deploys(serverSide, rich)},
		{"client-side-then-server-side", []step{deploys(clientSide, rich), deploys(serverSide, rich)}, deploys(serverSide, rich)},
		{"client-side-then-server-side-and-back", []step{deploys(clientSide, rich), deploys(serverSide, rich)}, deploys(clientSide, rich)},
		{"helm", []step{deploys(helm, rich), patches("b", others)}, deploys(helm, rich)},
		{"helm-with-empty-maps", []step{deploys(helm, empty), patches("b", others)}, deploys(helm, empty)},
		{"helm-client-side", []step{deploys(tool{run: helmUpgrade("--server-side=false")}, rich)}, deploys(helm, rich)},
		{"flux", []step{deploys(flux, rich), patches("b", others)}, deploys(flux, rich)},
		{"flux-after-client-side", []step{deploys(clientSide, rich), deploys(flux, rich)}, deploys(flux, rich)},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, do := range c.steps {
				do(t, l, c.name)
			}
			defer patches("b", "metadata: {finalizers: null}")(t, l, c.name)
			before := usersPartOf(t, l.Pool(t, c.name))
			for _, write := range []struct {
				plan.Decision
				want lab.Entry
			}{{narrow, lab.Narrow}, {plan.Decision{}, lab.None}, {narrow, lab.Narrow}} {
				pool, err := operator.GetPool(t.Context(), c.name)
				lab.Must(t, err)
				pool, err = operator.PatchPool(t.Context(), pool, write.Decision)
				lab.Must(t, err)
				if pool.HasLeftovers() {
					_, err = operator.TidyPool(t.Context(), pool)
					lab.Must(t, err)
				}
				after := l.Pool(t, c.name)
				lab.Must(t, expectEntry(after, write.want))
				if diff := cmp.Diff(before, usersPartOf(t, after)); diff != "" {
					t.Fatalf("writing the entry %s also changed:\n%s", write.want, diff)
				}
			}
			c.next(t, l, c.name)
		})
	}
}

func TestDirectPatchFromAnOldReadIsRefused(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	api, err := kube.NewClient(l.Config, lab.Namespace)
	lab.Must(t, err)
	operator := nodepool.NewClient(api)
	remove := func(t *testing.T, l *lab.Lab, name string) {
		lab.Must(t, l.Client.Delete(t.Context(), fixture.Named(fixture.NodePoolKind, name)))
	}
	creates := func(t *testing.T, l *lab.Lab, name string) { lab.Must(t, l.Create(t.Context(), with(t, name, ""))) }
	for kind, create := range map[string]step{"applied": applies("a", ""), "created": creates} {
		for change, meanwhile := range map[string][]step{
			"edited":   {patches("b", "spec: {weight: 1}")},
			"deleted":  {remove},
			"replaced": {remove, create},
		} {
			name := kind + "-then-" + change
			t.Run(name, func(t *testing.T) {
				create(t, l, name)
				stale, err := operator.GetPool(t.Context(), name)
				lab.Must(t, err)
				for _, do := range meanwhile {
					do(t, l, name)
				}
				if _, err := operator.PatchPool(t.Context(), stale, narrow); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
					t.Errorf("the write: %v", err)
				}
				if now, err := operator.GetPool(t.Context(), name); now.Entry != nil || apierrors.IsNotFound(err) != (change == "deleted") {
					t.Errorf("afterwards the entry is %v: %v", now.Entry, err)
				}
			})
		}
	}
}
