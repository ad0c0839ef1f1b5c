package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Report is everything that one policy finds.
type Report struct {
	Policy *Policy
	// Pools are those that the selector matches, skipped ones too, those that need attention first.
	Pools []PoolReport
	// Offending has the stuck nodes first.
	Offending []v1alpha1.OffendingNode
}

// PoolReport is how one pool stands with one policy.
type PoolReport struct {
	Name  string
	State v1alpha1.NodePoolState
	Held  []Hold
	// Exposed counts the catalogued, unsupported types that the pool can launch.
	Exposed int
	// Message is a sentence or two on why the pool is not simply protected, and what to do.
	Message string
}

// PoolStates lists the states of a pool, those that need attention first.
var PoolStates = []v1alpha1.NodePoolState{
	v1alpha1.PoolBlocked, v1alpha1.PoolDrifted, v1alpha1.PoolHeld, v1alpha1.PoolUnknown, v1alpha1.PoolProtected, v1alpha1.PoolSkipped,
}

// Report judges the pools and nodes that a policy selects. troubles holds, by pool, a sentence on what
// is keeping the operator's writes from lasting.
func (p *Planner) Report(policy *Policy, pools []PoolFacts, troubles map[string]string, now time.Time) Report {
	report := Report{Policy: policy}
	for _, f := range pools {
		if !policy.Selects(f.Pool) {
			continue
		}
		report.Pools = append(report.Pools, p.assess(policy, f, troubles[f.Pool.Name], now))
		if !f.Pool.Skipped() {
			report.Offending = append(report.Offending, policy.offending(f, now)...)
		}
	}
	slices.SortFunc(report.Pools, func(a, b PoolReport) int {
		return cmp.Or(
			cmp.Compare(slices.Index(PoolStates, a.State), slices.Index(PoolStates, b.State)),
			cmp.Compare(min(len(b.Message), 1), min(len(a.Message), 1)),
			strings.Compare(a.Name, b.Name))
	})
	slices.SortFunc(report.Offending, func(a, b v1alpha1.OffendingNode) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), strings.Compare(a.Name, b.Name))
	})
	return report
}

// In lists the pools in one state.
func (r Report) In(state v1alpha1.NodePoolState) []PoolReport {
	return filter(r.Pools, func(pool PoolReport) bool { return pool.State == state })
}

// Selected counts the pools that are not skipped.
func (r Report) Selected() int { return len(r.Pools) - len(r.In(v1alpha1.PoolSkipped)) }

// OffendingFor lists the nodes that offend for one reason.
func (r Report) OffendingFor(reason v1alpha1.OffenceReason) []v1alpha1.OffendingNode {
	return filter(r.Offending, func(node v1alpha1.OffendingNode) bool { return node.Reason == reason })
}

