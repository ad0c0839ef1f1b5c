package simulation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// view is what a replica has been told.
//
// Allowance: a replica whose watch lags acts on the policies, the state and the catalogue as they were,
// and is judged by those. Pools and NodeClaims get no such allowance when it writes: the optimistic lock
// and the uncached read are there to make up for the lag, so they are taken from the world.
type view struct {
	policies []policy
	state    *resolve.State
	releases []release
	// unreadable says that some input cannot be used, and the other two whether those inputs are among them.
	unreadable, policiesUnread, catalogCorrupt bool
}

func (w *world) viewOf(r *replica) view {
	c := r.cache
	state, _ := c.State.Get(resolve.StateConfigMap)
	v := view{policies: c.Policies.All(), state: w.goodStates[state.Text], releases: releases[:builtInReleases]}
	slices.SortFunc(v.policies, func(a, b policy) int { return strings.Compare(a.Name, b.Name) })
	v.policiesUnread = c.Policies.Err() != nil
	v.unreadable = v.state == nil || cmp.Or(c.Policies.Err(), c.Pools.Err(), c.Claims.Err(), c.Nodes.Err(),
		c.Events.Err(), c.PoolEvents.Err(), c.State.Err(), c.Catalog.Err()) != nil
	v.state = cmp.Or(v.state, &resolve.State{})
	if files, exists := c.Catalog.Get(catalog.ConfigMap); files == newerCatalog {
		v.releases = releases
	} else if exists {
		v.unreadable, v.catalogCorrupt = true, true
	}
	return v
}

func (v view) catalogued(name string) bool {
	return slices.ContainsFunc(v.releases, func(r release) bool { _, known := r.branches[name]; return known })
}

// knowsFit reports whether the catalogue tells if a type fits a pool.
func (v view) knowsFit(p *pool, name string) bool {
	return v.catalogued(name) && (name != withoutSpecs || !p.needsSpecs())
}

// heardOf reports whether the catalogue, the evidence or a policy names a type.
func (v view) heardOf(name string) bool {
	_, proven := v.state.Proven[name]
	_, rejected := v.state.Rejected[name]
	return v.catalogued(name) || proven || rejected || slices.Contains(v.state.Trunked, name) || slices.ContainsFunc(v.policies, func(p policy) bool {
		rules, named := p.Spec.InstanceTypes, v1alpha1.InstanceTypePattern(name)
		return slices.Contains(rules.Include, named) || slices.Contains(rules.Exclude, named)
	})
}

func (w *world) lagging() bool {
	for f := range w.watchFaults {
		if !f.standby && !f.fails {
			return true
		}
	}
	return false
}
