package plan

import (
	"cmp"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// Explanation is what the catalogue and the policies say about one instance type.
type Explanation struct {
	// Policies are those that have a version to judge by.
	Policies []*Policy
	// Allowed says whether the enforcing policies allow the type, or else the auditing ones.
	// It is nil while that depends on a policy without a version.
	Allowed *bool
	// OpenToPods says whether the affinity of new pods admits the type. It is nil while they get none.
	OpenToPods *bool
	// OpenToOtherPods says that no policy keeps an entry for good.
	OpenToOtherPods bool
	// First is the oldest release that supports the type, or nil. LaterWithout are the later ones that do not.
	First        *catalog.Release
	LaterWithout []*catalog.Release
	// FirstMayBeEarlier says that the catalogue has a gap before First.
	FirstMayBeEarlier bool
	// BranchENIs is as of the release BranchENIsIn: the cluster's if it supports the type, or else the newest that does.
	BranchENIs   int
	BranchENIsIn *catalog.Release
}

// Explain gathers what is known about an instance type.
func (p *Planner) Explain(name string) Explanation {
	x := Explanation{Policies: filter(p.policies, (*Policy).Resolved)}
	policy := p.mergeEnforcing(p.policies, (*Policy).Enforces)
	if allowed := policy.Allows(name); !allowed || policy.Unresolved == nil {
		x.Allowed = &allowed
	}
	if pods := p.podPolicy(); pods.Selected() && pods.Enforced() == policy.Enforced() {
		x.OpenToPods, x.OpenToOtherPods = new(!pods.closes(name)), policy.KeepsEntry == nil
	}
	var previous catalog.Version
	for _, release := range p.Catalog().Releases() {
		if x.First == nil {
			previous.Patch++
			x.FirstMayBeEarlier, previous = release.Supports(name) && release.Version != previous, release.Version
		}
		if release.Supports(name) {
			x.First, x.BranchENIsIn = cmp.Or(x.First, release), release
		} else if x.First != nil {
			x.LaterWithout = append(x.LaterWithout, release)
		}
	}
	for _, policy := range x.Policies {
		if c := policy.Controller; c.Known() && c.Releases[0].Supports(name) {
			x.BranchENIsIn = c.Releases[0]
		}
	}
	if x.BranchENIsIn != nil {
		x.BranchENIs, _ = x.BranchENIsIn.Branches(name)
	}
	return x
}
