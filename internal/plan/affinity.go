package plan

import (
	"fmt"
	"iter"
	"slices"

	"github.com/samber/lo"
	"github.com/samber/lo/it"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Pod is what matters about a pod that requests pod-eni.
type Pod struct {
	requirements.Pod
	Name     string
	Workload Workload
	// NamesNode says that it was created with a nodeName, and Pending that it has no node.
	NamesNode, Pending bool
}

// Workload is what to restart for a pod to be created anew: its owner, or the pod itself.
type Workload struct{ Namespace, Kind, Name string }

// The kinds of workload that need care.
const (
	KindDaemonSet = "DaemonSet"
	KindPod       = "Pod"
)

// podAffinity is what pods are judged by.
type podAffinity struct {
	// Affinity is nil if no policy that protects pods has a version.
	*requirements.Affinity
	// from are the policies behind it. New pods get it only if those enforce.
	from EffectivePolicy
	// basis changes whenever a list of the pods has to be made again.
	basis string
}

// covers reports whether the affinity closes every type that a policy takes to be unsupported, or is in doubt about.
func (a podAffinity) covers(policy *Policy) bool {
	return a.from.unsupported.Union(&a.from.inDoubt).IsSuperSet(policy.unsupported.Union(&policy.inDoubt))
}

// newAffinity merges the policies that protect pods. A suspended one counts, since its pools may have no entry.
func (p *Planner) newAffinity() podAffinity {
	merged := p.mergeEnforcing(filter(p.policies, (*Policy).judgesPods), (*Policy).Enforces)
	if !merged.Selected() {
		return podAffinity{}
	}
	a := requirements.NewAffinity(p.types, merged.ServesPods)
	basis := fmt.Sprint(a.Families, a.ClosedSizes)
	for _, policy := range merged.Policies {
		// Pods that were made between two generations may have got no affinity.
		object := lo.FromPtr(policy.Object)
		basis += fmt.Sprint(object.UID, " ", object.Generation)
	}
	return podAffinity{a, merged, shortHash(basis)}
}

// ServesPods reports whether the affinity may leave a type open. It says only what the controller can serve, since a
// pod belongs to no pool.
func (e EffectivePolicy) ServesPods(name string) bool {
	// A type may have been included for other pods only, so a platform upgrade must not turn that into vouching for it.
	wasUnsupported := slices.ContainsFunc(e.Policies, func(policy *Policy) bool { return policy.Support.UnsupportedBeforeUpgrade(name) })
	inNoTable := e.planner.Catalog().InNoTable(name) && !e.Versioned.Support.Proven(name)
	return !e.Unsupported(name) && !e.InDoubt(name) && !wasUnsupported && !inNoTable
}

// Affinity returns what new pods get, or nil.
func (p *Planner) Affinity() *requirements.Affinity {
	if a := p.affinity(); a.from.Enforced() {
		return a.Affinity
	}
	return nil
}

// PodAdmission is the answer to a new pod.
type PodAdmission struct {
	// Terms replace those of the pod's required node affinity. They are nil for a pod that stays as it is.
	Terms []corev1.NodeSelectorTerm
	// Stranded says that the pod stays as it is because the affinity would leave it nothing. Closed is what it would lose.
	Stranded bool
	Closed   []string
}

// MutatePod says what the webhook does to a new pod. Of the pools it needs no NodeClaims or Nodes.
func (p *Planner) MutatePod(pod Pod, pools iter.Seq[PoolFacts]) PodAdmission {
	a := p.Affinity()
	if a == nil || pod.placed() || a.Protects(pod.Pod) {
		return PodAdmission{}
	}
	if stranded, closed := p.strands(a, pod.Pod, pools); stranded {
		return PodAdmission{Stranded: true, Closed: closed}
	}
	return PodAdmission{Terms: a.Restrict(pod.Pod)}
}

// placed reports whether something other than the scheduler chooses the pod's node.
func (p Pod) placed() bool { return p.NamesNode || p.Workload.Kind == KindDaemonSet }

// strands applies the rule for pools to a pod: an affinity that closes a type which might fit must leave one that is known to.
func (p *Planner) strands(a *requirements.Affinity, pod requirements.Pod, pools iter.Seq[PoolFacts]) (bool, []string) {
	trunks := func(t *instancetype.Type) bool { return !p.Catalog().NeverTrunks(t.Name) }
	var atRisk []func(*instancetype.Type) bool
	var unheardOf []string
	pod = pod.WithHardware()
	for f := range pools {
		for _, wants := range f.Pool.Takes(pod) {
			offers := f.Pool.User.With(f.NodeClass)
			if offers.Windows() {
				break
			}
			if offers.HasFittingTypes(it.Filter(slices.Values(p.types.All()), func(t *instancetype.Type) bool {
				open := a.Matches(t.Name) && f.Pool.Entry.Matches(t.Name)
				return open && offers.Matches(t) && wants.Fit(t) == requirements.Fits && trunks(t)
			})) {
				return false, nil
			}
			unheardOf = append(unheardOf, instancetype.Names(p.unheardOf(offers, wants))...)
			// The entry does not count here. It opens a type when the controller learns it, and the affinity never does.
			atRisk = append(atRisk, mayFitBoth(offers, wants))
		}
	}
	// The pod's own selectors must leave it a type too, even if no pool offers that yet.
	own := pod.TermsWhere(func(requirements.Requirement) bool { return true })
	ownFit := func(t *instancetype.Type) bool {
		return slices.ContainsFunc(own, func(wants requirements.Set) bool { return wants.Fit(t) != requirements.DoesNotFit })
	}
	stranded := !slices.ContainsFunc(p.types.All(), func(t *instancetype.Type) bool { return a.Matches(t.Name) && ownFit(t) })
	if stranded {
		atRisk = append(atRisk, ownFit)
	}
	closed := instancetype.Names(filter(p.types.With(unheardOf...).All(), func(t *instancetype.Type) bool {
		mayFit := func(fits func(*instancetype.Type) bool) bool { return fits(t) }
		return !a.Matches(t.Name) && trunks(t) && slices.ContainsFunc(atRisk, mayFit)
	}))
	return stranded || len(closed) > 0, closed
}

// mayFitBoth accepts the types that neither a pool nor a pod is known to rule out.
func mayFitBoth(offers, wants requirements.Set) func(*instancetype.Type) bool {
	return func(t *instancetype.Type) bool { return min(offers.Fit(t), wants.Fit(t)) != requirements.DoesNotFit }
}

// Takes returns those of a pod's terms that the pool's taints and labels let in, as requirements on a type.
func (p Pool) Takes(pod requirements.Pod) []requirements.Set {
	if p.Skipped() || !pod.Tolerates(p.Taints) {
		return nil
	}
	return pod.TermsWhere(func(r requirements.Requirement) bool { return p.User.CanMeet(p.Name, r) })
}
