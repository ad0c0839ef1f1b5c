package doctor

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
			if types := d.typesIn(pool, f.admitted(pool)); len(types) > 0 && !yield(pool.Pool, types) {
				return
			}
		}
	}
}

// typesIn returns those of a pool's admitted types that the pods could run on.
func (d *Demand) typesIn(pool *Pool, admitted []*instancetype.Type) []string {
	if !d.tolerates(pool.Taints) {
		return nil
	}
	return d.typesWhere(admitted, func(r requirements.Requirement) bool { return poolCanMeet(pool, r) })
}

// typesInGroup is typesIn for a node group, which may give its nodes labels that AWS does not show.
func (f *Facts) typesInGroup(d *Demand, group nodegroup.Group) []string {
	types := lo.Map(group.InstanceTypes, func(name string, _ int) *instancetype.Type { return f.Planner.Catalog().Types().Get(name) })
	labels := group.Labels()
	return d.typesWhere(types, func(r requirements.Requirement) bool {
		value, known := labels[r.Key]
		return r.Key != metav1.ObjectNameField && (!known || r.MatchesLabel(value))
	})
}

func (d *Demand) typesWhere(types []*instancetype.Type, canMeet func(requirements.Requirement) bool) []string {
	found := map[requirements.Fit][]string{}
	for _, term := range d.Terms {
		if slices.ContainsFunc(term, func(r requirements.Requirement) bool { return !canMeet(r) }) {
			continue
		}
		wanted := requirements.NewSet(term, nil)
		for _, t := range types {
			fit := wanted.Fit(t)
			found[fit] = append(found[fit], t.Name)
		}
	}
	// Types without specs count only if no other is known to fit.
	return slices.Compact(slices.Sorted(slices.Values(lo.CoalesceSliceOrEmpty(found[requirements.Fits], found[requirements.MayFit]))))
}

// poolCanMeet reports whether a pool's nodes could have a label that a pod asks for.
func poolCanMeet(pool *Pool, r requirements.Requirement) bool {
	switch r.Key {
	case metav1.ObjectNameField, corev1.LabelHostname:
		return r.Operator != requirements.In
	case "karpenter.sh/nodepool":
		return r.Matches(pool.Pool.Name)
	}
	own := pool.Pool.User.On(r.Key)
	if len(own) == 0 {
		return setByKarpenter(r.Key) || r.Matches("")
	}
	values, listed := listedValues(append(own, r))
	return !listed || len(values) > 0
}

// listedValues returns the values that pass every requirement, if one of them lists its values.
func listedValues(all []requirements.Requirement) (values []string, listed bool) {
	i := slices.IndexFunc(all, func(r requirements.Requirement) bool { return r.Operator == requirements.In })
	if i < 0 {
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(all[i].Values), func(value string) bool {
		return slices.ContainsFunc(all, func(r requirements.Requirement) bool { return !r.MatchesLabel(value) })
	}), true
}

// setByKarpenter reports whether nodes get a label although their pool does not mention it.
func setByKarpenter(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{
		"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io",
		"karpenter.sh", "karpenter.k8s.aws", "topology.k8s.aws", "topology.ebs.csi.aws.com",
	}, domain)
}
