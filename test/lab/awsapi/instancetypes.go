package awsapi

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// InstanceType is a type that EC2 offers.
type InstanceType struct {
	Name string
	// Architecture is amd64 or arm64.
	Architecture    string
	CPUs, MemoryMiB int
	// Price decides what CreateFleet launches.
	Price float64
}

// Prices are invented. CreateFleet prefers r8a, and r7a when it is not offered that.
var pricePerCPU = map[string]float64{"r8a": 0.040, "r7a": 0.045}

const usualPricePerCPU = 0.050

var (
	gibPerCPU      = map[string]int{"c": 2, "m": 4, "t": 4}
	gravitonFamily = regexp.MustCompile(`^(a1|[a-z]+\d+g)`)
	xlargeMultiple = regexp.MustCompile(`(\d+)xl`)
)

// EstimateInstanceTypes describes types from their names alone.
func EstimateInstanceTypes(names []string) (types []InstanceType) {
	for _, name := range names {
		family, size, _ := strings.Cut(name, ".")
		cpus := cpusOf(size)
		t := InstanceType{
			Name: name, Architecture: "amd64", CPUs: cpus, MemoryMiB: 1024 * cpus * cmp.Or(gibPerCPU[family[:1]], 8),
			Price: float64(cpus) * cmp.Or(pricePerCPU[family], usualPricePerCPU),
		}
		if gravitonFamily.MatchString(family) {
			t.Architecture = "arm64"
		}
		types = append(types, t)
	}
	return types
}

func cpusOf(size string) int {
	if match := xlargeMultiple.FindStringSubmatch(size); match != nil {
		multiple, _ := strconv.Atoi(match[1])
		return 4 * multiple
	}
	return cmp.Or(map[string]int{"large": 2, "xlarge": 4, "metal": 96}[size], 1)
}

// ec2Architecture is EC2's word for each of Kubernetes'.
var ec2Architecture = map[string]string{"amd64": "x86_64", "arm64": "arm64"}

func (s *Server) describeInstanceTypes(c call) (string, *failure) {
	size, _ := strconv.Atoi(c.Form.Get("MaxResults"))
	types, next := pageOf(cmp.Or(size, 100), s.account.InstanceTypes, c.Form.Get("NextToken"))
	return element("instanceTypeSet", each("item", types, InstanceType.xml)) + text("nextToken", next), nil
}

func (t InstanceType) xml() string {
	const interfaces = 4
	return text("instanceType", t.Name) + text("hypervisor", "nitro") + text("bareMetal", strings.Contains(t.Name, "metal")) +
		element("supportedUsageClasses", text("item", "on-demand"), text("item", "spot")) +
		element("supportedVirtualizationTypes", text("item", "hvm")) +
		element("processorInfo", element("supportedArchitectures", text("item", ec2Architecture[t.Architecture]))) +
		element("vCpuInfo", text("defaultVCpus", t.CPUs)) + element("memoryInfo", text("sizeInMiB", t.MemoryMiB)) +
		element("networkInfo", text("maximumNetworkInterfaces", interfaces), text("ipv4AddressesPerInterface", 15),
			text("defaultNetworkCardIndex", 0),
			element("networkCards", element("item", text("networkCardIndex", 0), text("maximumNetworkInterfaces", interfaces))))
}

func (s *Server) describeOfferings(c call) (string, *failure) {
	kind := c.Form.Get("LocationType")
	location := map[string]string{"availability-zone": Zone, "availability-zone-id": zoneID}[kind]
	return element("instanceTypeOfferingSet", each("item", s.account.InstanceTypes, func(t InstanceType) string {
		return text("instanceType", t.Name) + text("locationType", kind) + text("location", location)
	})), nil
}

func (s *Server) describeSpotPrices(call) (string, *failure) {
	return element("spotPriceHistorySet", each("item", s.account.InstanceTypes, func(t InstanceType) string {
		return text("instanceType", t.Name) + text("availabilityZone", Zone) + text("productDescription", "Linux/UNIX") +
			text("spotPrice", fmt.Sprintf("%f", t.Price/2)) + timestamp("timestamp", time.Now())
	})), nil
}
