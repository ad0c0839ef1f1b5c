package plan_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func TestEachDecisionHasOneMode(t *testing.T) {
	managed := with(larges(), withoutR8a, "a")
	entryIsOff := resolve.State{PodsOnly: map[string]resolve.PodsOnly{"web": {Active: true}}}
	inBackstop := newCluster(t, exact, larges()).starve().inputs.State
	for _, c := range []struct {
		name  string
		specs []string
		pool  plan.Pool
		state resolve.State
		mode  plan.Mode
		entry string
	}{
		{name: "only an auditing policy", specs: []string{exact + ", mode: Audit"}, pool: managed, mode: plan.Unmanaged, entry: "none"},
		{name: "a safe rendered entry", specs: []string{exact}, pool: with(larges(), "In m5.large"), mode: plan.UserEntry, entry: "In m5.large"},
		{name: "suspension", specs: []string{exact + ", suspend: true"}, pool: with(larges(), withR8a, "a"), mode: plan.Frozen, entry: withR8a},
		{name: "protected pods", specs: []string{exact + ", protect: Pods"}, pool: managed, state: entryIsOff, mode: plan.EntryOff, entry: "none"},
		{name: "a backstop", specs: []string{exact}, pool: managed, state: inBackstop, mode: plan.Reopened, entry: withR8a},
		{name: "no allowed type", specs: []string{exact}, pool: pool(in(instancetype.KeyFamily, "r8a")), mode: plan.Blocked, entry: "none"},
		{name: "an auditing policy has no say", specs: []string{exact + ", mode: Audit, suspend: true, instanceTypes: {exclude: [m5.large]}", exact},
			pool: larges(), mode: plan.Enforced, entry: withoutR8a},
	} {
		t.Run(c.name, func(t *testing.T) {
			given := inputs(t, c.specs...)
			given.State = c.state
			if d := plan.New(given).Decide(facts(c.pool), now); d.Mode != c.mode || show(d.Entry) != c.entry {
				t.Errorf("mode %d with the entry %q, want %d with %q", d.Mode, show(d.Entry), c.mode, c.entry)
			}
		})
	}
}

func TestEachHoldHasOneReason(t *testing.T) {
	r8a := running("r8a.large")
	trunked := r8a
	trunked.Node.PodENI = 9
	afterBackstop := resolve.State{Backstops: map[string]resolve.Backstop{"web": {Launched: []string{"r8a.large"}}}}
	for _, c := range []struct {
		name, spec string
		claim      plan.Claim
		state      resolve.State
		want       plan.HoldReason
	}{
		{name: "a trunk", spec: bound, claim: trunked, state: afterBackstop, want: plan.HasTrunk},
		{name: "a backstop", spec: bound, claim: r8a, state: afterBackstop, want: plan.SinceBackstop},
		{name: "a lower bound", spec: bound + ", protect: Pods", claim: r8a, want: plan.TypeInDoubt},
		{name: "protect Pods", spec: exact + ", protect: Pods", claim: r8a, want: plan.ForOtherPods},
		{name: "any other node", spec: exact, claim: r8a, want: plan.NodesRunning},
	} {
		t.Run(c.name, func(t *testing.T) {
			held := func(spec string) []plan.Hold {
				given := inputs(t, spec)
				given.State = c.state
				return plan.New(given).Decide(facts(larges(), c.claim), now).Held
			}
			if got := held(c.spec); len(got) != 1 || got[0] != (plan.Hold{InstanceType: "r8a.large", Nodes: 1, Reason: c.want}) {
				t.Errorf("holds %v, want r8a.large for the reason %d", got, c.want)
			}
			if got := held(c.spec + ", replaceNodes: Always"); (len(got) == 0) != (c.want == plan.NodesRunning) {
				t.Errorf("under Always it holds %v", got)
			}
		})
	}
}

// The operator takes an unsafe rendered entry over before it has listed the pods, and then takes its own entry off.
func TestPreviewOfARenderedEntryUnderProtectPods(t *testing.T) {
	for entry, want := range map[string]string{withR8a: "none", withoutR8a: withoutR8a} {
		f := facts(with(larges(), entry))
		planner := withNoPods(inputs(t, exact+", protect: Pods"), f, true)
		if got := show(planner.Preview(f, nil, now).Decision.Entry); got != want {
			t.Errorf("%q becomes %q, want %q", entry, got, want)
		}
	}
}

