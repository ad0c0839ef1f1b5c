package simulation

import (
	"slices"
	"strconv"
	"strings"
)

// The true labels of each type, and how a requirement reads them.

const (
	keyType   = "node.kubernetes.io/instance-type"
	keyFamily = "karpenter.k8s.aws/instance-family"
	keyArch   = "kubernetes.io/arch"
	keyCPUs   = "karpenter.k8s.aws/instance-cpu"
	keyMemory = "karpenter.k8s.aws/instance-memory"
)

var hardware = map[string]struct{ cpus, memoryMiB string }{
	"t3.small": {"2", "2048"}, "c3.large": {"2", "3840"}, "c6g.large": {"2", "4096"},
	"m5.large": {"2", "8192"}, "m9g.large": {"2", "8192"}, "m5.huge": {"128", "524288"},
	"i4i.large": {"2", "16384"}, "r8a.large": {"2", "16384"}, "r8a.xlarge": {"4", "32768"},
}

func family(name string) string {
	before, _, _ := strings.Cut(name, ".")
	return before
}

// label gives the value that Karpenter puts on a node of some type. known is false for a key that is not about the type.
func label(key, name string) (value string, known bool) {
	switch key {
	case keyType:
		return name, true
	case keyFamily:
		return family(name), true
	case keyCPUs:
		return hardware[name].cpus, true
	case keyMemory:
		return hardware[name].memoryMiB, true
	case keyArch:
		if strings.HasSuffix(family(name), "g") {
			return "arm64", true
		}
		return "amd64", true
	default:
		return "", false
	}
}

// admits reports whether a type passes a requirement. A missing entry admits everything.
func (r *requirement) admits(name string) bool {
	if r == nil {
		return true
	}
	switch value, known := label(r.Key, name); {
	case !known || r.Operator == "Exists":
		return true
	case r.Operator == "Gt":
		return must(strconv.Atoi(value)) > must(strconv.Atoi(r.Values[0]))
	case r.Operator == "Lt":
		return must(strconv.Atoi(value)) < must(strconv.Atoi(r.Values[0]))
	default:
		return slices.Contains(r.Values, value) == (r.Operator == "In")
	}
}

func (p *pool) needsSpecs() bool {
	return slices.ContainsFunc(p.list(), func(r requirement) bool { return r.Key == keyCPUs || r.Key == keyMemory })
}
