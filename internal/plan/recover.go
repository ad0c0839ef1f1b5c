package plan

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"github.com/samber/lo/it"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// The limits on what the operator deletes in any DeletionWindow.
const (
	MaxDeletions   = 5
	MaxRecreations = 30
	DeletionWindow = time.Minute
)

// taintSettles lets a pod arrive that the scheduler had given the node just before the taint.
const taintSettles = 5 * time.Second

// Recovery is what the operator does about the stuck NodeClaims of one pool.
type Recovery struct {
	// Recreated are the pods that it deletes, so that their owners make them afresh with the affinity.
	Recreated []Recreation
	// Tainted are the claims whose nodes get the taint, and Untainted the nodes that lose it.
	Tainted   []Claim
	Untainted []string
	// Deleted are the claims that go, unless their pods forbid it: see SparedBy.
	Deleted []Claim
}

// Recreation is a pod to make afresh, and the claims that it waits for.
type Recreation struct {
	Pod    PodIdentity
	Claims []string
}

// asksRecover reports whether a taint that Recover has set is still wanted.
func (e EffectivePolicy) asksRecover() bool {
	return e.Enforced() && e.StuckAction.Value == v1alpha1.StuckRecover
}

// deletesStuck reports whether the operator deletes stuck NodeClaims, whatever runs on them.
func (e EffectivePolicy) deletesStuck() bool {
	return e.Enforced() && e.StuckAction.Value == v1alpha1.StuckDelete && !e.frozen() && e.Suspended == nil
}

// Recovery says what is due now.
func (p *Planner) Recovery(f PoolFacts, now time.Time) Recovery { return p.recovery(f, now, false) }

// recovery can also look ahead, to the steps that follow from those that are due.
func (p *Planner) recovery(f PoolFacts, now time.Time, ahead bool) (r Recovery) {
	policy := p.Effective(f.Pool)
	for _, node := range f.Nodes {
		if !node.Tainted.IsZero() && (node.Served() || (!policy.asksRecover() && !p.inputs.Fault.PoliciesUnread)) {
			r.Untainted = append(r.Untainted, node.Name)
		}
	}
	claims := filter(f.Claims, func(claim Claim) bool {
		name, spared := claim.InstanceType, claim.DoNotDisrupt || claim.Node.DoNotDisrupt
		return policy.Stuck(claim, now) && !spared && name != "" && policy.Judge(name).Unsupported
	})
	switch {
	case len(claims) == 0:
	case policy.deletesStuck():
		next := sync.OnceValue(func() Pool { return f.Pool.With(p.Decide(f, now)) })
		// A type that is about to reopen would just be launched again.
		r.Deleted = filter(claims, func(c Claim) bool { return !f.Pool.CanLaunch(c.InstanceType) && !next().CanLaunch(c.InstanceType) })
	case policy.asksRecover() && policy.acts():
		p.situationOf(f, policy, now).recover(&r, claims, ahead)
	}
	return r
}

func (s situation) recover(r *Recovery, claims []Claim, ahead bool) {
	p, policy := s.planner, s.policy
	supported := s.launchable(s.Pool.Entry, func(name string) bool {
		return !policy.Unsupported(name) && !policy.InDoubt(name) && (p.drawsPods(name) || s.user.Windows())
	})
	if len(supported.Known) == 0 || s.decide().Changes {
		return
	}
	pods, fresh := p.podsIn(policy, s.PoolFacts), p.pods.fresh(s.now) || (ahead && p.pods.listed())
	risks, protects := p.risks(s.PoolFacts, s.Pool.Entry), 0
	if fresh && pods.Gap >= PodsUnprotected {
		r.Recreated, protects = s.recreations(claims, risks)
	}
	// While the pool could launch another such node for some pod, the stuck one is what keeps Karpenter from doing so.
	protected := fresh && (pods.Protected() || (ahead && pods.Gap == PodsUnprotected && pods.Count() == protects))
	exposed := s.launchable(s.Pool.Entry, func(name string) bool {
		return policy.Unsupported(name) && (p.drawsPods(name) || s.user.Windows())
	})
	if exposed.Len() > 0 && (!protected || !lo.EveryBy(exposed.All(), p.podPolicy().closes)) {
		return
	}
	for _, claim := range claims {
		since := claim.Node.Tainted
		// Karpenter has shown that the type fits, even if our specs say otherwise.
		keptOff := protected && p.pods.since(claim.Registered) && slices.Contains(instancetype.Names(risks), claim.InstanceType)
		if s.Pool.CanLaunch(claim.InstanceType) && !keptOff {
			continue
		}
		if since.IsZero() {
			r.Tainted = append(r.Tainted, claim)
		}
		if due := !since.IsZero() && s.now.Sub(since) >= taintSettles; (ahead && !p.pods.occupied[claim.Node.Name]) || (!ahead && due) {
			r.Deleted = append(r.Deleted, claim)
		}
	}
}

