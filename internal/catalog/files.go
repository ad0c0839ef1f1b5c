package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"sync"

	"github.com/samber/lo"
)

// The ConfigMap that adds to the built-in catalogue, and its keys.
const (
	ConfigMap    = "trunkcompat-catalog"
	Key          = "catalog.json"
	KarpenterKey = "karpenter.json"
	SpecsKey     = "specs.json"
)

// Files are a stored catalogue. Only Controller is required.
type Files struct{ Controller, Karpenter, Specs string }

// ByKey points to each file by its key in the ConfigMap, which is also its name in this package.
func (files *Files) ByKey() map[string]*string {
	return map[string]*string{Key: &files.Controller, KarpenterKey: &files.Karpenter, SpecsKey: &files.Specs}
}

var (
	//go:embed catalog.json
	embeddedController string
	//go:embed karpenter.json
	embeddedKarpenter string
	//go:embed specs.json
	embeddedSpecs string
)

// Embedded returns the catalogue that this program was built with.
var Embedded = sync.OnceValue(func() *Catalog {
	c, err := Files{embeddedController, embeddedKarpenter, embeddedSpecs}.Parse()
	if err != nil {
		panic("the embedded catalogue is invalid: " + err.Error())
	}
	return c
})

// Parse reads the files. An error names any but the controller's by its key.
func (files Files) Parse() (*Catalog, error) {
	if files.Controller == "" {
		return nil, errors.New("it has no key " + Key)
	}
	f, err := parseController([]byte(files.Controller))
	if err != nil {
		return nil, err
	}
	c, err := f.Build()
	if err == nil && files.Karpenter != "" {
		if f.Karpenter, err = parseKarpenter([]byte(files.Karpenter)); err == nil {
			c, err = f.Build()
		}
		err = inKey(KarpenterKey, err)
	}
	if err == nil && files.Specs != "" {
		if f.Specs, err = parseSpecs([]byte(files.Specs)); err == nil {
			c, err = f.Build()
		}
		err = inKey(SpecsKey, err)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func inKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}

// Files returns the stored form. A file that would hold nothing is empty.
func (c *Catalog) Files() (Files, error) {
	k := c.facts.Karpenter
	controller, controllerErr := c.Marshal()
	karpenter, karpenterErr := encode(karpenterDocument{header{FormatVersion}, k.InNoTable, differences(tablesOf(c.karpenter)), k.NetworkMbps})
	specs, specsErr := encode(c.Specs().document())
	return Files{
		Controller: string(controller),
		Karpenter:  lo.Ternary(len(c.karpenter) > 0, string(karpenter), ""),
		Specs:      lo.Ternary(len(c.Specs().ByType) > 0, string(specs), ""),
	}, errors.Join(controllerErr, karpenterErr, specsErr)
}