// withNoPods shows the planner a cluster without pods.
func withNoPods(given plan.Inputs, f plan.PoolFacts, webhookWorks bool) *plan.Planner {
	planner := plan.New(given)
	return planner.WithPods(planner.NewPodScanner([]plan.PoolFacts{f}).Result(webhookWorks, nil))
}

func TestAPreviewsAssumptionsHideNoReplacement(t *testing.T) {
	deployed := facts(with(larges(), "In c5.large r8a.large"), running("m5.large"))
	deployed.Stored = new(larges())
	waits := pendingPod("Deployment", corev1.PodSpec{})
	for _, c := range []struct {
		name, spec string
		facts      plan.PoolFacts
		want       string
	}{
		{"the pod webhook is down", whenStuck + ", protect: Pods",
			facts(larges(), running("r8a.large"), waiting("r8a.large", time.Hour)), "node-r8a.large"},
		{"no operator takes over a rendered entry", exact + ", mode: Audit", deployed, "node-m5.large"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := scanned(inputs(t, c.spec), c.facts, false, waits).Preview(c.facts, nil, now).Replacements
			if len(got) != 1 || got[0].Claim.Name != c.want {
				t.Errorf("it replaces %v, want %s", got, c.want)
			}
		})
	}
}

func TestTheAffinityExcusesOnlyTheTypesThatItCloses(t *testing.T) {
	f := facts(with(larges(), withR8a, "a", "b"), running("r8a.large"))
	for _, c := range []struct {
		first, second string
		want          v1alpha1.NodePoolState
	}{
		{exact, exact, v1alpha1.PoolProtected},
		{"controllerVersion: v1.7.16", exact, v1alpha1.PoolHeld},
		{bound + ", instanceTypes: {include: [r8a.large]}", bound, v1alpha1.PoolHeld},
	} {
		a := withNoPods(inputs(t, "protect: Both, "+c.first, "protect: NodePools, "+c.second), f, true).Assess(f, now)
		if held := c.want == v1alpha1.PoolHeld; a.State != c.want || a.Exposure.Possible() != held {
			t.Errorf("with the affinity of %s the pool is %s, and exposed to %v", c.first, a.State, a.Exposure.Unsupported)
		} else if held && (a.NextSteps()[0].Kind != plan.ProtectBoth || a.NextSteps()[0].Policy.Name != "b") {
			t.Errorf("the advice is %+v, want protect Both in policy b", a.NextSteps())
		}
	}
}

func TestAnAuditingPolicyIsNotToldToEnforceBesideAnother(t *testing.T) {
	f := facts(with(larges(), withR8a, "b"), running("r8a.large"))
	for other, want := range map[string]string{
		"mode: Audit":        "Set spec.mode to Enforce",
		"protect: NodePools": "set spec.protect to Both in policy b",
		"protect: Both":      "An auditing policy gives no pod the affinity.",
	} {
		status := statusAt(withNoPods(inputs(t, exact+", mode: Audit, protect: Both", exact+", "+other), f, true), f, now)
		got := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPodsProtected).Message
		if !strings.Contains(got, want) || strings.Contains(got, "spec.mode") != (other == "mode: Audit") {
			t.Errorf("beside a policy with %s it says %q, want %q", other, got, want)
		}
	}
}

// Without an entry the running type is open again, so it is held, and that makes an entry possible.
func TestPreviewOfAnEditThatBlocksAPoolForAMoment(t *testing.T) {
	families := in(instancetype.KeyFamily, "m5", "r8a")
	families.MinValues = 2
	f := facts(pool(families, in(instancetype.KeySize, "large")), running("r8a.large"))
	f.Stored = new(with(larges(), withoutR8a, "a"))
	if v := plan.New(inputs(t, exact)).Preview(f, nil, now); show(v.Decision.Entry) != "In m5.large r8a.large" {
		t.Errorf("the entry is %s", show(v.Decision.Entry))
	}
}
