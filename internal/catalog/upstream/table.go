// Package upstream reads tables out of the Go modules of the VPC Resource Controller and of Karpenter's AWS provider.
// It parses the source instead of compiling it, so it runs none of that code and needs no particular Go version.
package upstream

import (
	"archive/zip"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"strconv"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// Module is a Go module that has a table of instance types.
type Module struct{ Path, tableFile string }

// The two modules.
var (
	Controller = Module{"github.com/aws/amazon-vpc-resource-controller-k8s", "pkg/aws/vpc/limits.go"}
	Karpenter  = Module{"github.com/aws/karpenter-provider-aws", "pkg/providers/instancetype/zz_generated.vpclimits.go"}
)

const (
	bandwidthFile     = "pkg/providers/instancetype/zz_generated.bandwidth.go"
	bandwidthVariable = "InstanceTypeBandwidthMegabits"
	tableVariable     = "Limits"
	maxFileBytes      = 16 << 20
)

// Release is what one release of a module tells.
type Release struct {
	catalog.Table
	// NetworkMbps is Karpenter's table of bandwidths, by type.
	NetworkMbps map[string]int
}

// Read reads one release from the module's zip file.
func (m Module) Read(archive *zip.Reader, version catalog.Version) (r Release, err error) {
	root := fmt.Sprintf("%s@%s/", m.Path, version)
	r.Version, r.Source = version, root+m.tableFile
	if r.Branches, err = readFile(archive, r.Source, parseTable); err == nil && m == Karpenter {
		r.NetworkMbps, err = readFile(archive, root+bandwidthFile, parseBandwidths)
	}
	return r, err
}

func readFile(archive *zip.Reader, path string, parse func([]byte) (map[string]int, error)) (table map[string]int, err error) {
	// The archive refuses to give more of a file than the size that it states.
	if info, err := fs.Stat(archive, path); err != nil {
		return nil, err
	} else if info.Size() < 0 || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	source, err := fs.ReadFile(archive, path)
	if err == nil {
		table, err = parse(source)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

func parseBandwidths(source []byte) (map[string]int, error) {
	return parseMap(source, bandwidthVariable, func(name string, value ast.Expr) (int, error) {
		if mbps, _ := strconv.Atoi(literal(value)); mbps > 0 {
			return mbps, nil
		}
		return 0, fmt.Errorf("the bandwidth of %.70q is not a plain number", name)
	})
}

func parseTable(source []byte) (map[string]int, error) {
	branches, err := parseMap(source, tableVariable, parseLimits)
	if err == nil && lo.Max(lo.Values(branches)) == 0 {
		return nil, errors.New("no instance type has a trunk, so the table's fields must have been renamed")
	}
	return branches, err
}

// parseMap reads the map literal that is assigned to a variable.
func parseMap(source []byte, variable string, parseValue func(name string, value ast.Expr) (int, error)) (map[string]int, error) {
	table, err := findMap(source, variable)
	if err != nil {
		return nil, err
	}
	byName := map[string]int{}
	for _, element := range table.Elts {
		row, ok := element.(*ast.KeyValueExpr)
		if !ok {
			return nil, errors.New("the table is not a map")
		}
		name, err := strconv.Unquote(literal(row.Key))
		if err != nil {
			return nil, errors.New("a key of the table is not a plain string")
		}
		if byName[name], err = parseValue(name, row.Value); err != nil {
			return nil, err
		}
	}
	return byName, nil
}

func findMap(source []byte, variable string) (*ast.CompositeLit, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == variable && len(spec.Values) == 1 {
			if table, ok := spec.Values[0].(*ast.CompositeLit); ok {
				return table, nil
			}
		}
	}
	return nil, fmt.Errorf("no map literal is assigned to %s", variable)
}

func parseLimits(name string, value ast.Expr) (branches int, err error) {
	if pointer, ok := value.(*ast.UnaryExpr); ok {
		value = pointer.X
	}
	limits, ok := value.(*ast.CompositeLit)
	if !ok {
		return 0, fmt.Errorf("the limits of %.70q are not a literal", name)
	}
	trunks := false
	for _, element := range limits.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			return 0, fmt.Errorf("the limits of %.70q have unnamed fields", name)
		}
		switch literal(field.Key) {
		case "IsTrunkingCompatible":
			trunks, err = strconv.ParseBool(literal(field.Value))
		case "BranchInterface":
			branches, err = strconv.Atoi(literal(field.Value))
		}
		if err != nil {
			return 0, fmt.Errorf("%s of %.70q is not a plain value", literal(field.Key), name)
		}
	}
	if !trunks {
		return 0, nil
	}
	return branches, nil
}

// literal returns the text of a name or a basic literal, and "" for anything that would need evaluating.
func literal(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.BasicLit:
		return e.Value
	case *ast.Ident:
		return e.Name
	default:
		return ""
	}
}
