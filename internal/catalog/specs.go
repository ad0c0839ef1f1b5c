package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// Specs are the hardware of instance types.
type Specs struct {
	// Sources say where they were read.
	Sources []string
	ByType  map[string]instancetype.Specs
}

// Extend adds newer specs, which replace those of the same types.
func (s Specs) Extend(newer Specs) Specs {
	return Specs{lo.Union(s.Sources, newer.Sources), lo.Assign(s.ByType, newer.ByType)}
}

// Specs returns the catalogue's specs, which callers must not change.
func (c *Catalog) Specs() Specs { return c.facts.Specs }

type specsDocument struct {
	header
	Sources []string `json:"sources"`
	// Labels name the values in each row of InstanceTypes. Rows keep the ConfigMap small enough for kubectl apply.
	Labels        []string          `json:"labels"`
	InstanceTypes map[string]string `json:"instanceTypes"`
}

func (f *Facts) addSpecs(data []byte) (_ *Catalog, err error) {
	var doc specsDocument
	if err = decode(data, "the file of specs", &doc); err != nil {
		return nil, err
	}
	if !slices.Equal(doc.Labels, instancetype.SpecKeys) {
		return nil, fmt.Errorf("the specs' labels are not those of format %d", FormatVersion)
	}
	f.Specs = Specs{Sources: doc.Sources, ByType: make(map[string]instancetype.Specs, len(doc.InstanceTypes))}
	for _, name := range slices.Sorted(maps.Keys(doc.InstanceTypes)) {
		if f.Specs.ByType[name], err = instancetype.ParseSpecs(doc.InstanceTypes[name]); err != nil {
			return nil, fmt.Errorf("the specs of %.70q: %w", name, err)
		}
	}
	return f.Build()
}

func (s Specs) document() specsDocument {
	rows := lo.MapValues(s.ByType, func(specs instancetype.Specs, _ string) string { return specs.String() })
	return specsDocument{header{FormatVersion}, s.Sources, instancetype.SpecKeys, rows}
}
