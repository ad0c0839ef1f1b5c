// Package catalog holds the facts about each release of the VPC Resource Controller: which instance
// types it knows, how many branch ENIs each gets, and which EKS platforms run at least that release.
package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// The ConfigMap that adds to the built-in catalogue, and its key.
const (
	ConfigMap = "trunkcompat-catalog"
	Key       = "catalog.json"
)

// Limits on a catalogue, each far above what the controller has published.
const (
	MaxReleases      = 500
	MaxInstanceTypes = 10_000
	maxBranches      = 10_000
)

// Table is one release's facts: branch ENIs by instance type, 0 for a known type without a trunk.
type Table struct {
	Version  Version
	Source   string
	Branches map[string]int
}

// Catalog is an immutable set of releases and platform bounds.
type Catalog struct {
	releases   []*Release
	bounds     []Bound
	types      *instancetype.Table
	everTrunks []bool
}

// Release is one catalogued release of the controller.
type Release struct {
	Version Version
	// Source says where the facts were read.
	Source string

	catalog  *Catalog
	branches []int16 // by the catalogue's index of types
}

const notInRelease = -1

//go:embed catalog.json
var embedded []byte

// Embedded returns the catalogue that this program was built with.
var Embedded = sync.OnceValue(func() *Catalog {
	c, err := Parse(embedded)
	if err != nil {
		panic("the embedded catalogue is invalid: " + err.Error())
	}
	return c
})

// New checks tables and bounds, and makes a catalogue of them.
func New(tables []Table, bounds []Bound) (*Catalog, error) {
	if len(tables) == 0 || len(tables) > MaxReleases {
		return nil, fmt.Errorf("a catalogue holds 1 to %d releases, not %d", MaxReleases, len(tables))
	}
	names := map[string]bool{}
	for _, table := range tables {
		if err := table.addNamesTo(names); err != nil {
			return nil, fmt.Errorf("release %s: %w", table.Version, err)
		}
	}
	c := &Catalog{bounds: bounds, types: new(instancetype.Table).With(slices.Collect(maps.Keys(names))...), everTrunks: make([]bool, len(names))}
	for _, table := range tables {
		if _, twice := c.Release(table.Version); twice {
			return nil, fmt.Errorf("release %s is listed twice", table.Version)
		}
		c.addRelease(table)
	}
	slices.SortFunc(c.releases, func(a, b *Release) int { return a.Version.Compare(b.Version) })
	for _, bound := range bounds {
		for _, first := range bound.From {
			if err := first.Validate(); err != nil {
				return nil, fmt.Errorf("the bound %s: %w", bound.AtLeast, err)
			}
		}
	}
	return c, nil
}

func (table Table) addNamesTo(names map[string]bool) error {
	if len(table.Branches) == 0 {
		return errors.New("it lists no instance type")
	}
	for name, branches := range table.Branches {
		if !names[name] && !instancetype.ValidName(name) {
			return fmt.Errorf("%.70q is not an instance type such as r8a.xlarge", name)
		}
		if branches < 0 || branches > maxBranches {
			return fmt.Errorf("%s cannot have %d branch ENIs", name, branches)
		}
		names[name] = true
	}
	if len(names) > MaxInstanceTypes {
		return fmt.Errorf("a catalogue holds at most %d instance types", MaxInstanceTypes)
	}
	return nil
}

func (c *Catalog) addRelease(table Table) {
	release := &Release{Version: table.Version, Source: table.Source, catalog: c}
	release.branches = slices.Repeat([]int16{notInRelease}, len(c.everTrunks))
	for name, branches := range table.Branches {
		i, _ := c.types.Index(name)
		release.branches[i] = int16(branches) //nolint:gosec // addNamesTo has bounded it
		c.everTrunks[i] = c.everTrunks[i] || branches > 0
	}
	c.releases = append(c.releases, release)
}

// Extend adds the releases and bounds of another catalogue. Where both have a release, c's stands.
func (c *Catalog) Extend(other *Catalog) (*Catalog, error) {
	tables := lo.UniqBy(append(c.Tables(), other.Tables()...), func(table Table) Version { return table.Version })
	added := lo.Reject(other.bounds, func(bound Bound, _ int) bool {
		return slices.ContainsFunc(c.bounds, func(have Bound) bool { return reflect.DeepEqual(have, bound) })
	})
	return New(tables, append(slices.Clone(c.bounds), added...))
}

// Releases lists the releases, oldest first.
func (c *Catalog) Releases() []*Release { return c.releases }

// Bounds lists what is known about platforms.
func (c *Catalog) Bounds() []Bound { return c.bounds }

// Tables returns a copy of every release's facts, oldest first.
func (c *Catalog) Tables() []Table {
	return lo.Map(c.releases, func(release *Release, _ int) Table { return release.Table() })
}

// Newest returns the latest release.
func (c *Catalog) Newest() *Release { return c.releases[len(c.releases)-1] }

// Release finds the release with exactly this version.
func (c *Catalog) Release(version Version) (*Release, bool) {
	return lo.Find(c.releases, func(release *Release) bool { return release.Version == version })
}

// From lists the highest release at or below a version, and every later one. It is empty for a
// version that is older than the whole catalogue.
func (c *Catalog) From(version Version) []*Release {
	for i, release := range slices.Backward(c.releases) {
		if release.Version.Compare(version) <= 0 {
			return c.releases[i:]
		}
	}
	return nil
}

// Types is the table of the types that any release knows.
func (c *Catalog) Types() *instancetype.Table { return c.types }

// InstanceTypes lists their names, sorted.
func (c *Catalog) InstanceTypes() []string { return instancetype.Names(c.types.All()) }

// Has reports whether any release knows a type.
func (c *Catalog) Has(instanceType string) bool { return c.types.Has(instanceType) }

// NeverTrunks reports whether a type is catalogued, and without a trunk in every release, as t3 is.
func (c *Catalog) NeverTrunks(instanceType string) bool {
	i, ok := c.types.Index(instanceType)
	return ok && !c.everTrunks[i]
}

// Branches returns a type's branch ENIs, and whether the release knows the type at all.
func (r *Release) Branches(instanceType string) (branches int, known bool) {
	i, ok := r.catalog.types.Index(instanceType)
	if !ok || r.branches[i] == notInRelease {
		return 0, false
	}
	return int(r.branches[i]), true
}

// Trunks reports whether the release attaches a trunk to a type.
func (r *Release) Trunks(instanceType string) bool {
	branches, _ := r.Branches(instanceType)
	return branches > 0
}

// Supports reports whether a type is Compatible: the release knows it, and trunks it if any release
// does. Karpenter counts on a trunk for such a type, and never for one that has always lacked it.
func (r *Release) Supports(instanceType string) bool {
	branches, known := r.Branches(instanceType)
	return known && (branches > 0 || r.catalog.NeverTrunks(instanceType))
}

// Table returns a copy of the release's facts.
func (r *Release) Table() Table {
	table := Table{Version: r.Version, Source: r.Source, Branches: map[string]int{}}
	for i, branches := range r.branches {
		if branches != notInRelease {
			table.Branches[r.catalog.types.All()[i].Name] = int(branches)
		}
	}
	return table
}
