package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Change is what happens to a pool's entry.
type Change string

// The changes to an entry.
const (
	ChangeNone   Change = "None"
	ChangeAdd    Change = "Add"
	ChangeUpdate Change = "Update"
	ChangeRemove Change = "Remove"
)

// NotSelected is the state, in a Preview, of a pool that no policy selects.
const NotSelected v1alpha1.NodePoolState = "NotSelected"

// Preview is what a decision would mean for one pool.
type Preview struct {
	Decision Decision
	Change   Change
	Effect
	// Drifts are the nodes that Karpenter would or might replace, for our entry or for the edit. Each is named once.
	Drifts []Drift
	// Deleted are the stuck NodeClaims that the operator would delete.
	Deleted []Claim
	// Unchecked are the keys that may rule out more types than we can tell.
	Unchecked []string
	// IdleReservations are the closed types for which the pool has reserved capacity.
	IdleReservations []string
	// ClosedInDoubt are the types that a lower bound closes, or would if the policy did not wait, although they may work.
	ClosedInDoubt Types
	// Exposure is that of the pool as it stands, to the planner's Karpenter.
	Exposure Exposure

	// After is how the pool would then stand with Policy, the one that finds the most to report.
	After     PoolAssessment
	Policy    *Policy
	Offending []v1alpha1.OffendingNode
	// Auditing is a policy that was planned as though it enforced, and that the operator will not act on.
	Auditing *Policy
	// NeedsWebhook says that a working webhook would spare nodes that this preview replaces.
	NeedsWebhook bool
}

// Preview tells what the operator makes of a pool that is written as it stands. The edit is nil unless the pool
// replaces a stored one. Of a rendered entry it tells the worse case, since the webhook may be off or down.
func (p *Planner) Preview(f PoolFacts, edit *Edit, now time.Time) Preview {
	v := p.preview(f, edit, f.current().Entry, p.decideWrite(f, now), now)
	if f.Pool.Rendered() {
		unadmitted := f
		unadmitted.Stored = nil
		if worse := p.preview(f, edit, f.current().Entry, p.Decide(unadmitted, now), now); worse.replaced() > v.replaced() {
			v = worse
			v.NeedsWebhook = true
		}
	}
	v.Auditing = first(p.Selecting(f.Pool), func(policy *Policy) bool { return policy.Spec.Mode == v1alpha1.ModeAudit })
	return v
}

// PreviewRender tells what deploying a manifest would do once Render's entry is in it.
func (p *Planner) PreviewRender(f PoolFacts, edit *Edit, now time.Time) Preview {
	return p.preview(f, edit, f.Pool.Entry, p.Render(f, now), now)
}

func (p *Planner) preview(f PoolFacts, edit *Edit, before *requirements.Entry, d Decision, now time.Time) Preview {
	v := Preview{Decision: d, Change: changeBetween(before, d.Entry), Effect: p.Effect(f, d), After: PoolAssessment{State: NotSelected}}
	if f.Pool.Skipped() {
		v.Launchable = Types{} // the catalogue does not say what another provider launches
	}
	v.Exposure = p.ExposureNow(f)
	c, closes := p.candidatesOf(f), func(name string) bool { return !d.Entry.Matches(name) }
	if closed := c.launchable(nil, closes); closed.Len() > 0 {
		v.Unchecked, v.IdleReservations = c.user.Unchecked(), lo.Intersect(c.user.Reserved(), closed.All())
		if c.starvesOnlyWindows(d.Entry) {
			v.Unchecked = lo.Union(v.Unchecked, []string{requirements.KeyOS})
		}
	}
	bounded := filter(p.Selecting(f.Pool), func(policy *Policy) bool { return policy.Controller.LowerBound() })
	v.ClosedInDoubt = c.launchable(nil, func(name string) bool {
		return slices.ContainsFunc(bounded, func(policy *Policy) bool { return policy.Judge(name).InDoubt && (closes(name) || policy.Waits()) })
	})
	byName := func(a, b Drift) int { return strings.Compare(a.Claim.Name, b.Claim.Name) }
	v.Drifts = slices.SortedFunc(slices.Values(mapped(v.Replaced, func(claim Claim) Drift { return Drift{Claim: claim, Certain: true} })), byName)
	if edit != nil {
		others := filter(f.Claims, func(claim Claim) bool { return !slices.Contains(v.Replaced, claim) })
		v.Drifts = append(v.Drifts, slices.SortedFunc(slices.Values(p.Drifts(*edit, others)), byName)...)
	}

	f.Pool, f.Stored = f.Pool.With(d), nil
	v.Deleted = p.Deletable(f, now)
	for _, policy := range p.policies {
		if found := p.Assess(policy, []PoolFacts{f}, now); len(found.Pools) > 0 && CompareStates(found.Pools[0].State, v.After.State) < 0 {
			v.After, v.Policy, v.Offending = found.Pools[0], policy, found.Offending
		}
	}
	return v
}

func (v Preview) replaced() int {
	return len(filter(v.Drifts, func(drift Drift) bool { return drift.Certain }))
}

func changeBetween(before, after *requirements.Entry) Change {
	switch {
	case before.Equal(after):
		return ChangeNone
	case before == nil:
		return ChangeAdd
	case after == nil:
		return ChangeRemove
	default:
		return ChangeUpdate
	}
}

// Exemption is why no policy would change a pool.
type Exemption int

// The exemptions.
const (
	NotExempt Exemption = iota
	ExemptNoNodeClass
	ExemptOtherProvider
	ExemptUnselected
	ExemptSuspended
)

// Exemption says why no policy would change a pool, if none would.
func (p *Planner) Exemption(pool Pool) Exemption {
	switch selecting := p.Selecting(pool); {
	case pool.NodeClassGroup == "":
		return ExemptNoNodeClass
	case pool.Skipped():
		return ExemptOtherProvider
	case len(selecting) == 0:
		return ExemptUnselected
	case len(filter(selecting, (*Policy).suspended)) == len(selecting):
		return ExemptSuspended
	default:
		return NotExempt
	}
}

// Effect is what a decision does to a pool.
type Effect struct {
	// Opened and Closed are the types that the pool gains and loses, and Launchable those that it has afterwards.
	Opened, Closed, Launchable Types
	// ClosedFamilies are those that the pool names and loses, of which we know no type.
	ClosedFamilies []string
	// Replaced are the running nodes that Karpenter will replace because of the entry.
	Replaced []Claim
}

// Effect compares a decision with the pool as it is in the cluster.
func (p *Planner) Effect(f PoolFacts, d Decision) Effect {
	c, current := p.candidatesOf(f), f.current()
	e := Effect{
		Opened:     c.launchable(d.Entry, func(name string) bool { return !current.Entry.Matches(name) }),
		Closed:     c.launchable(current.Entry, func(name string) bool { return !d.Entry.Matches(name) }),
		Launchable: c.launchable(d.Entry, func(string) bool { return true }),
	}
	for _, r := range c.user.On(instancetype.KeyFamily) {
		if r.Operator == requirements.In && d.Entry.IsAllowlist() && !current.Entry.IsAllowlist() {
			e.ClosedFamilies = lo.Union(e.ClosedFamilies, lo.Without(r.Values, lo.Map(c.all, func(t *instancetype.Type, _ int) string { return t.Family })...))
		}
	}
	e.Replaced = filter(f.Claims, func(claim Claim) bool {
		name := claim.InstanceType
		return claim.running() && p.CanLaunch(current, name) && f.Pool.User.Matches(p.types.Get(name)) && !d.Entry.Matches(name)
	})
	return e
}
