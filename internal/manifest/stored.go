package manifest

import (
	"context"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// Setting is a field of a policy, such as spec.protect, with its value.
type Setting struct{ Field, Value string }

func (s Setting) path() []string { return strings.Split(s.Field, ".") }

// changedDefaults are the defaults that a stored policy may be older than.
func changedDefaults() []Setting {
	spec := v1alpha1.TrunkCompatibilityPolicySpec{}.WithDefaults()
	return []Setting{
		{"spec.protect", string(spec.Protect)},
		{"spec.replaceNodes", string(spec.ReplaceNodes)},
		{"spec.stuckNodeClaims.action", string(spec.StuckNodeClaims.Action)},
	}
}

// DecodeOver is Decode for a policy that is applied over a stored one, which may be nil. An apply resets a field that the
// file omits only if the last apply had set it. So it also returns the stored settings that stay in place of a default.
func (p *Policy) DecodeOver(ctx context.Context, stored *unstructured.Unstructured) (v1alpha1.TrunkCompatibilityPolicy, []Setting, error) {
	var kept []Setting
	if stored != nil {
		for _, setting := range changedDefaults() {
			path := setting.path()
			value, found, _ := unstructured.NestedString(stored.Object, path...)
			if found && value != setting.Value && !mentions(p.JSON, path) && !lastApplySet(stored, path) {
				kept = append(kept, Setting{setting.Field, value})
			}
		}
	}
	policy, err := p.decode(ctx, kept)
	return policy, kept, err
}

// lastApplySet goes by the records of both kinds of apply: the client's and the server's.
func lastApplySet(stored *unstructured.Unstructured, path []string) bool {
	owned := lo.Map(path, func(name string, _ int) string { return "f:" + name })
	owns := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && mentions(entry.FieldsV1.GetRawBytes(), owned)
	}
	lastApplied := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	return mentions([]byte(lastApplied), path) || slices.ContainsFunc(stored.GetManagedFields(), owns)
}

// mentions reports whether a JSON document has a field, or a null in its place or above it, which clears it.
func mentions(document []byte, path []string) bool {
	var object map[string]any
	if utiljson.Unmarshal(document, &object) != nil {
		return false
	}
	for depth := range path {
		value, found, _ := unstructured.NestedFieldNoCopy(object, path[:depth+1]...)
		if !found || value == nil {
			return found
		}
	}
	return true
}
