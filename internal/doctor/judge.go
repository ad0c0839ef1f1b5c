package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// few is how many names a message lists.
const few = 3

func (f *Facts) pool(name string) (plan.Pool, bool) {
	for i := range f.Pools.Value {
		if pool := &f.Pools.Value[i].Pool; pool.Name == name {
			return *pool, true
		}
	}
	return plan.Pool{}, false
}

// mayLaunch reports whether a pool can still launch a type. One that could not be read may.
func (f *Facts) mayLaunch(poolName, instanceType string) bool {
	if pool, exists := f.pool(poolName); exists {
		return pool.CanLaunch(instanceType)
	}
	return poolName != "" && f.Pools.Err != nil && !IsNotInstalled(f.Pools.Err)
}

// versionUnknown says why types cannot be judged, or returns nil.
func (f *Facts) versionUnknown() error {
	controller := f.ClusterPolicy().Controller
	switch {
	case controller.Known():
		return nil
	case controller.Version != "":
		return fmt.Errorf("controller %s is older than every catalogued release", controller.Version)
	}
	return fmt.Errorf("the controller's version is unknown (pass --controller-version): %w, and %w",
		cmp.Or(f.TrunkDenials.Err, errors.New("no recent node event names it")),
		cmp.Or(f.WhyNoVersion, errors.New("the platform map has no bound for this platform")))
}

// whyUnsupported completes "r8a.xlarge, which ...".
func whyUnsupported(policy *plan.Policy, instanceType string) string {
	switch controller := policy.Controller; {
	case policy.Judge(instanceType).Rule == resolve.RuleRejected && (!controller.Exact || controller.Releases[0].Supports(instanceType)):
		return "the VPC Resource Controller has refused"
	case controller.Exact:
		return "VPC Resource Controller " + controller.Version + " does not support"
	default:
		return "no VPC Resource Controller from " + controller.Version + " on supports"
	}
}

// admitted lists the types that a pool's own requirements let through, whatever our entry says. Several
// checks ask for every pool, so the answers are kept; callers must not change them.
func (f *Facts) admitted(pool plan.Pool) []*requirements.InstanceType {
	if types, known := f.admittedByPool[pool.Name]; known {
		return types
	}
	cat := f.Planner.Inputs().Catalog
	if f.admittedByPool == nil {
		f.admittedByPool, f.catalogued = map[string][]*requirements.InstanceType{}, parseTypes(cat.InstanceTypes())
	}
	listed, _ := pool.User.ListedTypes()
	unheardOf := slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return cat.Has(name) || !requirements.IsInstanceType(name) })
	f.admittedByPool[pool.Name] = slices.DeleteFunc(slices.Concat(f.catalogued, parseTypes(unheardOf)), func(t *requirements.InstanceType) bool {
		return !pool.User.Admits(t) || !pool.User.FitsProcessor(t)
	})
	return f.admittedByPool[pool.Name]
}

func parseTypes(names []string) []*requirements.InstanceType {
	types := make([]*requirements.InstanceType, len(names))
	for i, name := range names {
		types[i] = new(requirements.ParseInstanceType(name))
	}
	return types
}

// canTrunk reports whether some release gives a type a trunk, or might.
func (f *Facts) canTrunk(instanceType string) bool {
	return !f.Planner.Inputs().Catalog.NeverTrunks(instanceType)
}

// awaitsTrunk reports whether a node has no trunk, although some release might give it one.
func (f *Facts) awaitsTrunk(node resolve.Node) bool {
	return node.PodENI == 0 && node.InstanceType != "" && !node.OtherCompute && !node.Windows && f.canTrunk(node.InstanceType)
}

// families names types briefly: "c8a, r8a and 5 more".
func (f *Facts) families(types []string) string {
	return term.List(f.Planner.Families(slices.Compact(slices.Sorted(slices.Values(types)))), 2*few)
}
