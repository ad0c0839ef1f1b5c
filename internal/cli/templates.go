package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// storedTemplates keeps what the cache leaves out, and what it takes to compare a manifest with the running nodes.
type storedTemplates struct {
	mu          sync.Mutex
	byPool      map[string]plan.Template
	claimLabels map[string]map[string]string
}

func newStoredTemplates() *storedTemplates {
	return &storedTemplates{byPool: map[string]plan.Template{}, claimLabels: map[string]map[string]string{}}
}

func (s *storedTemplates) inspect(object runtime.Object) {
	custom, ok := object.(*unstructured.Unstructured)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch custom.GetKind() {
	case "NodePool":
		s.byPool[custom.GetName()] = templateOf(custom.Object)
	case "NodeClaim":
		s.claimLabels[custom.GetName()] = custom.GetLabels()
	}
}

// drifts lists the nodes that deploying a manifest would replace by itself.
func (s *storedTemplates) drifts(pool subject) []plan.Drift {
	if pool.source == nil || pool.Stored == nil {
		return nil
	}
	var object map[string]any
	_ = utiljson.Unmarshal(pool.source.JSON, &object) // it has been parsed as a NodePool already
	edit := plan.Edit{Before: s.byPool[pool.Pool.Name], After: templateOf(object)}
	edit.After.Placeholders = slices.Clone(pool.source.Placeholders)
	if pool.source.UnknownTemplateLabels {
		edit.After.Placeholders = append(edit.After.Placeholders, "spec.template.metadata.labels")
	}
	for path, value := range edit.After.Fields {
		if value != edit.Before.Fields[path] && (strings.Contains(value, "$") || strings.Contains(value, "{{")) {
			edit.After.Placeholders = append(edit.After.Placeholders, path)
		}
	}
	return edit.Drifts(pool.Claims, s.claimLabels)
}

func templateOf(pool map[string]any) plan.Template {
	// The API server fills in this default.
	t := plan.Template{Fields: map[string]string{"spec.template.spec.expireAfter": canonical("expireAfter", "720h")}}
	for _, part := range []string{"metadata", "spec"} {
		found, _, _ := unstructured.NestedFieldNoCopy(pool, "spec", "template", part)
		fields, _ := found.(map[string]any)
		for name, value := range fields {
			if name == "requirements" {
				var list []requirements.Requirement
				_ = json.Unmarshal([]byte(asJSON(value)), &list) // the pool's own decoding reports a bad list
				t.Requirements, _, _ = requirements.Split(list)
			} else if text := canonical(name, value); text != "" {
				t.Fields["spec.template."+part+"."+name] = text
			}
		}
	}
	return t
}

// canonical is equal for values that Karpenter hashes alike. It ignores order, empty values and how a duration is spelled.
func canonical(name string, value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
	case string:
		if d, err := time.ParseDuration(value); err == nil && (name == "expireAfter" || name == "terminationGracePeriod") {
			return d.String()
		}
		return value
	case []any:
		for _, item := range value {
			parts = append(parts, canonical("", item))
		}
	case map[string]any:
		for key, item := range value {
			// A label or annotation counts even if it is empty.
			if text := canonical("", item); text != "" || name == "labels" || name == "annotations" {
				parts = append(parts, key+"="+cmp.Or(text, `""`))
			}
		}
	default:
		return asJSON(value)
	}
	if len(parts) == 0 {
		return ""
	}
	slices.Sort(parts)
	return asJSON(parts)
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // it came from JSON
	return string(data)
}