// recreations passes over the pods that have taken the place of others, so that each owner has one turn for each claim.
// It also counts those that can reach some risky types of this pool.
func (s situation) recreations(claims []Claim, risks []*instancetype.Type) (all []Recreation, reaching int) {
	p, index := s.planner, map[PodIdentity]int{}
	for _, claim := range claims {
		for _, group := range p.waitingFor(claim, s.Pool, s.now) {
			reachesHere := reaches(group.Pod, s.Pool, risks)
			if group.leftAlone || (!reachesHere && !p.reachesUnenforced(group.Pod)) {
				continue
			}
			for _, pod := range group.replaceable {
				if upTo, hadTurn := p.inputs.State.Recreated[claim.Name][pod.ReplicaOf]; hadTurn && pod.Created.After(upTo) {
					continue
				}
				if !lo.HasKey(index, pod) {
					index[pod], all = len(all), append(all, Recreation{Pod: pod})
					if reachesHere {
						reaching++
					}
				}
				all[index[pod]].Claims = append(all[index[pod]].Claims, claim.Name)
			}
		}
	}
	return all, reaching
}

// reachesUnenforced reports whether a pod could get stuck again in a pool where nothing would free it.
func (p *Planner) reachesUnenforced(pod requirements.Pod) bool {
	return it.ContainsBy(maps.Values(p.pods.atRisk), func(f PoolFacts) bool {
		return !p.Effective(f.Pool).Enforced() && reaches(pod, f.Pool, p.risks(f, f.Pool.Entry))
	})
}

// WithRecreations returns the state that has to be saved before some pods are deleted.
func WithRecreations(state resolve.State, recreations []Recreation) resolve.State {
	state.Recreated = lo.MapValues(state.Recreated, func(owners resolve.Recreated, _ string) resolve.Recreated { return maps.Clone(owners) })
	for _, r := range recreations {
		for _, claim := range r.Claims {
			upTo := lo.Latest(state.Recreated[claim][r.Pod.ReplicaOf], r.Pod.Created)
			state.Recreated[claim] = lo.Assign(state.Recreated[claim], resolve.Recreated{r.Pod.ReplicaOf: upTo})
		}
	}
	return state
}

// forbidsDisruption ignores the mark on a pod that is being deleted, as Karpenter does.
func (p Pod) forbidsDisruption() bool { return p.DoNotDisrupt && !p.Ending }

// holdsNode reports whether a pod keeps Recover from deleting its node.
func (p Pod) holdsNode() bool { return !p.tiedToNode() || p.forbidsDisruption() }

// SparedBy finds, among the pods on a stuck node, one that forbids the deletion of its NodeClaim.
func (e EffectivePolicy) SparedBy(pods []Pod) (Pod, bool) {
	if e.deletesStuck() {
		return lo.Find(pods, Pod.forbidsDisruption)
	}
	return lo.Find(pods, Pod.holdsNode)
}

// NextDeletion says how long a limit on deletions makes the next one wait, and what to remember once it is made.
func NextDeletion(earlier []time.Time, limit int, now time.Time) (wait time.Duration, remember []time.Time) {
	recent := filter(earlier, func(at time.Time) bool { return now.Sub(at).Abs() < DeletionWindow })
	if len(recent) >= limit {
		return DeletionWindow - now.Sub(slices.MinFunc(recent, time.Time.Compare)), earlier
	}
	return 0, append(recent, now)
}
