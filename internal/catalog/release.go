package catalog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Table is one release's facts: branch ENIs by instance type, 0 for a known type without a trunk.
type Table struct {
	Version  Version
	Source   string
	Branches map[string]int
}

func (table Table) addNamesTo(names map[string]bool) error {
	if len(table.Branches) == 0 {
		return errors.New("it lists no instance type")
	}
	for name, branches := range table.Branches {
		if err := addName(names, name); err != nil {
			return err
		}
		if branches < 0 || branches > maxBranches {
			return fmt.Errorf("%s cannot have %d branch ENIs", name, branches)
		}
	}
	return nil
}

func addName(names map[string]bool, name string) error {
	if !names[name] && !instancetype.ValidName(name) {
		return fmt.Errorf("%.70q is not an instance type such as r8a.xlarge", name)
	}
	if names[name] = true; len(names) > MaxInstanceTypes {
		return fmt.Errorf("a catalogue holds at most %d instance types", MaxInstanceTypes)
	}
	return nil
}

// Release is one catalogued release of the controller, or of Karpenter.
type Release struct {
	Version Version
	// Source says where the facts were read.
	Source string

	catalog  *Catalog
	branches []int16 // by the catalogue's index of types
}

const notInRelease = -1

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

// Knows reports whether the release lists a type, with or without a trunk.
func (r *Release) Knows(instanceType string) bool {
	_, known := r.Branches(instanceType)
	return known
}

// SameTable reports whether two releases of one catalogue have the same facts.
func (r *Release) SameTable(other *Release) bool { return slices.Equal(r.branches, other.branches) }
