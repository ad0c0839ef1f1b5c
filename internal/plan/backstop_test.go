package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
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
	pods []plan.Pod
	now  time.Time
}

func newCluster(t *testing.T, spec string, p plan.Pool) *cluster {
	c := &cluster{T: t, inputs: inputs(t, spec), PoolFacts: facts(p), now: now}
	return c.after(0)
}

func (c *cluster) after(wait time.Duration) *cluster {
	c.now = c.now.Add(wait)
	for range 3 {
		c.inputs.State = record(scanned(c.inputs, c.PoolFacts, true, c.pods...), c.PoolFacts, c.now)
		c.Pool = c.Pool.With(plan.New(c.inputs).Decide(c.PoolFacts, c.now))
	}
	return c
}

// starve has Karpenter repeat its event while an ordinary pod waits.
func (c *cluster) starve() *cluster {
	c.pods = []plan.Pod{ordinaryPod(corev1.PodSpec{})}
	return c.complain().after(time.Minute).complain()
}

func ordinaryPod(spec corev1.PodSpec) plan.Pod {
	pod := pendingPod("Deployment", spec)
	pod.Needs = plan.NeedsNothing
	return pod
}

func (c *cluster) complain() *cluster {
	c.NothingToLaunch = resolve.PoolEvent{At: c.now.Add(time.Second), Message: karpenterSays}
	return c.after(2 * time.Second)
}

func (c *cluster) expect(entry string, state v1alpha1.NodePoolState, says string) {
	c.Helper()
	planner := plan.New(c.inputs)
	found := planner.Assess(c.PoolFacts, c.now)
	message := report.Pool(c.inputs.Catalog, found, report.WriteProblem{})
	if show(c.Pool.Entry) != entry || found.State != state || !strings.Contains(message, says) {
		c.Errorf("got %s, %s: %s\nwant %s, %s: %s", show(c.Pool.Entry), found.State, message, entry, state, says)
	}
}

func TestTheBackstopTriesAgainAfterADoublingPause(t *testing.T) {
	c := newCluster(t, poolsOnly, larges())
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

func TestTheBackstopActsOnlyForAPodThatItCanHelp(t *testing.T) {
	for name, pod := range map[string]plan.Pod{
		"one that needs a trunk":  pendingPod("Deployment", corev1.PodSpec{}),
		"one for another pool":    ordinaryPod(podSpec(t, "nodeSelector: {karpenter.sh/nodepool: other}")),
		"one that wants no r8a":   ordinaryPod(podSpec(t, "nodeSelector: {family: m5}")),
		"one that runs":           {Needs: plan.NeedsNothing, Node: "node"},
		"one that has a gate":     {Pod: ordinaryPod(corev1.PodSpec{}).Pod, Needs: plan.NeedsNothing, Gated: true},
		"one of a node's daemons": {Pod: ordinaryPod(corev1.PodSpec{}).Pod, Needs: plan.NeedsNothing, Workload: plan.Workload{Kind: plan.KindDaemonSet}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, exact, larges())
			c.pods = []plan.Pod{pod}
			c.complain().after(time.Minute).complain().expect(withoutR8a, v1alpha1.PoolProtected, karpenterSays)
		})
	}
}

func TestPodsThatComeAndGoReopenNothing(t *testing.T) {
	c := newCluster(t, exact, larges())
	for range 3 {
		c.pods = []plan.Pod{ordinaryPod(corev1.PodSpec{})}
		c.pods[0].Identity.Created = c.now
		c.complain().after(time.Minute).expect(withoutR8a, v1alpha1.PoolProtected, karpenterSays)
	}
}

func TestOneEventReopensNothingButGivesNewPodsTheAffinity(t *testing.T) {
	c := newCluster(t, exact, larges())
	c.pods = []plan.Pod{ordinaryPod(corev1.PodSpec{})}
	affinity := func() string {
		_, answer := admit(plan.New(c.inputs), corev1.PodSpec{}, c.Pool)
		return shape(answer)
	}
	if c.complain().after(5*time.Minute).expect(withoutR8a, v1alpha1.PoolProtected, karpenterSays); affinity() != "not[r8a]" {
		t.Errorf("while the types may open, a pod is %s", affinity())
	}
	if c.after(2 * time.Minute); affinity() != "unchanged" || len(c.inputs.State.Backstops) > 0 {
		t.Errorf("afterwards a pod gets %s, and the state has %v", affinity(), c.inputs.State.Backstops)
	}
	c.starve().expect(withR8a, v1alpha1.PoolBlocked, "are open")
}

func TestAHeldTypeThatNoCatalogueHasStaysClosedToPodsInABackstop(t *testing.T) {
	c := &cluster{T: t, inputs: inputs(t, exact), PoolFacts: facts(pool(in(instancetype.KeySize, "large")), running("zz9.large")), now: now}
	c.after(0).starve()
	if spec, _ := admit(plan.New(c.inputs), corev1.PodSpec{}, c.Pool); schedulerAdmits(spec, "zz9.large", true, "") || schedulerAdmits(spec, "r8a.large", true, "") {
		t.Errorf("the pod gets %v", spec.Affinity)
	}
}

