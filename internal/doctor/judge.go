package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// index finds objects by name, and keeps the answers that many of them need. It is built at the first use.
type index struct {
	assessed map[string]*plan.PoolAssessment
	types    map[string][]*instancetype.Type
	podLists map[string][]string
	hasRoom  map[*Demand]bool
	// shownRoles are by the users of each.
	shownRoles map[string]bool
	edits      map[*Demand][]string
	// labelValues are by the label's key.
	labelValues map[string][]string
	// offered says whether some node has a resource, by its name, and the node's type if that matters.
	offered map[[2]string]bool

	pools  map[string]plan.PoolFacts
	nodes  map[string]*Node
	claims map[string]plan.Claim
}

func (f *Facts) indexed() *index {
	if f.index == nil {
		f.index = &index{
			assessed: map[string]*plan.PoolAssessment{}, types: map[string][]*instancetype.Type{},
			podLists: map[string][]string{}, hasRoom: map[*Demand]bool{}, shownRoles: map[string]bool{},
			edits: map[*Demand][]string{}, labelValues: map[string][]string{}, offered: map[[2]string]bool{},
			pools:  lo.KeyBy(f.Pools.Value, func(pool plan.PoolFacts) string { return pool.Pool.Name }),
			nodes:  lo.KeyBy(f.Nodes.Value, func(node *Node) string { return node.Name }),
			claims: lo.KeyBy(f.Claims.Value, func(claim plan.Claim) string { return claim.NodeName }),
		}
	}
	return f.index
}

func remember[K comparable, V any](answers map[K]V, key K, find func() V) V {
	if _, known := answers[key]; !known {
		answers[key] = find()
	}
	return answers[key]
}

func filter[T any](all []T, keep func(T) bool) []T {
	return lo.Filter(all, func(item T, _ int) bool { return keep(item) })
}

// node returns nil for a node that does not exist, or was not read.
func (f *Facts) node(name string) *Node { return f.indexed().nodes[name] }

// claimOf finds a node's NodeClaim. One that does not exist has no name, and is not waiting.
func (f *Facts) claimOf(node string) plan.Claim { return f.indexed().claims[node] }

// pool returns how a pool stands. One that does not exist has no name, and no policy selects it.
func (f *Facts) pool(name string) *plan.PoolAssessment {
	return remember(f.indexed().assessed, name, func() *plan.PoolAssessment { return f.Planner.Assess(f.indexed().pools[name], f.Now) })
}

// abandoned reports whether no pod waits for a stuck NodeClaim. Without its pool we cannot tell which pods might.
func (f *Facts) abandoned(claim plan.Claim) bool {
	pool := f.pool(claim.NodePool)
	return pool.Pool.Name != "" && pool.IsAbandoned(claim)
}

// awaited reports whether Karpenter counts on a NodeClaim that has yet to be served, for pods that may be waiting.
func (f *Facts) awaited(claim plan.Claim) bool {
	return claim.Waiting() && !claim.Deleting && !f.abandoned(claim)
}

// policyOf returns the policy that judges the types of a pool and its nodes. The name may be empty.
func (f *Facts) policyOf(pool string) *plan.EffectivePolicy { return &f.pool(pool).Policy }

// candidates keeps the planner's answer, since it is needed for every pool and every Pending pod.
func (f *Facts) candidates(pool plan.PoolFacts) []*instancetype.Type {
	return remember(f.indexed().types, pool.Pool.Name, func() []*instancetype.Type { return f.Planner.Candidates(pool) })
}

// versionUnknown says why types cannot be judged, or returns nil.
func (f *Facts) versionUnknown() error {
	controller := f.Planner.Baseline().Controller
	switch {
	case controller.Known():
		return nil
	case controller.Version != "":
		return fmt.Errorf("controller %s is older than every catalogued release", controller.Version)
	}
	return fmt.Errorf("the controller's version is unknown (kubectl trunkcompat probe finds it, or pass --controller-version): %w, and %w",
		cmp.Or(f.NodeEvents.Err, errors.New("no recent node event names it")),
		cmp.Or(f.WhyNoVersion, errors.New("the platform map has no bound for this platform")))
}

