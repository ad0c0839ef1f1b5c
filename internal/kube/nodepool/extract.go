package nodepool

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// owned cuts a value down to one manager's fields. client-go's extractor would need the CRD's schema;
// here the fields of all the managers show which maps and lists are shared item by item.
func owned(live any, fields, everyones *fieldpath.Set) any {
	switch live := live.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, child := range live {
			if part, ok := ownedChild(child, fields, everyones, fieldpath.PathElement{FieldName: &name}); ok {
				kept[name] = part
			}
		}
		return kept
	case []any:
		elements := slices.AppendSeq(slices.Collect(fields.Members.All()), fields.Children.All())
		kept := []any{}
		for _, item := range live {
			if i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return names(element, item) }); i >= 0 {
				part, _ := ownedChild(item, fields, everyones, elements[i])
				kept = append(kept, withKey(part, elements[i]))
			}
		}
		return kept
	default:
		return live
	}
}

func ownedChild(child any, fields, everyones *fieldpath.Set, element fieldpath.PathElement) (any, bool) {
	_, ownsParts := fields.Children.Get(element)
	if !ownsParts && !fields.Members.Has(element) {
		return nil, false
	}
	// A manager that applied an empty map owns the map, and not what others have put into it.
	if parts, divisible := everyones.Children.Get(element); divisible {
		return owned(child, fields.WithPrefix(element), parts), true
	}
	return child, true
}

// names reports whether a path element stands for a list's item, by its value or by its key.
func names(element fieldpath.PathElement, item any) bool {
	if element.Key == nil {
		return element.Value != nil && value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}

// withKey puts back the fields that identify a list's item, which its manager need not own.
func withKey(part any, element fieldpath.PathElement) any {
	fields, isMap := part.(map[string]any)
	if !isMap || element.Key == nil {
		return part
	}
	fields = maps.Clone(fields)
	for _, key := range *element.Key {
		fields[key.Name] = key.Value.Unstructured()
	}
	return fields
}
