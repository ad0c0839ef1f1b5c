package plan_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

const (
	withoutR8a = "In c5.large m5.large"
	withR8a    = "In c5.large m5.large r8a.large"
)

func TestDecide(t *testing.T) {
	r8a, stuck := running("r8a.large"), waiting("r8a.large", time.Hour)
	deleting := r8a
	deleting.Deleting = true
	trunked := r8a
	trunked.Node.PodENI = 9
	windows := r8a
	windows.Node.Windows, windows.Node.PrivateIPv4 = true, 14
	untidy := with(larges(), withoutR8a, "a")
	untidy.Untidy = true
	starved := with(pool(in(instancetype.KeyFamily, "c6i"), in(instancetype.KeySize, "large")), withoutR8a, "a")
	onlyM5 := pool(in(instancetype.KeyFamily, "m5"), in(instancetype.KeySize, "large"))
	unreadable := plan.Fault{Input: plan.InputCluster}
	for _, c := range []struct {
		name  string
		specs []string
		facts plan.PoolFacts
		fault plan.Fault
		ended []string

		want      string
		unchanged bool
		state     v1alpha1.NodePoolState // of the first policy, before the write
	}{
		{name: "an allowlist", specs: []string{exact}, facts: facts(larges()), want: withoutR8a, state: v1alpha1.PoolDrifted},
		{name: "a denylist", specs: []string{exact + ", strategy: Denylist"}, facts: facts(larges()), want: "NotIn r8a.large"},
		{name: "a denylist lists an excluded name that no release has", want: "NotIn zz9.large",
			specs: []string{exact + ", strategy: Denylist, instanceTypes: {exclude: [zz9.large]}"}, facts: facts(pool(in(instancetype.KeyName, "m5.large", "zz9.large")))},
		{name: "an unheard-of type passes a denylist", specs: []string{exact + ", strategy: Denylist"},
			facts: facts(pool(in(instancetype.KeyName, "zz9.large"))), want: "none", unchanged: true, state: v1alpha1.PoolProtected},
		{name: "but not an allowlist", specs: []string{exact}, facts: facts(pool(in("beta.kubernetes.io/instance-type", "m5.large", "zz9.large"))), want: "In m5.large"},
		{name: "a name that only the old entry knows is nothing to launch", specs: []string{exact + ", strategy: Denylist"},
			facts: facts(with(pool(in(instancetype.KeyFamily, "r8a", "zz9")), "In zz9.large", "a")), want: "none"},
		{name: "an entry out of place is rewritten", specs: []string{exact}, facts: facts(untidy), want: withoutR8a},
		{name: "a safe but outdated entry is drift", specs: []string{exact}, facts: facts(with(larges(), "In m5.large", "a")), want: withoutR8a, state: v1alpha1.PoolDrifted},

		{name: "a running type is held", specs: []string{exact}, facts: facts(with(larges(), withR8a, "a"), r8a), want: withR8a, unchanged: true, state: v1alpha1.PoolHeld},
		{name: "a type that no release has is held too", specs: []string{exact}, want: "In m5.large zz9.large",
			facts: facts(pool(in(instancetype.KeyFamily, "m5", "zz9"), in(instancetype.KeySize, "large")), running("zz9.large"))},
		{name: "a claim that waits for its trunk holds nothing", specs: []string{exact}, facts: facts(larges(), waiting("r8a.large", time.Second)), want: withoutR8a},
		{name: "nor does one that is being deleted", specs: []string{exact}, facts: facts(larges(), deleting), want: withoutR8a},
		{name: "a hold reopens its type", specs: []string{exact}, facts: facts(with(larges(), withoutR8a, "a"), r8a), want: withR8a},
		{name: "but not under WhenStuck", specs: []string{whenStuck}, facts: facts(with(larges(), withoutR8a, "a"), r8a), want: withoutR8a, unchanged: true},
		{name: "nor in a rendered entry", specs: []string{exact}, facts: facts(with(larges(), withoutR8a), r8a), want: withoutR8a, unchanged: true},
		{name: "a claim that is not stuck yet ends no hold", specs: []string{whenStuck}, facts: facts(larges(), r8a, waiting("r8a.large", time.Minute)), want: withR8a},
		{name: "a stuck claim ends it", specs: []string{whenStuck}, facts: facts(larges(), r8a, stuck), want: withoutR8a},
		{name: "but not by default", specs: []string{exact}, facts: facts(larges(), r8a, stuck), want: withR8a},
		{name: "unless its type is only in doubt", specs: []string{bound + ", replaceNodes: WhenStuck"}, facts: facts(larges(), r8a, stuck), want: withR8a},
		{name: "exclude ends a hold", specs: []string{exact + ", instanceTypes: {exclude: [m5.large]}"}, facts: facts(larges(), running("m5.large")), want: "In c5.large"},
		{name: "but not under Never", specs: []string{exact + ", replaceNodes: Never, instanceTypes: {exclude: [m5.large]}"}, facts: facts(larges(), running("m5.large")), want: withoutR8a},
		{name: "Always ends it at once", specs: []string{exact + ", replaceNodes: Always"}, facts: facts(larges(), r8a), want: withoutR8a},
		{name: "Always spares a type in doubt", specs: []string{bound + ", replaceNodes: Always"}, facts: facts(larges(), r8a), want: withR8a},
		{name: "a revert revives no ended hold", specs: []string{whenStuck}, facts: facts(larges(), r8a), ended: []string{"r8a.large"}, want: withoutR8a},
		{name: "unless the policy has since turned to Never", specs: []string{exact + ", replaceNodes: Never"}, facts: facts(larges(), r8a), ended: []string{"r8a.large"}, want: withR8a},
		{name: "a held type outlasts an edit that may be undone", specs: []string{exact}, facts: facts(with(onlyM5, withR8a, "a"), r8a), want: "In m5.large r8a.large"},
		{name: "but does not make the pool Held", specs: []string{exact}, facts: facts(with(onlyM5, "In m5.large r8a.large", "a"), r8a),
			want: "In m5.large r8a.large", unchanged: true, state: v1alpha1.PoolProtected},
		{name: "an allowed, running type outlasts such an edit too", specs: []string{exact}, facts: facts(onlyM5, running("c5.large")), want: withoutR8a},
		{name: "a frozen entry that closes a running, allowed type is drift", specs: []string{exact + ", suspend: true"},
			facts: facts(with(larges(), "In c5.large", "a"), running("m5.large")), want: "In c5.large", unchanged: true, state: v1alpha1.PoolDrifted},
		{name: "a node with a trunk keeps its type open under Always", specs: []string{exact + ", replaceNodes: Always"},
			facts: facts(with(larges(), withR8a, "a"), trunked), want: withR8a, unchanged: true, state: v1alpha1.PoolHeld},
		{name: "so does a Windows node with its addresses", specs: []string{exact + ", replaceNodes: Always"}, facts: facts(larges(), windows), want: withR8a},
		{name: "a trunk reopens its type", specs: []string{exact}, facts: facts(with(larges(), withoutR8a, "a"), trunked), ended: []string{"r8a.large"}, want: withR8a},
		{name: "but not against exclude", specs: []string{exact + ", instanceTypes: {exclude: [r8a.large]}"}, facts: facts(larges(), trunked), want: withoutR8a},
		{name: "a pool is not tied to the size that happens to run", specs: []string{exact}, facts: facts(pool(in(instancetype.KeyFamily, "r8a")), r8a),
			want: "none", unchanged: true, state: v1alpha1.PoolBlocked},

		{name: "policies intersect", specs: []string{exact, exact + ", instanceTypes: {exclude: [c5.large]}"}, facts: facts(larges()), want: "In m5.large"},
		{name: "any allowlist makes it In", specs: []string{exact + ", strategy: Denylist", "controllerVersion: v1.7.16"}, facts: facts(larges()), want: withoutR8a},
		{name: "the most cautious wins", specs: []string{exact + ", replaceNodes: Always", exact}, facts: facts(larges(), r8a), want: withR8a},
		{name: "an auditing policy has no say", specs: []string{exact, exact + ", mode: Audit, instanceTypes: {exclude: [c5.large]}"}, facts: facts(larges()), want: withoutR8a},
		{name: "beside an unresolved policy the entry narrows but does not widen", want: "In m5.large",
			specs: []string{"controllerVersion: v1.7.16, instanceTypes: {exclude: [c5.large]}", ""}, facts: facts(with(larges(), withoutR8a, "a", "b"))},
		{name: "nor beside a suspended one", specs: []string{"controllerVersion: v1.7.16", "controllerVersion: v1.7.16, suspend: true"},
			facts: facts(with(larges(), withoutR8a, "a", "b")), want: withoutR8a, unchanged: true, state: v1alpha1.PoolProtected},

		{name: "no version, no new entry", specs: []string{""}, facts: facts(larges()), want: "none", unchanged: true, state: v1alpha1.PoolUnknown},
		{name: "suspension writes no entry", specs: []string{exact + ", suspend: true"}, facts: facts(larges()), want: "none", unchanged: true, state: v1alpha1.PoolDrifted},
		{name: "suspension outlasts a change of mode", specs: []string{exact + ", suspend: true, mode: Audit"}, facts: facts(with(larges(), withoutR8a, "a")), want: withoutR8a, unchanged: true},
		{name: "a fault freezes", specs: []string{exact}, fault: unreadable, facts: facts(with(larges(), withR8a, "a")), want: withR8a, unchanged: true},
		{name: "no policy, no entry", facts: facts(with(larges(), withoutR8a, "a")), want: "none"},
		{name: "unread policies are not no policies", fault: plan.Fault{Input: unreadable.Input, PoliciesUnread: true},
			facts: facts(with(larges(), withoutR8a, "a")), want: withoutR8a, unchanged: true},
		{name: "a starving entry is replaced under suspension", specs: []string{exact + ", suspend: true"}, facts: facts(starved), want: "In c6i.large"},
		{name: "and removed without a version", specs: []string{""}, facts: facts(starved), want: "none"},
		{name: "and removed under a fault", specs: []string{exact}, fault: unreadable, facts: facts(starved), want: "none"},

		{name: "a safe rendered entry is left alone", specs: []string{exact}, facts: facts(with(larges(), "In m5.large")), want: "In m5.large", unchanged: true, state: v1alpha1.PoolProtected},
		{name: "an unsafe one is taken over", specs: []string{exact}, facts: facts(with(larges(), withR8a)), want: withoutR8a},
		{name: "as is one that is open to new types", specs: []string{exact}, facts: facts(with(larges(), "NotIn r8a.large")), want: withoutR8a},
		{name: "Audit only reports it", specs: []string{exact + ", mode: Audit"}, facts: facts(with(larges(), withR8a)), want: withR8a, unchanged: true, state: v1alpha1.PoolDrifted},
		{name: "Audit reports a rendered entry that starves its pool", specs: []string{exact + ", mode: Audit"},
			facts: facts(with(pool(in(instancetype.KeyFamily, "c6i")), withoutR8a)), want: withoutR8a, unchanged: true, state: v1alpha1.PoolDrifted},
		{name: "Audit reports a refusal too", specs: []string{exact + ", mode: Audit"}, facts: facts(pool(in(instancetype.KeyFamily, "r8a"))), want: "none", unchanged: true, state: v1alpha1.PoolBlocked},
	} {
		t.Run(c.name, func(t *testing.T) {
			given := inputs(t, c.specs...)
			given.Fault, given.State.EndedHolds = c.fault, map[string][]string{"web": c.ended}
			given.State.EndedHolds = record(scanned(given, c.facts, false, pendingPod("Job", corev1.PodSpec{})), c.facts, now).EndedHolds
			planner := plan.New(given)
			d := planner.Decide(c.facts, now)
			if show(d.Entry) != c.want || d.Changes == c.unchanged {
				t.Errorf("got %s (changes: %t), want %s", show(d.Entry), d.Changes, c.want)
			}
			if c.state != "" {
				if got := planner.Assess(c.facts, now); got.State != c.state {
					t.Errorf("got %+v, want %s", got, c.state)
				}
			}
		})
	}
}