// whyUnsupported completes "r8a.xlarge, which ...".
func whyUnsupported(policy *plan.Policy, instanceType string) string {
	switch controller := policy.Controller; {
	case policy.Support.Rejected(instanceType) && (!controller.Exact || controller.Releases[0].Supports(instanceType)):
		return "the VPC Resource Controller has rejected"
	case controller.Exact || controller.Between:
		return "VPC Resource Controller " + controller.Version + " does not support"
	default:
		return "no VPC Resource Controller from " + controller.Version + " on supports"
	}
}

// unsupportedType completes "This node is of type ...", and says what the catalogue adds.
func (f *Facts) unsupportedType(pool, name string) string {
	policy := f.policyOf(pool).UnsupportedBy(name)
	said := fmt.Sprintf("%s, which %s.", name, whyUnsupported(policy, name))
	found := f.Planner.Explain(name)
	switch first, controller := found.First, policy.Controller; {
	case first == nil || !controller.Known():
		return said
	case first.Version.Compare(controller.Releases[0].Version) > 0:
		since := first.Version.String()
		if found.FirstMayBeEarlier {
			since += " at the latest"
		}
		return fmt.Sprintf("%s Support starts with %s, and EKS upgrades the controller in its own time.", said, since)
	case controller.Exact && controller.Releases[0].Supports(name):
		return fmt.Sprintf("%s The catalogue says that %s supports it, so either that version or the event is wrong.",
			said, controller.Version)
	default:
		return said
	}
}

// whyInDoubt completes "it cannot be judged, because ...".
func whyInDoubt(policy *plan.Policy) string {
	if policy.Controller.Missing {
		return "the catalogue lacks controller " + policy.Controller.Version + " (run kubectl trunkcompat catalog update)"
	}
	if policy.Controller.Stated() {
		return "no release has the table of the build " + policy.Controller.Version
	}
	return "controller " + policy.Controller.Version + " is only a lower bound (kubectl trunkcompat probe finds the version)"
}

// inDoubt says why a node's type cannot be judged, or returns nil.
func (f *Facts) inDoubt(node resolve.Node) error {
	if policy := f.policyOf(node.NodePool); policy.InDoubt(node.InstanceType) {
		return fmt.Errorf("nodes of type %s cannot be judged, because %s", node.InstanceType, whyInDoubt(policy.Versioned))
	}
	return nil
}

// anyType stands for every instance type.
const anyType = ""

// someNodeOffers reports whether a node of some type has an extended resource, which shows that such a node can get it.
func (f *Facts) someNodeOffers(resource, instanceType string) bool {
	return remember(f.indexed().offered, [2]string{resource, instanceType}, func() bool {
		return slices.ContainsFunc(f.Nodes.Value, func(node *Node) bool {
			return (instanceType == anyType || node.InstanceType == instanceType) && slices.Contains(node.Extended, resource)
		})
	})
}

// canTrunk reports whether some release gives a type a trunk, or might.
func (f *Facts) canTrunk(instanceType string) bool {
	return !f.Planner.Catalog().NeverTrunks(instanceType) && !f.Planner.Catalog().InNoTable(instanceType)
}

// awaitsTrunk reports whether a node has no trunk, although some release might give it one.
func (f *Facts) awaitsTrunk(node resolve.Node) bool {
	return node.PodENI == 0 && node.InstanceType != "" && !node.OtherCompute && !node.Windows && f.canTrunk(node.InstanceType)
}

// families names types briefly: "c8a, r8a and 5 more".
func (f *Facts) families(types []string) string {
	return text.List(report.Families(f.Planner.Catalog(), slices.Compact(slices.Sorted(slices.Values(types)))), 2*text.Few)
}
