package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

const karpenterSays = "NodePool requirements filtered out all compatible available instance types"

// cluster plays the operator for one pool: it saves the state, and then writes what the planner decides.
type cluster struct {
	*testing.T
	inputs plan.Inputs
	plan.PoolFacts
	now time.Time
}

func newCluster(t *testing.T, spec string, p plan.Pool) *cluster {
	c := &cluster{T: t, inputs: inputs(t, spec), PoolFacts: facts(p), now: now}
	return c.after(0)
}

func (c *cluster) after(wait time.Duration) *cluster {
	c.now = c.now.Add(wait)
	for range 3 {
		planner, state, pools := plan.New(c.inputs), &c.inputs.State, []plan.PoolFacts{c.PoolFacts}
		state.Entries = planner.WrittenEntries(pools, state.Entries, c.now)
		state.EndedHolds, state.Backstops = planner.EndedHolds(pools, c.now), planner.Backstops(pools, state.Entries, c.now)
		c.Pool = c.Pool.With(plan.New(c.inputs).Decide(c.PoolFacts, c.now))
	}
	return c
}

func (c *cluster) starve() *cluster {
	c.NothingToLaunch = resolve.PoolEvent{At: c.now.Add(time.Second), Message: karpenterSays}
	return c.after(2 * time.Second)
}

func (c *cluster) expect(entry string, state v1alpha1.NodePoolState, says string) {
	c.Helper()
	planner := plan.New(c.inputs)
	found := planner.Assess(planner.Policy("a"), []plan.PoolFacts{c.PoolFacts}, c.now).Pools[0]
	message := report.Pool(c.inputs.Catalog, planner.Policy("a"), found, report.WriteProblem{})
	if show(c.Pool.Entry) != entry || found.State != state || !strings.Contains(message, says) {
		c.Errorf("got %s, %s: %s\nwant %s, %s: %s", show(c.Pool.Entry), found.State, message, entry, state, says)
	}
}

func TestTheBackstopTriesAgainAfterADoublingPause(t *testing.T) {
	c := newCluster(t, exact, larges())
	for _, pause := range []time.Duration{10 * time.Minute, 20 * time.Minute, 40 * time.Minute} {
		c.starve().expect("none", v1alpha1.PoolBlocked, karpenterSays)
		if got := plan.New(c.inputs).UntilChange(c.now, c.PoolFacts); got != pause {
			t.Errorf("the next try is in %s, want %s", got, pause)
		}
		c.after(pause-time.Second).expect("none", v1alpha1.PoolBlocked, "tried again")
		c.after(time.Second).expect(withoutR8a, v1alpha1.PoolProtected, "")
	}
	if c.after(25 * time.Hour); len(c.inputs.State.Backstops) > 0 {
		t.Errorf("a day later the state still has %v", c.inputs.State.Backstops)
	}
}

func TestTheBackstopEndsWhenItsInputsChange(t *testing.T) {
	edited := newCluster(t, exact, larges()).starve()
	edited.Pool = pool(in(instancetype.KeyFamily, "m5", "r8a"), in(instancetype.KeySize, "large"))
	edited.after(time.Second).expect("In m5.large", v1alpha1.PoolProtected, "")

	upgraded := newCluster(t, exact, larges()).starve()
	upgraded.inputs.Policies[0].Spec.ControllerVersion = "v1.7.16"
	upgraded.after(time.Second).expect(withR8a, v1alpha1.PoolProtected, "")
}

func TestWhatTheBackstopLeavesClosed(t *testing.T) {
	newCluster(t, exact+", instanceTypes: {exclude: [c5.*]}", larges()).starve().expect("NotIn c5.large", v1alpha1.PoolBlocked, "are open")
	newCluster(t, exact+", instanceTypes: {base: None, include: [m5.large]}", larges()).starve().expect("In m5.large", v1alpha1.PoolBlocked, "may be the cause")
	newCluster(t, exact, with(larges(), withoutR8a)).starve().expect(withoutR8a, v1alpha1.PoolBlocked, "rendered entry")
	newCluster(t, exact+", suspend: true", with(larges(), withoutR8a, "a")).starve().expect(withoutR8a, v1alpha1.PoolBlocked, "spec.suspend")

	rejected := newCluster(t, exact, larges())
	rejected.inputs.State.Rejected = map[string]resolve.Rejection{"r8a.large": {}}
	rejected.starve().expect("NotIn r8a.large", v1alpha1.PoolBlocked, karpenterSays)
}

func TestAnEventFromBeforeTheEntryOpensNothing(t *testing.T) {
	c := &cluster{T: t, inputs: inputs(t, exact), PoolFacts: facts(larges()), now: now}
	c.NothingToLaunch = resolve.PoolEvent{At: now.Add(-time.Minute), Message: karpenterSays}
	c.after(0).expect(withoutR8a, v1alpha1.PoolProtected, "")
}

func TestNodesFromTheBackstopAreHeldUnderAlways(t *testing.T) {
	c := newCluster(t, exact+", replaceNodes: Always", larges()).starve()
	c.Claims = []plan.Claim{running("r8a.large")}
	c.Claims[0].Created = c.now
	c.inputs.State.Rejected = map[string]resolve.Rejection{"r8a.large": {}}
	c.after(time.Minute).expect("NotIn", v1alpha1.PoolBlocked, karpenterSays)
	c.after(48*time.Hour).expect(withR8a, v1alpha1.PoolHeld, "even replaceNodes Always")
	c.Claims = nil
	c.after(time.Second).expect(withoutR8a, v1alpha1.PoolProtected, "")
}
