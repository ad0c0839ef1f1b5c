package doctor

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/nodegroup"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// offers yields each pool that has types for a demand, whatever our entry says, with those types.
func (f *Facts) offers(d *Demand) iter.Seq2[plan.Pool, []string] {
	return func(yield func(plan.Pool, []string) bool) {
		for i := range f.Pools.Value {
			pool := &f.Pools.Value[i]
			if types := fitting(f.admitted(pool), pool.Pool.Takes(d.Pod)); len(types) > 0 && !yield(pool.Pool, types) {
				return
			}
		}
	}
}

// typesInGroup returns the types of a node group that the pods could run on. It may give its nodes labels that AWS does not show.
func (f *Facts) typesInGroup(d *Demand, group nodegroup.Group) []string {
	types := lo.Map(group.InstanceTypes, func(name string, _ int) *instancetype.Type { return f.Planner.Catalog().Types().Get(name) })
	labels := group.Labels()
	return fitting(types, d.TermsWhere(func(r requirements.Requirement) bool {
		value, known := labels[r.Key]
		return r.Key != metav1.ObjectNameField && (!known || r.MatchesLabel(value))
	}))
}

func fitting(types []*instancetype.Type, terms []requirements.Set) []string {
	found := map[requirements.Fit][]string{}
	for _, wanted := range terms {
		for _, t := range types {
			fit := wanted.Fit(t)
			found[fit] = append(found[fit], t.Name)
		}
	}
	// Types without specs count only if no other is known to fit.
	return slices.Compact(slices.Sorted(slices.Values(lo.CoalesceSliceOrEmpty(found[requirements.Fits], found[requirements.MayFit]))))
}
