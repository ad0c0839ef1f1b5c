package catalog

import (
	"slices"
	"strconv"

	"github.com/samber/lo"
)

// KarpenterFacts are read from releases of Karpenter's AWS provider.
type KarpenterFacts struct {
	// Tables are its copies of the controller's table.
	Tables []Table
	// NetworkMbps is its table of network bandwidths, by type.
	NetworkMbps map[string]int
	// InNoTable are types that exist although the tables of both projects leave them out.
	InNoTable []string
}

// Extend adds other facts. Where both have a release or a type, k's stands.
func (k KarpenterFacts) Extend(other KarpenterFacts) KarpenterFacts {
	bandwidths := lo.Assign(other.NetworkMbps, k.NetworkMbps)
	return KarpenterFacts{joinTables(k.Tables, other.Tables), bandwidths, lo.Union(k.InNoTable, other.InNoTable)}
}

// networkLabels has the label's value for each type that Karpenter knows. It gives some of them no label.
func (k KarpenterFacts) networkLabels() map[string]string {
	labels := map[string]string{}
	for _, table := range k.Tables {
		for name := range table.Branches {
			labels[name] = ""
		}
	}
	for name, mbps := range k.NetworkMbps {
		labels[name] = strconv.Itoa(mbps)
	}
	return labels
}

// KarpenterReleases lists the releases of Karpenter's AWS provider, oldest first.
func (c *Catalog) KarpenterReleases() []*Release { return c.karpenter }

// KarpenterRelease returns the release whose table stands for a version, or nil if there is none. The table is
// exact if the version is catalogued, or if both its catalogued neighbours have that table. Otherwise it is the
// next later one, which errs towards warning of too many types.
func (c *Catalog) KarpenterRelease(version Version) (release *Release, exact bool) {
	i, found := slices.BinarySearchFunc(c.karpenter, version, func(r *Release, v Version) int { return r.Version.Compare(v) })
	if i == len(c.karpenter) {
		return lo.LastOrEmpty(c.karpenter), false
	}
	return c.karpenter[i], found || (i > 0 && c.karpenter[i].SameTable(c.karpenter[i-1]))
}
