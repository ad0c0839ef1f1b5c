package cli

import (
	"cmp"
	"slices"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// How many names a message gives, and how many lines a list has, before "and N more".
const (
	few  = 3
	many = 20
)

// outlook is what plan and render print with -o.
type outlook struct {
	Policies []policySummary `json:"policies"`
	// NodesChecked is false when no cluster was read.
	NodesChecked bool          `json:"nodesChecked"`
	NodePools    []poolOutlook `json:"nodePools"`
}

type policySummary struct {
	Name string `json:"name"`
	// Origin is a file and line, "cluster" or "built-in".
	Origin                   string             `json:"origin"`
	Controller               *controllerSummary `json:"controller,omitempty"`
	AllowedInstanceTypeCount int                `json:"allowedInstanceTypeCount"`
}

type controllerSummary struct {
	Version string                 `json:"version"`
	Source  v1alpha1.VersionSource `json:"source"`
	Exact   bool                   `json:"exact"`
}

// change is what happens to a pool's entry.
type change string

const (
	changeNone   change = "None"
	changeAdd    change = "Add"
	changeUpdate change = "Update"
	changeRemove change = "Remove"
)

// stateNotSelected is the state of a pool that no policy selects.
const stateNotSelected v1alpha1.NodePoolState = "NotSelected"

// poolOutlook is what a decision means for one pool.
type poolOutlook struct {
	Name   string `json:"name"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Change change `json:"change"`
	// State and Message are those after the change.
	State   v1alpha1.NodePoolState `json:"state"`
	Message string                 `json:"message,omitempty"`

	LaunchableInstanceTypeCount int      `json:"launchableInstanceTypeCount"`
	BlockedFamilies             []string `json:"blockedFamilies,omitempty"`
	BlockedInstanceTypes        []string `json:"blockedInstanceTypes,omitempty"`
	OpenedFamilies              []string `json:"openedFamilies,omitempty"`
	OpenedInstanceTypes         []string `json:"openedInstanceTypes,omitempty"`
	HeldInstanceTypes           []string `json:"heldInstanceTypes,omitempty"`
	UncheckedKeys               []string `json:"uncheckedKeys,omitempty"`

	ReplacedNodes []claimSummary `json:"replacedNodes,omitempty"`
	// NodesInDoubt may be replaced because of the manifest, for all that we can tell.
	NodesInDoubt      []claimSummary           `json:"nodesInDoubt,omitempty"`
	DeletedNodeClaims []claimSummary           `json:"deletedNodeClaims,omitempty"`
	OffendingNodes    []v1alpha1.OffendingNode `json:"offendingNodes,omitempty"`
	// PodENIPodCount is missing when the pods were not read.
	PodENIPodCount *int `json:"podENIPodCount,omitempty"`

	uncounted bool
}

type claimSummary struct {
	NodeClaim    string `json:"nodeClaim"`
	Node         string `json:"node,omitempty"`
	InstanceType string `json:"instanceType"`
	// ManifestKey and ManifestField name the requirement or other field of the manifest that replaces the node.
	// Both are empty when our entry does.
	ManifestKey   string `json:"manifestKey,omitempty"`
	ManifestField string `json:"manifestField,omitempty"`
}

func (s *scenario) newOutlook() outlook {
	o := outlook{NodesChecked: s.cluster != nil, NodePools: []poolOutlook{}}
	for _, policy := range s.planner.Policies() {
		o.Policies = append(o.Policies, s.summarize(policy))
	}
	return o
}

func (s *scenario) summarize(policy *plan.Policy) policySummary {
	summary := policySummary{Name: policy.Name, Origin: cmp.Or(s.origins[policy.Name], originDefault), AllowedInstanceTypeCount: len(policy.Allowed())}
	if c := policy.Controller; c.Known() {
		summary.Controller = &controllerSummary{Version: c.Version, Source: c.Source, Exact: c.Exact}
	}
	return summary
}

// foresee asks the planner how a pool stands once it holds what d wants in place of the entry before.
func (s *scenario) foresee(pool subject, before *requirements.Entry, d plan.Decision) poolOutlook {
	effect := s.planner.Effect(pool.PoolFacts, d)
	o := poolOutlook{
		Name: pool.Pool.Name, Change: changeBetween(before, d.Entry), State: stateNotSelected,
		LaunchableInstanceTypeCount: effect.Launchable,
		BlockedInstanceTypes:        effect.Closed, BlockedFamilies: familiesOf(effect.Closed),
		OpenedInstanceTypes: effect.Opened, OpenedFamilies: familiesOf(effect.Opened),
		ReplacedNodes: summarizeClaims(effect.Replaced),
	}
	if pool.Pool.Skipped() {
		// The catalogue does not say what another provider launches.
		o.LaunchableInstanceTypeCount, o.uncounted = 0, true
	}
	o.addDrifts(s.stored.drifts(pool))
	unchecked := pool.Pool.User.Unchecked()
	if pool.source != nil {
		o.File, o.Line = pool.source.At("").File, pool.source.At("").Line
		unchecked = append(unchecked, pool.source.Placeholders...)
	}
	if d.Entry != nil {
		o.UncheckedKeys = slices.Compact(slices.Sorted(slices.Values(unchecked)))
	}
	for _, hold := range d.Held {
		o.HeldInstanceTypes = append(o.HeldInstanceTypes, hold.InstanceType)
	}

	after := pool.PoolFacts
	after.Stored, after.Pool.Entry, after.Pool.Policies, after.Pool.Untidy = nil, d.Entry, d.Policies, false
	o.DeletedNodeClaims = summarizeClaims(s.planner.Deletable(after, s.now))
	for _, policy := range s.planner.Policies() {
		report := s.planner.Report(policy, []plan.PoolFacts{after}, nil, s.now)
		for _, found := range report.Pools {
			if urgency(found.State) < urgency(o.State) {
				o.State, o.Message, o.OffendingNodes = found.State, found.Message, report.Offending
			}
		}
	}
	return o
}

// addDrifts adds the nodes that the manifest itself replaces. Each node is named once.
func (p *poolOutlook) addDrifts(drifts []plan.Drift) {
	named := map[string]bool{}
	for _, claim := range p.ReplacedNodes {
		named[claim.NodeClaim] = true
	}
	slices.SortFunc(drifts, func(a, b plan.Drift) int { return cmp.Compare(a.Claim.Name, b.Claim.Name) })
	for _, drift := range drifts {
		summary := summarizeClaim(drift.Claim)
		if drift.Field {
			summary.ManifestField = drift.Key
		} else {
			summary.ManifestKey = drift.Key
		}
		switch {
		case named[drift.Claim.Name]:
		case drift.Certain:
			p.ReplacedNodes = append(p.ReplacedNodes, summary)
		default:
			p.NodesInDoubt = append(p.NodesInDoubt, summary)
		}
	}
}

func familiesOf(types []string) (families []string) {
	for _, name := range types {
		families = append(families, requirements.Family(name))
	}
	return slices.Compact(families)
}

// urgency is lowest for the state that needs attention most.
func urgency(state v1alpha1.NodePoolState) int {
	if i := slices.Index(plan.PoolStates, state); i >= 0 {
		return i
	}
	return len(plan.PoolStates)
}

func changeBetween(before, after *requirements.Entry) change {
	switch {
	case before.Equal(after):
		return changeNone
	case before == nil:
		return changeAdd
	case after == nil:
		return changeRemove
	default:
		return changeUpdate
	}
}

func summarizeClaim(claim plan.Claim) claimSummary {
	return claimSummary{NodeClaim: claim.Name, Node: claim.NodeName, InstanceType: claim.InstanceType}
}

func summarizeClaims(claims []plan.Claim) []claimSummary {
	var summaries []claimSummary
	for _, claim := range claims {
		summaries = append(summaries, summarizeClaim(claim))
	}
	slices.SortFunc(summaries, func(a, b claimSummary) int { return cmp.Compare(a.NodeClaim, b.NodeClaim) })
	return summaries
}

// isFinding reports whether --check fails on the pool.
func (p poolOutlook) isFinding() bool {
	return p.Change != changeNone || p.State == v1alpha1.PoolBlocked
}
