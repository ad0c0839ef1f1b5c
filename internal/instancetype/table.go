package instancetype

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Table is a set of instance types, sorted by name. It never changes.
type Table struct {
	types       []*Type
	index       map[string]int
	familySizes map[string]int
}

// With returns a table that also has the named types. The zero Table is empty.
func (t *Table) With(names ...string) *Table {
	names = slices.DeleteFunc(slices.Clone(names), t.Has)
	if len(names) == 0 {
		return t
	}
	slices.Sort(names)
	larger := &Table{types: slices.Clone(t.types), index: map[string]int{}, familySizes: map[string]int{}}
	for _, name := range slices.Compact(names) {
		larger.types = append(larger.types, fromName(name))
	}
	slices.SortFunc(larger.types, func(a, b *Type) int { return strings.Compare(a.Name, b.Name) })
	for i, found := range larger.types {
		larger.index[found.Name] = i
		larger.familySizes[found.Family]++
	}
	return larger
}

// NewTable returns a table of the named types, with the specs and the network bandwidths that are known.
func NewTable(names []string, specs map[string]Specs, networkMbps map[string]string) *Table {
	t := new(Table).With(names...)
	for _, found := range t.types {
		if s, known := specs[found.Name]; known {
			found.Specs, found.Architecture = &s, s.Architecture
			if s.CPUMaker != "" {
				found.CPUMakers = []string{s.CPUMaker}
			}
		}
		if mbps, known := networkMbps[found.Name]; known {
			found.NetworkMbps = &mbps
		}
	}
	return t
}

// All lists the types. Callers must not change the list.
func (t *Table) All() []*Type { return t.types }

// Index returns a type's place in All.
func (t *Table) Index(name string) (int, bool) {
	i, found := t.index[name]
	return i, found
}

// Has reports whether the table has a type.
func (t *Table) Has(name string) bool { return lo.HasKey(t.index, name) }

// Get looks a type up. Of a type that the table lacks, it returns what the name shows.
func (t *Table) Get(name string) *Type {
	if i, found := t.index[name]; found {
		return t.types[i]
	}
	return fromName(name)
}

// FamilySize counts the types of a family.
func (t *Table) FamilySize(family string) int { return t.familySizes[family] }

// Names returns the names of some types.
func Names(types []*Type) []string {
	return lo.Map(types, func(t *Type, _ int) string { return t.Name })
}
