package plan

import (
	"maps"

	"github.com/samber/lo"
	"github.com/samber/lo/it"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// An affinity cannot change, so Recover's first step has a waiting pod made afresh.

// Recreation is a pod to make afresh, and the claims that it waits for.
type Recreation struct {
	Pod    PodIdentity
	Claims []string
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
	state.Recreated = lo.Assign(state.Recreated) // a copy, and never nil
	for _, r := range recreations {
		for _, claim := range r.Claims {
			upTo := lo.Latest(state.Recreated[claim][r.Pod.ReplicaOf], r.Pod.Created)
			state.Recreated[claim] = lo.Assign(state.Recreated[claim], resolve.Recreated{r.Pod.ReplicaOf: upTo})
		}
	}
	return state
}
