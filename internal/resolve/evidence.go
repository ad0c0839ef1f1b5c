package resolve

import (
	"maps"
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// maxEvidence bounds the proven types, and the rejected ones, so that the state fits its ConfigMap.
const maxEvidence = 2000

// forgetEvidenceBefore forgets all of it, since that of a rebuilt state is older than EvidenceSince.
// What is newer than the change is learned again at once.
func (s *State) forgetEvidenceBefore(change Moment) {
	s.Proven, s.Rejected = nil, nil
	if change.After(s.EvidenceSince) {
		s.EvidenceSince = change
	}
}

func (s *State) learnEvidence(nodes []Node, refusals []Event) {
	proven, rejected := map[string]Proof{}, map[string]Rejection{}
	maps.Copy(proven, s.Proven)
	maps.Copy(rejected, s.Rejected)
	s.Proven, s.Rejected = proven, rejected

	newestProof := map[string]time.Time{}
	lacking := map[string]Node{}
	for _, node := range nodes {
		switch {
		case node.PodENI == 0:
			lacking[node.Name] = node
		case s.prove(node) && node.Created.After(newestProof[node.InstanceType]):
			newestProof[node.InstanceType] = node.Created
		}
	}
	refusals = slices.DeleteFunc(refusals, func(refusal Event) bool {
		return !refusal.At.After(s.EvidenceSince) || !refusal.Refuses(lacking[refusal.Node])
	})
	slices.SortFunc(refusals, byMoment)
	for _, refusal := range slices.Backward(refusals) {
		s.reject(refusal, lacking[refusal.Node], newestProof[refusal.RefusedType])
	}
}

// prove records a node that has a trunk, and reports whether it counts as a proof.
func (s *State) prove(node Node) bool {
	name := node.InstanceType
	rejection, rejected := s.Rejected[name]
	refusedBefore := rejected && rejection.Node == node.Name
	if node.OtherCompute || (!refusedBefore && !node.Created.After(s.EvidenceSince.Time)) {
		return false
	}
	if _, known := s.Proven[name]; !known {
		if len(s.Proven) >= maxEvidence || !instancetype.ValidName(name) {
			return false
		}
		s.Proven[name] = Proof{}
	}
	if rejected && (refusedBefore || node.Created.After(rejection.OutweighsUpTo)) {
		delete(s.Rejected, name)
		// The event may have been repeated since it was recorded, up to this node's creation.
		s.Proven[name] = Proof{Overrules: slices.MaxFunc([]Moment{rejection.At, {Time: node.Created}}, Moment.Compare)}
	}
	return true
}

func (s *State) reject(refusal Event, node Node, newestProof time.Time) {
	name := refusal.RefusedType
	known, rejected := s.Rejected[name]
	switch {
	case !refusal.At.After(s.Proven[name].Overrules):
	case rejected:
		// A proof overrules the refusals up to the recorded one, so move it on to a new node's. Repeats are no news.
		if node.Created.After(known.At.Time) && refusal.At.After(known.At) && refusal.Node != known.Node {
			s.Rejected[name] = Rejection{Node: refusal.Node, At: refusal.At, OutweighsUpTo: known.OutweighsUpTo}
		}
	case newestProof.After(refusal.At.Time):
		s.Proven[name] = Proof{Overrules: refusal.At}
	case len(s.Rejected) < maxEvidence:
		s.Rejected[name] = Rejection{Node: refusal.Node, At: refusal.At, OutweighsUpTo: newestProof}
	}
}