func (p *Planner) assess(policy *Policy, f PoolFacts, trouble string, now time.Time) PoolReport {
	pool := f.Pool
	report := PoolReport{Name: pool.Name}
	if pool.Skipped() {
		report.State, report.Message = v1alpha1.PoolSkipped, skippedMessage(pool)
		return report
	}
	c := p.choiceOf(f)
	var unpermitted []string
	for t := range c.under(pool.Entry) {
		verdict := policy.Judge(t.Name)
		if verdict.Unsupported && p.inputs.Catalog.Has(t.Name) && pool.User.FitsProcessor(t) {
			report.Exposed++
		}
		if !verdict.Allowed && !policy.Permits(t.Name) {
			unpermitted = append(unpermitted, t.Name)
		}
	}
	if !policy.Resolved() {
		report.State, report.Message = v1alpha1.PoolUnknown, unknownPoolMessage(pool)
		return report
	}

	// Audit and suspension report what enforcing would find.
	r := p.newRequest(f, now)
	writes := slices.Contains(r.policies, policy) && !policy.Spec.Suspend && !r.frozen
	if r.frozen && trouble == "" {
		trouble = frozenMessage(r.policies)
	}
	var closed []string
	if slices.Contains(r.policies, policy) && !pool.Rendered() && !r.mayWiden() {
		if closed = c.closedButAllowed(p.intersect(filter(r.policies, (*Policy).Resolved))); len(closed) > 0 {
			trouble = sentences(p.closedMessage(r, closed), trouble)
		}
	}
	if !slices.Contains(r.policies, policy) {
		r.policies = append(r.policies, policy)
	}
	r.resumed, r.frozen, r.choice = policy, false, &c
	d := p.decide(r)

	report.Held = filter(d.Held, func(h Hold) bool {
		return !policy.Permits(h.InstanceType) && pool.User.Admits(new(requirements.ParseInstanceType(h.InstanceType)))
	})
	leaks := filter(unpermitted, func(name string) bool { return !isHeld(d.Held, name) })
	unprotected := len(leaks) > 0 || (anyAllowlist([]*Policy{policy}) && c.open(pool.Entry))
	switch starvation := c.refusal(pool.Entry); {
	case starvation != "":
		finding := fmt.Sprintf("NodePool %s has an entry that no longer fits its requirements, and would %s.", pool.Name, starvation)
		report.State, report.Message = v1alpha1.PoolDrifted, sentences(finding, driftAdvice(policy, pool, trouble))
	case unprotected && d.Refusal != "":
		report.State, report.Message = v1alpha1.PoolBlocked, blockedMessage(r.policies, pool, d.Refusal)
	case unprotected || (writes && d.Changes):
		report.State, report.Message = v1alpha1.PoolDrifted, sentences(p.driftFinding(policy, pool, leaks, unprotected), driftAdvice(policy, pool, trouble))
	case slices.ContainsFunc(f.Claims, func(claim Claim) bool { return claim.holds() && slices.Contains(closed, claim.InstanceType) }):
		report.State, report.Message = v1alpha1.PoolDrifted, sentences(trouble, "Karpenter will replace its running nodes of those types.")
	case len(report.Held) > 0:
		report.State = v1alpha1.PoolHeld
		report.Message = sentences(heldMessage(policy, pool, report.Held, mostCautious(r.policies)), trouble)
	default:
		report.State, report.Message = v1alpha1.PoolProtected, trouble
	}
	return report
}

func (p *Policy) offending(f PoolFacts, now time.Time) []v1alpha1.OffendingNode {
	var found []v1alpha1.OffendingNode
	seen := map[string]bool{}
	add := func(node resolve.Node, instanceType string, reason v1alpha1.OffenceReason) {
		if !seen[node.Name] {
			seen[node.Name] = true
			found = append(found, v1alpha1.OffendingNode{Name: node.Name, InstanceType: instanceType, NodePool: f.Pool.Name, Reason: reason})
		}
	}
	for _, claim := range f.Claims {
		if claim.Stuck(p.Spec.StuckNodeClaims.After.Duration, now) {
			add(claim.Node, cmp.Or(claim.InstanceType, claim.Node.InstanceType), v1alpha1.OffenceStuck)
		}
	}
	for _, node := range f.Nodes {
		if p.CannotServe(node) {
			add(node, node.InstanceType, v1alpha1.OffenceUnsupported)
		}
	}
	return found
}

// CannotServe reports whether a node is of an unsupported type, and is the worse for it. On Linux, a type
// that never has a trunk loses nothing by being unknown to the controller. Windows needs no trunk at all.
func (p *Policy) CannotServe(node resolve.Node) bool {
	verdict := p.Judge(node.InstanceType)
	switch {
	case node.InstanceType == "" || node.OtherCompute || node.Served() || !verdict.Unsupported:
		return false
	case node.Windows:
		return verdict.Rule == resolve.RuleRejected || !slices.ContainsFunc(p.Controller.Releases, func(r *catalog.Release) bool {
			_, known := r.Branches(node.InstanceType)
			return known
		})
	default:
		return !p.catalog.NeverTrunks(node.InstanceType)
	}
}
