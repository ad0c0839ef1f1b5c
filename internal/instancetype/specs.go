package instancetype

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

// KeyPrefix starts the labels that Karpenter's AWS provider takes from the instance type.
const KeyPrefix = "karpenter.k8s.aws/instance-"

// The labels that follow from a type's specs, beside KeyArchitecture and KeyCPUMaker.
const (
	KeyCPUs                = KeyPrefix + "cpu"
	KeyMemory              = KeyPrefix + "memory"
	KeyHypervisor          = KeyPrefix + "hypervisor"
	KeyLocalNVMe           = KeyPrefix + "local-nvme"
	KeyGPUName             = KeyPrefix + "gpu-name"
	KeyGPUMaker            = KeyPrefix + "gpu-manufacturer"
	KeyGPUCount            = KeyPrefix + "gpu-count"
	KeyGPUMemory           = KeyPrefix + "gpu-memory"
	KeyAcceleratorName     = KeyPrefix + "accelerator-name"
	KeyAcceleratorMaker    = KeyPrefix + "accelerator-manufacturer"
	KeyAcceleratorCount    = KeyPrefix + "accelerator-count"
	KeyEBSBandwidth        = KeyPrefix + "ebs-bandwidth"
	KeyEncryptionInTransit = KeyPrefix + "encryption-in-transit-supported"
	// KeyNetworkBandwidth comes from a table in Karpenter, and not from EC2.
	KeyNetworkBandwidth = KeyPrefix + "network-bandwidth"
)

// Specs are a type's hardware, as the values of Karpenter's labels. An empty value stands for no label.
type Specs struct {
	Architecture, CPUs, CPUMaker, MemoryMiB, Hypervisor, LocalNVMeGB string
	GPUName, GPUMaker, GPUCount, GPUMemoryMiB                        string
	AcceleratorName, AcceleratorMaker, AcceleratorCount              string
	EBSMbps, EncryptionInTransit                                     string
}

// SpecKeys are the labels of the fields of Specs, in their order.
var SpecKeys = []string{
	KeyArchitecture, KeyCPUs, KeyCPUMaker, KeyMemory, KeyHypervisor, KeyLocalNVMe, KeyGPUName, KeyGPUMaker, KeyGPUCount, KeyGPUMemory,
	KeyAcceleratorName, KeyAcceleratorMaker, KeyAcceleratorCount, KeyEBSBandwidth, KeyEncryptionInTransit,
}

func (s *Specs) fields() [15]*string {
	return [...]*string{
		&s.Architecture, &s.CPUs, &s.CPUMaker, &s.MemoryMiB, &s.Hypervisor, &s.LocalNVMeGB,
		&s.GPUName, &s.GPUMaker, &s.GPUCount, &s.GPUMemoryMiB,
		&s.AcceleratorName, &s.AcceleratorMaker, &s.AcceleratorCount, &s.EBSMbps, &s.EncryptionInTransit,
	}
}

// String gives the values in the order of SpecKeys, with commas between them.
func (s Specs) String() string {
	fields := s.fields()
	return strings.Join(lo.FromSlicePtr(fields[:]), ",")
}

// ParseSpecs reads what String gives, and checks it.
func ParseSpecs(row string) (s Specs, err error) {
	values := strings.Split(row, ",")
	if len(values) != len(SpecKeys) {
		return s, fmt.Errorf("there are %d values, not %d", len(values), len(SpecKeys))
	}
	for i, field := range s.fields() {
		*field = values[i]
	}
	return s, s.Validate()
}

// Validate refuses specs that no instance type could have.
func (s Specs) Validate() error {
	required := []*string{&s.CPUs, &s.MemoryMiB}
	numbers := append([]*string{&s.LocalNVMeGB, &s.GPUCount, &s.GPUMemoryMiB, &s.AcceleratorCount, &s.EBSMbps}, required...)
	for i, field := range s.fields() {
		n, err := strconv.ParseUint(*field, 10, 31)
		switch value := *field; {
		case slices.Contains(required, field) && n == 0, slices.Contains(numbers, field) && value != "" && err != nil,
			field == &s.Architecture && value != "amd64" && value != "arm64",
			field == &s.EncryptionInTransit && value != "true" && value != "false",
			len(content.IsLabelValue(value)) > 0:
			return fmt.Errorf("%.70q cannot be the value of %s", value, SpecKeys[i])
		}
	}
	return nil
}
