// Package instancetype describes EC2 instance types, and the labels that Karpenter gives their nodes.
package instancetype

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// The labels that follow from a type's name.
const (
	KeyName         = "node.kubernetes.io/instance-type"
	KeyFamily       = KeyPrefix + "family"
	KeyCategory     = KeyPrefix + "category"
	KeyGeneration   = KeyPrefix + "generation"
	KeySize         = KeyPrefix + "size"
	KeyFlex         = KeyPrefix + "capability-flex"
	KeyArchitecture = "kubernetes.io/arch"
	KeyCPUMaker     = KeyPrefix + "cpu-manufacturer"
)

// Reserved has the form of a type's name, but marks our entry in a NodePool.
const Reserved = "managed-by.trunkcompat"

// Type is an instance type.
type Type struct {
	Name, Family, Size string
	// Category and Generation are empty where Karpenter sets no such label, as for mac-m4.
	Category, Generation string

	// Architecture and CPUMakers come from the Specs, or else from AWS's naming convention.
	Architecture string
	CPUMakers    []string
	// Specs is nil if the catalogue lacks them.
	Specs *Specs
	// NetworkMbps is nil if no release of Karpenter knows the type, and empty if Karpenter gives it no such label.
	NetworkMbps *string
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
	case t.IsMac() && t.Family != "mac1":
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

// Label returns the value that Karpenter gives a label on this type, or "" if it gives none. known is false
// if that takes specs which the type lacks, or if the key is none that Describes names.
func (t *Type) Label(key string) (value string, known bool) {
	switch key {
	case KeyName:
		return t.Name, true
	case KeyFamily:
		return t.Family, true
	case KeyCategory:
		return t.Category, true
	case KeyGeneration:
		return t.Generation, true
	case KeySize:
		return t.Size, true
	case KeyFlex:
		return strconv.FormatBool(strings.Contains(t.Family, "-flex")), true
	case KeyArchitecture:
		return t.Architecture, true
	case KeyCPUMaker:
		return t.CPUMakers[0], len(t.CPUMakers) == 1
	case KeyNetworkBandwidth:
		return lo.FromPtr(t.NetworkMbps), t.NetworkMbps != nil
	}
	if i := slices.Index(SpecKeys, key); i >= 0 && t.Specs != nil {
		return *t.Specs.fields()[i], true
	}
	return "", false
}

var describedKeys = append([]string{KeyName, KeyFamily, KeyCategory, KeyGeneration, KeySize, KeyFlex, KeyNetworkBandwidth}, SpecKeys...)

// Describes reports whether a label follows from a type's name or specs.
func Describes(key string) bool { return slices.Contains(describedKeys, key) }

// IsMac reports whether the type is a Mac, which Karpenter never launches.
func (t *Type) IsMac() bool { return strings.HasPrefix(t.Family, "mac") }

// Family returns the part of a type's name before the dot.
func Family(name string) string {
	family, _, _ := strings.Cut(name, ".")
	return family
}