func TestRenderDoesNotTrim(t *testing.T) {
	d := plan.New(inputs(t, exact)).Render(facts(with(larges(), "In m5.large")), nil, now).Decision
	if len(d.Entry.Types) != 1046 || d.Policies != nil || !d.Changes {
		t.Errorf("got %d types for the policies %v", len(d.Entry.Types), d.Policies)
	}
}

func TestEndedHoldsAreRememberedUntilTheNodesAreGone(t *testing.T) {
	r8a := running("r8a.large")
	for _, c := range []struct {
		name, spec string
		claims     []plan.Claim
		remembered []string
		want       []string
	}{
		{name: "a hold ends", claims: []plan.Claim{r8a, waiting("r8a.large", time.Hour)}, want: []string{"r8a.large"}},
		{name: "the stuck claim has gone", claims: []plan.Claim{r8a}, remembered: []string{"r8a.large"}, want: []string{"r8a.large"}},
		{name: "the policy is suspended", spec: exact + ", suspend: true", claims: []plan.Claim{r8a}, remembered: []string{"r8a.large"}, want: []string{"r8a.large"}},
		{name: "the nodes have gone", remembered: []string{"r8a.large"}},
		{name: "the type is allowed now", spec: "controllerVersion: v1.7.16", claims: []plan.Claim{r8a}, remembered: []string{"r8a.large"}},
		{name: "nothing enforces any more", spec: exact + ", mode: Audit", claims: []plan.Claim{r8a}, remembered: []string{"r8a.large"}},
	} {
		given := inputs(t, cmp.Or(c.spec, whenStuck))
		given.State.EndedHolds = map[string][]string{"web": c.remembered}
		f := facts(larges(), c.claims...)
		if got := record(scanned(given, f, true, pendingPod("Job", corev1.PodSpec{})), f, now).EndedHolds["web"]; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestOffending(t *testing.T) {
	trunked := running("r8a.large")
	trunked.Node.PodENI = 9
	windows := func(instanceType string) plan.Claim {
		claim := running(instanceType)
		claim.Node.Windows = true
		return claim
	}
	for _, c := range []struct {
		name, spec string
		claim      plan.Claim
		want       v1alpha1.OffenceReason
	}{
		{"an unsupported type", exact, running("r8a.large"), v1alpha1.OffenceUnsupported},
		{"a node with a trunk", exact, trunked, ""},
		{"a type in doubt", bound, running("r8a.large"), ""},
		{"an included type", exact + ", instanceTypes: {include: [r8a.large]}", running("r8a.large"), v1alpha1.OffenceUnsupported},
		{"an excluded type that is supported", exact + ", instanceTypes: {exclude: [m5.large]}", running("m5.large"), ""},
		{"a t3 node under base Trunking", exact + ", instanceTypes: {base: Trunking}", running("t3.small"), ""},
		{"a Windows node of an unknown type", exact, windows("t8i.small"), v1alpha1.OffenceUnsupported},
		{"a Windows node of a type without a trunk", exact, windows("i4i.large"), ""},
		{"a stuck node of a supported type", exact, waiting("m5.large", time.Hour), v1alpha1.OffenceStuck},
		{"a stuck node, with no version", "", waiting("m5.large", time.Hour), v1alpha1.OffenceStuck},
	} {
		planner := plan.New(inputs(t, c.spec))
		var got v1alpha1.OffenceReason
		for _, node := range planner.Assess(facts(larges(), c.claim), now).Offending {
			got += node.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHeldMessageGivesTheCountAndTheWayOut(t *testing.T) {
	f := facts(with(larges(), withR8a, "a"), running("r8a.large"), running("r8a.large"))
	got := statusOf(inputs(t, exact), f).NodePools[0].Message
	for _, want := range []string{"r8a.large, which controller v1.7.15 does not support", "2 running nodes use it", "for ever", "spec.instanceTypes.exclude"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestDeletionLimit(t *testing.T) {
	var made []time.Time
	for i := range plan.MaxDeletions {
		var wait time.Duration
		if wait, made = plan.NextDeletion(made, plan.MaxDeletions, now.Add(time.Duration(i)*time.Second)); wait != 0 {
			t.Fatalf("deletion %d must wait %s", i+1, wait)
		}
	}
	if wait, _ := plan.NextDeletion(made, plan.MaxDeletions, now.Add(10*time.Second)); wait != 50*time.Second {
		t.Errorf("the sixth waits %s", wait)
	}
	if wait, remembered := plan.NextDeletion(made, plan.MaxDeletions, now.Add(time.Minute)); wait != 0 || len(remembered) != plan.MaxDeletions {
		t.Errorf("a minute later: %s, %v", wait, remembered)
	}
}

func TestNodesAreNotCalledCompatibleAfterAFailedRead(t *testing.T) {
	given := inputs(t, exact)
	given.Fault = plan.Fault{Input: plan.InputCluster}
	status := statusOf(given, facts(larges()))
	if !meta.IsStatusConditionPresentAndEqual(status.Conditions, v1alpha1.ConditionNodesCompatible, metav1.ConditionUnknown) {
		t.Errorf("got %+v", status.Conditions)
	}
}
