package e2e_test

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var reservedTypes = []string{"p6-b300.48xlarge", "m5.large", "r8a.large"}

// The node classes of the random pools.
const (
	linuxClass    = "linux"
	windowsClass  = "windows"
	reservedClass = "reserved"
)

// randomPool draws up to four requirements, each on another label. Their values are those of one real type, mostly a
// closed one, so that many pools are narrow enough for an entry to starve them.
func randomPool(random *rand.Rand, name string, all, closed []awsapi.InstanceType) fixture.NodePool {
	pick := func(from []awsapi.InstanceType) *instancetype.Type {
		return catalog.Embedded().Types().Get(from[random.IntN(len(from))].Name)
	}
	pool := fixture.NodePool{Name: name, NodeClass: fixture.EC2NodeClass}
	switch pool.NodeClass.Name = linuxClass; random.IntN(10) {
	case 0:
		pool.NodeClass.Name, pool.Requirements = windowsClass, []fixture.Requirement{fixture.In(requirements.KeyOS, "windows")}
	case 1:
		pool.NodeClass.Name, pool.Requirements = reservedClass, []fixture.Requirement{fixture.In(requirements.KeyCapacityType, "reserved")}
	}
	keys := append([]string{
		instancetype.KeyFamily, instancetype.KeyCategory, instancetype.KeyGeneration, instancetype.KeySize, instancetype.KeyFlex, instancetype.KeyNetworkBandwidth,
	}, instancetype.SpecKeys...)
	model := pick(lo.Ternary(random.IntN(3) > 0, closed, all))
	if random.IntN(4) == 0 {
		model = pick(slices.DeleteFunc(slices.Clone(all), func(t awsapi.InstanceType) bool { return t.GPUName+t.AcceleratorName == "" }))
	}
	for _, i := range random.Perm(len(keys))[:1+random.IntN(4)] {
		own, _ := model.Label(keys[i])
		other, _ := pick(all).Label(keys[i])
		pool.Requirements = append(pool.Requirements, randomRequirement(random, keys[i], own, other))
	}
	return pool
}

// randomRequirement mostly admits the value own.
func randomRequirement(random *rand.Rand, key, own, other string) fixture.Requirement {
	number, err := strconv.Atoi(own)
	switch draw := random.IntN(10); {
	case draw == 0:
		return fixture.Requirement{Key: key, Operator: "Exists", MinValues: random.IntN(4)}
	case draw == 1 && other != "":
		return fixture.NotIn(key, other)
	case own == "":
		return fixture.Requirement{Key: key, Operator: "DoesNotExist"}
	case draw < 6 && err == nil:
		operator := []string{"Gt", "Gte", "Lt", "Lte"}[draw%4]
		return fixture.Requirement{Key: key, Operator: operator, Values: []string{strconv.Itoa(max(0, number+map[string]int{"Gt": -1, "Lt": 1}[operator]))}}
	case draw == 6 && other != "" && other != own:
		return fixture.Requirement{Key: key, Operator: "In", Values: []string{own, other}, MinValues: 1 + random.IntN(2)}
	default:
		return fixture.In(key, own)
	}
}