func TestTheBackstopEndsWhenItsInputsChange(t *testing.T) {
	edited := newCluster(t, poolsOnly, larges()).starve()
	edited.Pool = pool(in(instancetype.KeyFamily, "m5", "r8a"), in(instancetype.KeySize, "large"))
	edited.after(time.Second).expect("In m5.large", v1alpha1.PoolProtected, "")

	upgraded := newCluster(t, poolsOnly, larges()).starve()
	upgraded.inputs.Policies[0].Spec.ControllerVersion = "v1.7.16"
	upgraded.after(time.Second).expect(withR8a, v1alpha1.PoolProtected, "")
}

func TestWhatTheBackstopLeavesClosed(t *testing.T) {
	newCluster(t, poolsOnly+", instanceTypes: {exclude: [c5.large]}", larges()).starve().expect("NotIn c5.large", v1alpha1.PoolBlocked, "are open")
	newCluster(t, poolsOnly+", instanceTypes: {exclude: [c*]}", larges()).starve().expect("In m5.large r8a.large", v1alpha1.PoolBlocked, "are open")
	newCluster(t, poolsOnly+", instanceTypes: {base: None, include: [m5.large]}", larges()).starve().expect("In m5.large", v1alpha1.PoolProtected, karpenterSays)
	newCluster(t, poolsOnly, with(larges(), withoutR8a)).starve().expect(withoutR8a, v1alpha1.PoolBlocked, "rendered entry")
	newCluster(t, poolsOnly+", suspend: true", with(larges(), withoutR8a, "a")).starve().expect(withoutR8a, v1alpha1.PoolBlocked, "spec.suspend")

	rejected := newCluster(t, poolsOnly, larges())
	rejected.inputs.State.Rejected = map[string]resolve.Rejection{"r8a.large": {}}
	rejected.starve().expect(withoutR8a, v1alpha1.PoolProtected, karpenterSays)
}

func TestAnEventFromBeforeTheEntryOpensNothing(t *testing.T) {
	c := &cluster{T: t, inputs: inputs(t, poolsOnly), PoolFacts: facts(larges()), now: now}
	c.NothingToLaunch = resolve.PoolEvent{At: now.Add(-time.Minute), Message: karpenterSays}
	c.after(0).expect(withoutR8a, v1alpha1.PoolProtected, "")
}

func TestAnEventFromWhileThePoolWasBlockedOpensNothing(t *testing.T) {
	c := newCluster(t, poolsOnly, larges())
	c.inputs.Policies[0].Spec.InstanceTypes.Exclude = []v1alpha1.InstanceTypePattern{"c5.*", "m5.*"}
	c.after(time.Hour).starve().after(time.Minute).expect("none", v1alpha1.PoolBlocked, "nothing to launch")
	c.inputs.Policies[0].Spec.InstanceTypes.Exclude = nil
	c.after(time.Second).expect(withoutR8a, v1alpha1.PoolProtected, "")
}

