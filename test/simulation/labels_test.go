package simulation

import (
	"slices"
	"strings"
)

// label gives the value that Karpenter puts on a node of some type.
func label(key, name string) (value string, known bool) {
	family, _, _ := strings.Cut(name, ".")
	switch {
	case key == keyType:
		return name, true
	case key == keyFamily:
		return family, true
	case key == keyArch && strings.HasSuffix(family, "g"):
		return "arm64", true
	default:
		return "amd64", key == keyArch
	}
}

// admits reports whether a type passes a requirement. A missing entry admits everything.
func (r *requirement) admits(name string) bool {
	if r == nil {
		return true
	}
	value, known := label(r.Key, name)
	return !known || r.Operator == "Exists" || slices.Contains(r.Values, value) == (r.Operator == "In")
}

func family(name string) string {
	value, _ := label(keyFamily, name)
	return value
}
