package nodepool

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// atLimits reports whether a pool's limits leave no room for another node as large as its average one.
func atLimits(object *unstructured.Unstructured) bool {
	limits, used := amounts(object, "spec", "limits"), amounts(object, "status", "resources")
	for name, limit := range limits {
		if used[name] > 0 && limit-used[name] < used[name]/max(used["nodes"], 1) {
			return true
		}
	}
	return false
}

// amounts leaves out what is no quantity, such as a placeholder in a manifest.
func amounts(object *unstructured.Unstructured, path ...string) map[string]float64 {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	values, _ := field.(map[string]any)
	parsed := map[string]float64{}
	for name, value := range values {
		if quantity, err := resource.ParseQuantity(fmt.Sprint(value)); err == nil {
			parsed[name] = quantity.AsApproximateFloat64()
		}
	}
	return parsed
}
