package simulation

import (
	"slices"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// The documented rules about pods, stated a second time.

func (j judge) protectsPods() bool { return j.Spec.Protect != v1alpha1.ProtectNodePools }

func (j judge) enforces() bool { return j.Spec.Mode == v1alpha1.ModeEnforce }

// affinity has the types that pods may use. It is nil while no enforcing policy that protects pods has a version.
type affinity map[string]bool

func (v view) affinity() affinity {
	var judges []judge
	for i := range v.policies {
		if j := v.judge(&v.policies[i]); j.protectsPods() && j.enforces() && j.hasVersion() {
			judges = append(judges, j)
		}
	}
	if len(judges) == 0 {
		return nil
	}
	open, families := affinity{}, map[string]bool{}
	for _, name := range instanceTypes {
		if v.heardOf(name) && !slices.ContainsFunc(judges, func(j judge) bool { return !j.verdict(name).servesPods }) {
			open[name], families[family(name)] = true, true
		}
	}
	for _, name := range everyType {
		// This is the exception in promise 1.
		if !v.heardOf(name) && families[family(name)] {
			open[name] = true
		}
	}
	return open
}

func family(name string) string {
	value, _ := label(keyFamily, name)
	return value
}

// heardOf reports whether the catalogue, the evidence or a policy names a type.
func (v view) heardOf(name string) bool {
	_, proven := v.state.Proven[name]
	_, rejected := v.state.Rejected[name]
	return v.catalogued(name) || proven || rejected || slices.ContainsFunc(v.policies, func(p policy) bool {
		rules, named := p.Spec.InstanceTypes, v1alpha1.InstanceTypePattern(name)
		return slices.Contains(rules.Include, named) || slices.Contains(rules.Exclude, named)
	})
}

func (a affinity) protects(admits places) bool {
	return !slices.ContainsFunc(everyType, func(name string) bool { return admits.hasType(name) && !a[name] })
}

// couldUse reports whether a pool could launch a node for a pod, were it not for the entry.
func (p *pod) couldUse(target *pool) bool {
	return slices.ContainsFunc(instanceTypes, func(name string) bool { return target.userAdmits(name) && p.admits[place{target.Metadata.Name, name}] })
}

// launchesFor reports whether some pool can launch a node with a trunk in one of the places, from the types that count.
func (w *world) launchesFor(admits places, counts func(name string) bool) bool {
	for name, p := range w.manifests {
		if !p.starves(func(instanceType string) bool {
			return admits[place{name, instanceType}] && p.entry().admits(instanceType) && instanceType != neverTrunks && counts(instanceType)
		}) {
			return true
		}
	}
	return false
}

// owedAffinity reports whether the webhook has no excuse for leaving a pod like this one alone. What an
// earlier affinity has taken from the pod does not count, since the operator may be unable to tell.
func (w *world) owedAffinity(v view, a affinity, p *pod) bool {
	return p.kind == deployment && slices.ContainsFunc(p.demand.byTerm, func(admits places) bool {
		return w.launchesFor(admits, func(name string) bool { return a[name] && v.catalogued(name) && p.admits.hasType(name) })
	})
}

// onlyPods reports whether none of a pool's policies wants its entry for good.
func (c council) onlyPods() bool {
	return len(c.all) > 0 && !slices.ContainsFunc(c.all, func(j judge) bool { return j.Spec.Protect != v1alpha1.ProtectPods })
}

// entryOff believes the state's record, since checkSave has judged each change to it.
func (c council) entryOff(pool string) bool {
	return c.view.state.PodsOnly[pool].Active && c.onlyPods()
}
