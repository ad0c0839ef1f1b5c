package awsfacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Specs describes every instance type of the region. After each page it tells progress how many there are so far.
func (c *Client) Specs(ctx context.Context, progress func(described int)) (catalog.Specs, error) {
	described := 0
	pages := ec2.NewDescribeInstanceTypesPaginator(c.ec2, &ec2.DescribeInstanceTypesInput{MaxResults: aws.Int32(maxRecords)})
	all, err := collect(ctx, pages, func(page *ec2.DescribeInstanceTypesOutput) []ec2types.InstanceTypeInfo {
		described += len(page.InstanceTypes)
		progress(described)
		return page.InstanceTypes
	})
	if err != nil {
		return catalog.Specs{}, err
	}
	if len(all) == 0 {
		return catalog.Specs{}, errors.New("ec2:DescribeInstanceTypes listed no instance type")
	}
	specs := map[string]instancetype.Specs{}
	for _, info := range all {
		name := string(info.InstanceType)
		specs[name] = specsOf(info)
		if err := specs[name].Validate(); err != nil {
			return catalog.Specs{}, fmt.Errorf("ec2:DescribeInstanceTypes gave unusable specs for %.70q: %w", name, err)
		}
	}
	return catalog.Specs{Sources: []string{"ec2:DescribeInstanceTypes in " + c.Region}, ByType: specs}, nil
}

// specsOf derives the labels that Karpenter's AWS provider gives a type.
func specsOf(info ec2types.InstanceTypeInfo) instancetype.Specs {
	processor := lo.FromPtr(info.ProcessorInfo)
	s := instancetype.Specs{
		CPUs: number(lo.FromPtr(info.VCpuInfo).DefaultVCpus), CPUMaker: labelValue(processor.Manufacturer),
		MemoryMiB: number(lo.FromPtr(info.MemoryInfo).SizeInMiB), Hypervisor: string(info.Hypervisor),
		EncryptionInTransit: strconv.FormatBool(aws.ToBool(lo.FromPtr(info.NetworkInfo).EncryptionInTransitSupported)),
	}
	for _, architecture := range processor.SupportedArchitectures {
		s.Architecture = cmp.Or(s.Architecture, architectures[strings.TrimSuffix(string(architecture), "_mac")])
	}
	if storage := lo.FromPtr(info.InstanceStorageInfo); storage.NvmeSupport != ec2types.EphemeralNvmeSupportUnsupported {
		s.LocalNVMeGB = number(storage.TotalSizeInGB)
	}
	if ebs := lo.FromPtr(info.EbsInfo); ebs.EbsOptimizedSupport == ec2types.EbsOptimizedSupportDefault {
		s.EBSMbps = number(lo.FromPtr(ebs.EbsOptimizedInfo).MaximumBandwidthInMbps)
	}
	// A type with several kinds of GPU or accelerator gets no label for any.
	if gpus := lo.FromPtr(info.GpuInfo).Gpus; len(gpus) == 1 {
		s.GPUName, s.GPUMaker = labelValue(gpus[0].Name), labelValue(gpus[0].Manufacturer)
		s.GPUCount, s.GPUMemoryMiB = number(gpus[0].Count), number(lo.FromPtr(gpus[0].MemoryInfo).SizeInMiB)
	}
	switch neuron, others := lo.FromPtr(info.NeuronInfo).NeuronDevices, lo.FromPtr(info.InferenceAcceleratorInfo).Accelerators; {
	case len(neuron) == 1:
		s.AcceleratorName, s.AcceleratorMaker, s.AcceleratorCount = labelValue(neuron[0].Name), "aws", number(neuron[0].Count)
	case len(others) == 1 && info.NeuronInfo == nil:
		s.AcceleratorName, s.AcceleratorMaker = labelValue(others[0].Name), labelValue(others[0].Manufacturer)
		s.AcceleratorCount = number(others[0].Count)
	}
	return s
}

// architectures are Kubernetes' names for EC2's.
var architectures = map[string]string{"x86_64": "amd64", "arm64": "arm64"}

func labelValue(name *string) string {
	return strings.ReplaceAll(strings.ToLower(aws.ToString(name)), " ", "-")
}

func number[T int32 | int64](n *T) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n)
}
