package plan

import (
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// typeSet has one bit for each type of the planner's table, so that hundreds of policies intersect quickly.
type typeSet []uint64

func (s typeSet) has(index int) bool { return s[index/64]&(1<<(index%64)) != 0 }

func (s typeSet) add(index int) { s[index/64] |= 1 << (index % 64) }

func newTypeSet(size int) typeSet { return make(typeSet, (size+63)/64) }

// intersection is what several policies permit together.
type intersection struct {
	policies []*Policy
	table    *instancetype.Table
	// permitted is nil without a policy.
	permitted typeSet
}

func (p *Planner) intersect(policies []*Policy) intersection {
	all := intersection{policies: policies, table: p.types}
	for _, policy := range policies {
		if all.permitted == nil {
			all.permitted = slices.Clone(policy.permitted)
		}
		for i, word := range policy.permitted {
			all.permitted[i] &= word
		}
	}
	return all
}

// permits reports whether every one of the policies permits a type.
func (all intersection) permits(name string) bool {
	if i, known := all.table.Index(name); known && all.permitted != nil {
		return all.permitted.has(i)
	}
	return lo.EveryBy(all.policies, func(p *Policy) bool { return p.Allows(name) })
}

// allowlists reports whether any of the policies keeps out the types that nobody has heard of yet.
func (all intersection) allowlists() bool {
	return slices.ContainsFunc(all.policies, (*Policy).allowlists)
}