func TestATimeWithoutAVersionEndsNoHold(t *testing.T) {
	for name, state := range map[string]resolve.State{
		"backstop": {Backstops: map[string]resolve.Backstop{"web": {Until: now.Add(-48 * time.Hour), Launched: []string{"r8a.large"}}}},
		"Pods":     {PodsOnly: map[string]resolve.PodsOnly{"web": {Until: now.Add(-48 * time.Hour), Launched: []string{"r8a.large"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			r8a := running("r8a.large")
			r8a.Created = now
			c := &cluster{T: t, inputs: inputs(t, "protect: NodePools, replaceNodes: Always"), PoolFacts: facts(with(larges(), withR8a, "a"), r8a), now: now}
			c.inputs.State = state
			c.after(time.Second).inputs.Policies[0].Spec.ControllerVersion = "v1.7.15"
			c.after(time.Second).expect(withR8a, v1alpha1.PoolHeld, "replaceNodes Always spares")
		})
	}
}

func TestNodesFromTheBackstopAreHeldUnderAlways(t *testing.T) {
	c := newCluster(t, poolsOnly+", replaceNodes: Always", larges()).starve()
	c.Claims = []plan.Claim{running("r8a.large")}
	c.Claims[0].Created = c.now
	c.inputs.State.Rejected = map[string]resolve.Rejection{"r8a.large": {}}
	c.after(time.Minute).expect("NotIn", v1alpha1.PoolBlocked, karpenterSays)
	c.after(48*time.Hour).expect(withR8a, v1alpha1.PoolHeld, "even replaceNodes Always")
	c.Claims = nil
	c.after(time.Second).expect(withoutR8a, v1alpha1.PoolProtected, "")
}

func TestLaterNodesAreNotHeldForAnOldBackstop(t *testing.T) {
	c := newCluster(t, poolsOnly+", replaceNodes: Always", larges()).starve().after(10 * time.Minute).after(12 * time.Hour)
	c.Claims = []plan.Claim{running("m5.large")}
	c.Claims[0].Created = c.now
	c.inputs.Policies[0].Spec.InstanceTypes = v1alpha1.InstanceTypes{Base: v1alpha1.BaseNone, Include: []v1alpha1.InstanceTypePattern{"c5.large"}}
	c.after(time.Second).expect("In c5.large", v1alpha1.PoolProtected, "")
}

func TestABackstopThatCannotEndPromisesNoRetry(t *testing.T) {
	faulty := newCluster(t, poolsOnly, larges()).starve()
	faulty.inputs.Fault.Input = plan.InputCatalog
	faulty.after(time.Hour).expect("none", v1alpha1.PoolBlocked, "The pool is not protected.")
	if wait := plan.New(faulty.inputs).UntilChange(faulty.now, faulty.PoolFacts); wait != 0 {
		t.Errorf("the reconcilers wake in %s", wait)
	}
	suspended := newCluster(t, poolsOnly, larges()).starve()
	suspended.inputs.Policies[0].Spec.Suspend = true
	suspended.after(time.Second).expect("none", v1alpha1.PoolBlocked, "The pool is not protected.")
}

func TestPropertiesOfTheBackstop(t *testing.T) {
	older := map[string]int{"c5.large": 9, "m5.large": 9, "m6i.large": 9, "m7i.large": 9}
	small, err := catalog.Facts{Controller: []catalog.Table{
		{Version: catalog.Version{Major: 1, Minor: 7, Patch: 15}, Branches: older},
		{Version: catalog.Version{Major: 1, Minor: 7, Patch: 16}, Branches: lo.Assign(older, map[string]int{"r8a.large": 9})},
	}}.Build()
	if err != nil {
		t.Fatal(err)
	}
	reopened := 0
	rapid.Check(t, func(r *rapid.T) {
		c := &cluster{T: t, PoolFacts: facts(larges()), now: now}
		c.inputs = inputs(t, fmt.Sprintf("%s, instanceTypes: {exclude: [%s]}, replaceNodes: %s, strategy: %s", exact, one(r, "exclude", "c5.*", "c5.large"),
			one(r, "replaceNodes", "Always", "WhenStuck", "WhenExcluded", "Never"), one(r, "strategy", "Allowlist", "Denylist")))
		c.inputs.Catalog = small
		c.after(0)
		spec := &c.inputs.Policies[0].Spec
		steps := []func(){
			func() { c.starve() },
			func() { c.now = c.now.Add(one(r, "wait", time.Second, 11*time.Minute, 30*time.Hour)) },
			func() { spec.Suspend = !spec.Suspend },
			func() { c.inputs.Fault.Input = one(r, "fault", "", "", plan.InputCatalog) },
			func() { c.inputs.State.Rejected = map[string]resolve.Rejection{"r8a.large": {}} },
			func() { c.Claims = nil },
			func() {
				c.Pool.User = pool(in(instancetype.KeyFamily, "c5", "m5", "r8a", one(r, "family", "m6i", "m7i")), in(instancetype.KeySize, "large")).User
			},
			func() {
				if claim := running("r8a.large"); c.Pool.Entry.Matches(claim.InstanceType) && (c.inputs.State.Backstops["web"].Active || len(c.Claims) > 0) {
					claim.Created = c.now
					c.Claims = append(c.Claims, claim)
					reopened++
				}
			},
		}
		for range 20 {
			steps[rapid.IntRange(0, len(steps)-1).Draw(r, "step")]()
			entry, state := c.after(time.Second).Pool.Entry, fmt.Sprint(c.inputs.State)
			planner := plan.New(c.inputs)
			switch found := planner.Assess(c.PoolFacts, c.now); {
			case entry.Matches("c5.large") || !entry.Matches("m5.large"):
				r.Fatalf("the entry %s has an excluded type, or lacks an allowed one", show(entry))
			case len(c.Claims) > 0 && !entry.Matches("r8a.large"):
				r.Fatalf("the entry %s replaces a node from the backstop", show(entry))
			case entry.Matches("r8a.large") && found.State == v1alpha1.PoolProtected:
				r.Fatalf("the pool is Protected with the entry %s", show(entry))
			case !c.after(0).Pool.Entry.Equal(entry) || fmt.Sprint(c.inputs.State) != state:
				r.Fatalf("nothing changed, and the entry %s or the state did", show(entry))
			}
		}
		spec.Suspend, c.inputs.Fault, c.Claims = false, plan.Fault{}, nil
		if c.after(30 * time.Hour); c.Pool.Entry.Matches("r8a.large") || len(c.after(30*time.Hour).inputs.State.Backstops) > 0 {
			r.Fatalf("the backstop never ends: %s, %v", show(c.Pool.Entry), c.inputs.State.Backstops)
		}
	})
	if reopened == 0 {
		t.Error("no case launched a reopened type")
	}
}
