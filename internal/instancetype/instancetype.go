// Package instancetype describes EC2 instance types, and the labels that Karpenter gives their nodes.
package instancetype

import (
	"regexp"
	"slices"
	"strings"
)

// The labels that follow from a type's name.
const (
	KeyName         = "node.kubernetes.io/instance-type"
	KeyFamily       = "karpenter.k8s.aws/instance-family"
	KeyCategory     = "karpenter.k8s.aws/instance-category"
	KeyGeneration   = "karpenter.k8s.aws/instance-generation"
	KeySize         = "karpenter.k8s.aws/instance-size"
	KeyArchitecture = "kubernetes.io/arch"
	KeyCPUMaker     = "karpenter.k8s.aws/instance-cpu-manufacturer"
)

// Reserved has the form of a type's name, but marks our entry in a NodePool.
const Reserved = "managed-by.trunkcompat"

// Type is an instance type.
type Type struct {
	Name, Family, Size string
	// Category and Generation are empty where Karpenter sets no such label, as for mac-m4.
	Category, Generation string

	// These follow only from AWS's naming convention, so they may keep an entry out of a pool but never trim it.
	Architecture string
	CPUMakers    []string
}

// MaxNameLength is the longest label value, and so the longest name of a type.
const MaxNameLength = 63

var (
	nameForm = regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	// A memory size may stand before the generation: u-6tb1 is category u, generation 1.
	familyForm = regexp.MustCompile(`^([a-z]+)(?:-\d+tb)?(\d+)(.*)$`)

	// Accelerated families name no CPU maker, and come with either.
	acceleratedCategories = []string{"dl", "f", "g", "gr", "inf", "p", "trn", "vt"}
)

// ValidName reports whether a name has the form family.size, and can stand in an entry.
func ValidName(name string) bool {
	return len(name) <= MaxNameLength && name != Reserved && nameForm.MatchString(name)
}

// fromName derives the labels that Karpenter's AWS provider gives a type.
func fromName(name string) *Type {
	t := &Type{Name: name}
	t.Family, t.Size, _ = strings.Cut(name, ".")
	var options string
	if parts := familyForm.FindStringSubmatch(t.Family); parts != nil {
		t.Category, t.Generation, options = parts[1], parts[2], parts[3]
	}
	t.Architecture, t.CPUMakers = processor(t, options)
	return t
}

func processor(t *Type, options string) (architecture string, makers []string) {
	switch {
	case strings.HasPrefix(t.Family, "mac") && t.Family != "mac1":
		return "arm64", []string{"apple"}
	case strings.Contains(t.Family, "-gb"):
		return "arm64", []string{"nvidia"}
	case t.Family == "a1", strings.HasPrefix(options, "g"):
		return "arm64", []string{"aws"}
	case strings.HasPrefix(options, "a"):
		return "amd64", []string{"amd"}
	case slices.Contains(acceleratedCategories, t.Category):
		return "amd64", []string{"intel", "amd"}
	default:
		return "amd64", []string{"intel"}
	}
}

// Label returns the value of one of the Key labels.
func (t *Type) Label(key string) string {
	switch key {
	case KeyFamily:
		return t.Family
	case KeyCategory:
		return t.Category
	case KeyGeneration:
		return t.Generation
	case KeySize:
		return t.Size
	case KeyArchitecture:
		return t.Architecture
	case KeyCPUMaker:
		return t.CPUMakers[0]
	default:
		return t.Name
	}
}

// Family returns the part of a type's name before the dot.
func Family(name string) string {
	family, _, _ := strings.Cut(name, ".")
	return family
}
