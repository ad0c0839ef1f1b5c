package requirements

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Nearly every family has a size that is larger than this. Leaving smaller requests out lets types without specs fit.
const (
	smallCPUs      = 4
	smallMemoryMiB = 16 << 10
)

// devices are the resources that Karpenter offers only on the types with such a label.
var devices = []struct {
	resource   corev1.ResourceName
	key, maker string
}{
	{"nvidia.com/gpu", instancetype.KeyGPUMaker, "nvidia"},
	{"amd.com/gpu", instancetype.KeyGPUMaker, "amd"},
	{"habana.ai/gaudi", instancetype.KeyGPUMaker, "habana"},
	{"aws.amazon.com/neuron", instancetype.KeyAcceleratorMaker, "aws"},
	{"aws.amazon.com/neuroncore", instancetype.KeyAcceleratorMaker, "aws"},
}

// hardwareFor turns the requests that only some types can meet into requirements on their labels.
func hardwareFor(spec *corev1.PodSpec) (hardware []Requirement) {
	requests := resource.PodRequests(&corev1.Pod{Spec: *spec}, resource.PodResourcesOptions{})
	// A node keeps some of each for itself, so it needs more than the request.
	if cpus := requests.Cpu().MilliValue() / 1000; cpus > smallCPUs {
		hardware = append(hardware, Requirement{Key: instancetype.KeyCPUs, Operator: Gt, Values: []string{strconv.FormatInt(cpus, 10)}})
	}
	if memory := requests.Memory().Value() >> 20; memory > smallMemoryMiB {
		hardware = append(hardware, Requirement{Key: instancetype.KeyMemory, Operator: Gt, Values: []string{strconv.FormatInt(memory, 10)}})
	}
	for _, device := range devices {
		if count := requests[device.resource]; !count.IsZero() {
			hardware = append(hardware, Requirement{Key: device.key, Operator: In, Values: []string{device.maker}})
		}
	}
	return hardware
}
