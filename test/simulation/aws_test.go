package simulation

import (
	"maps"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// instanceTypes is all that EC2 offers. i4i.large gets its trunk late, t3.small never has one, v1.8.0
// drops c3.large, only the ConfigMap's catalogue has m9g.large, and no catalogue has m5.huge.
var instanceTypes = []string{"r8a.large", "m5.large", "c3.large", "i4i.large", "m5.huge", "m9g.large", "t3.small", "r8a.xlarge", "c6g.large"}

const (
	neverTrunks = "t3.small"
	// withoutSpecs is the one catalogued type whose hardware no catalogue has.
	withoutSpecs = "c3.large"
)

type release struct {
	version  string
	branches map[string]int
}

var releases = []release{
	{"v1.7.15", map[string]int{"m5.large": 9, "c6g.large": 9, "t3.small": 0, "c3.large": 9, "i4i.large": 0}},
	{"v1.7.16", map[string]int{"m5.large": 9, "c6g.large": 9, "t3.small": 0, "c3.large": 9, "i4i.large": 9, "r8a.large": 9, "r8a.xlarge": 18}},
	{"v1.8.0", map[string]int{"m5.large": 9, "c6g.large": 9, "t3.small": 0, "i4i.large": 9, "r8a.large": 9, "r8a.xlarge": 18}},
	{"v1.9.0", map[string]int{"m5.large": 9, "c6g.large": 9, "t3.small": 0, "i4i.large": 9, "r8a.large": 9, "r8a.xlarge": 18, "m9g.large": 9}},
}

// builtInReleases is how many of the releases the operator was built with.
const builtInReleases = 3

func (r release) supports(name string) bool {
	branches, known := r.branches[name]
	return known && (branches > 0 || name == neverTrunks)
}

// build is a controller that EKS can run.
type build struct {
	version string
	// release is the index of the highest release at or below it, or -1, and tagged says that it is that very one.
	release int
	tagged  bool
	// learned is a type that it trunks beyond that release.
	learned string
}

// builds is sorted by version.
var builds = []build{
	{version: "v1.4.10", release: -1},
	{version: "v1.7.15", release: 0, tagged: true},
	{version: "v1.7.16", release: 1, tagged: true},
	{version: "v1.7.17-3-gabc123", release: 1},
	{version: "v1.8.0-eksbuild.1", release: 2, tagged: true},
	{version: "v1.9.0", release: 3, tagged: true},
	{version: "v2.0.0", release: 3, learned: "m5.huge"},
}

func buildIndex(version string) int {
	return slices.IndexFunc(builds, func(b build) bool { return b.version == version })
}

// table is what the build really does.
func (b build) table() release {
	table := releases[max(b.release, 0)]
	if b.learned != "" {
		table.branches = maps.Clone(table.branches)
		table.branches[b.learned] = 9
	}
	return table
}

// rung is a platform, with the controller that it comes with and the bound that the catalogue has for it.
type rung struct {
	platform            catalog.Platform
	controller, atLeast string
}

func platform(kubernetes, eks string) catalog.Platform {
	return catalog.Platform{KubernetesVersion: kubernetes, PlatformVersion: eks}
}

// ladder is sorted by platform.
var ladder = []rung{
	{platform("1.33", "eks.1"), "v1.4.10", ""},
	{platform("1.33", "eks.2"), "v1.7.15", ""},
	{platform("1.34", "eks.1"), "v1.7.15", "v1.7.15"},
	{platform("1.34", "eks.2"), "v1.7.16", "v1.7.16"},
	{platform("1.34", "eks.3"), "v1.7.17-3-gabc123", "v1.7.16"},
	{platform("1.35", "eks.1"), "v1.8.0-eksbuild.1", "v1.7.16"},
	{platform("1.35", "eks.2"), "v1.9.0", "v1.7.16"},
}

var (
	builtInCatalog = newCatalog(releases[:builtInReleases])
	newerCatalog   = must(newCatalog(releases).Files())
)

func newCatalog(releases []release) *catalog.Catalog {
	facts := catalog.Facts{Specs: catalog.Specs{ByType: map[string]instancetype.Specs{}}}
	for _, r := range releases {
		facts.Controller = append(facts.Controller, catalog.Table{Version: must(catalog.ParseVersion(r.version)), Branches: r.branches})
		for name := range r.branches {
			arch, _ := label(keyArch, name)
			facts.Specs.ByType[name] = instancetype.Specs{
				Architecture: arch, CPUs: hardware[name].cpus, MemoryMiB: hardware[name].memoryMiB, EncryptionInTransit: "false",
			}
		}
	}
	delete(facts.Specs.ByType, withoutSpecs)
	facts.Bounds = []catalog.Bound{
		{AtLeast: facts.Controller[0].Version, From: []catalog.Platform{platform("1.34", "eks.1")}},
		{AtLeast: facts.Controller[1].Version, From: []catalog.Platform{platform("1.34", "eks.2")}},
	}
	return must(facts.Build())
}
