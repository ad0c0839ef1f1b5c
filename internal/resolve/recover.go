package resolve

import (
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// Which platform an old notice was seen on is lost with the state. Only its side of the present one matters.
var (
	someEarlierPlatform = catalog.Platform{KubernetesVersion: "1.0"}
	someLaterPlatform   = catalog.Platform{KubernetesVersion: "1.9999"}
)

// Recover returns as much of a lost state as the policies last reported.
func Recover(policies []v1alpha1.TrunkCompatibilityPolicy) State {
	s := State{Proven: map[string]Proof{}, Rejected: map[string]Rejection{}, PodsOnly: map[string]PodsOnly{}}
	for i := range policies {
		status := &policies[i].Status
		if p := status.Platform; p != nil {
			s.Platform = catalog.Platform{KubernetesVersion: p.KubernetesVersion, PlatformVersion: p.PlatformVersion}
		}
		if c := status.Controller; c != nil && (c.Source == v1alpha1.SourceNodeEvent || c.Source == v1alpha1.SourceEarlierNodeEvent) {
			seen := c.ObservedAt.UTC()
			s.Notice = Notice{Version: c.Version, FirstSeen: seen, At: Moment{Time: seen}, Platform: s.Platform}
			s.EvidenceSince = s.Notice.At
			if c.Source == v1alpha1.SourceEarlierNodeEvent {
				s.Notice.Platform = someEarlierPlatform
			}
		}
		for _, pool := range status.NodePools {
			if pool.PodsOnly {
				s.PodsOnly[pool.Name] = PodsOnly{Active: true}
			}
		}
		for _, name := range status.ProvenInstanceTypes {
			s.Proven[name] = Proof{}
		}
		for _, name := range status.RejectedInstanceTypes {
			s.Rejected[name] = Rejection{PodsWaited: true}
		}
	}
	if s.validate() != nil {
		return State{}
	}
	return s
}

// Rebuild is Recover for a state that will go on learning. The lost one had already weighed the nodes
// and events from before lostAt, and may have set them aside, so they must not pass for news: the loss
// would then change a pool.
func Rebuild(cat *catalog.Catalog, policies []v1alpha1.TrunkCompatibilityPolicy, events []Event, lostAt time.Time) State {
	s := Recover(policies)
	if !s.Platform.Known() && s.Notice.Version == "" && len(s.EvidenceTypes()) == 0 {
		return s
	}
	var newest Event
	for _, event := range events {
		if event.Version != "" && !event.At.Time.After(lostAt) && event.At.After(newest.At) {
			newest = event
		}
	}
	// An unpinned policy reports a notice that counts, or no version at all if that is older than the catalogue.
	passedOver := func(policy v1alpha1.TrunkCompatibilityPolicy) bool {
		return policy.Spec.ControllerVersion == "" && policy.Status.Platform != nil &&
			(policy.Status.Controller != nil || len(cat.From(number(newest.Version))) > 0)
	}
	switch {
	case !newest.At.After(s.Notice.At):
	case newest.Version == s.Notice.Version:
		s.Notice.At = newest.At
	case s.Notice.Version != "":
		return s // the controller has changed since the status was written
	case slices.ContainsFunc(policies, passedOver):
		s.Notice = Notice{Version: newest.Version, FirstSeen: newest.At.Time, At: newest.At, Platform: someLaterPlatform}
	}
	s.EvidenceSince = Moment{Time: lostAt}
	return s
}

// MissedNotices returns, as events, the other versions that the policies' status has from a notice. An operator in
// another namespace may have acted while this state lay unused, and the events that it saw may have expired.
func (s State) MissedNotices(policies []v1alpha1.TrunkCompatibilityPolicy) (notices []Event) {
	for i := range policies {
		c := policies[i].Status.Controller
		if c != nil && c.Source == v1alpha1.SourceNodeEvent && c.Version != s.Notice.Version && number(c.Version) != (catalog.Version{}) {
			notices = append(notices, Event{Version: c.Version, At: Moment{Time: c.ObservedAt.UTC()}})
		}
	}
	return notices
}
