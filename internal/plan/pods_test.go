package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func scanned(given plan.Inputs, f plan.PoolFacts, webhookWorks bool, pods ...plan.Pod) *plan.Planner {
	planner := plan.New(given)
	scanner := planner.NewPodScanner([]plan.PoolFacts{f})
	for _, pod := range pods {
		scanner.Add(pod)
	}
	return planner.WithPods(scanner.Result(webhookWorks, nil))
}

// operate takes a pool through one round of the operator: list the pods, save, write and report.
func operate(given *plan.Inputs, f *plan.PoolFacts, at time.Time, webhookWorks bool, pods ...plan.Pod) v1alpha1.TrunkCompatibilityPolicyStatus {
	given.State = record(scanned(*given, *f, webhookWorks, pods...), *f, at)
	f.Pool = f.Pool.With(plan.New(*given).Decide(*f, at))
	return statusAt(scanned(*given, *f, webhookWorks, pods...), *f, at)
}

// summary has the entry, the pool's state, the reason of Ready, and the counts of unprotected pods and offending nodes.
func summary(f plan.PoolFacts, s v1alpha1.TrunkCompatibilityPolicyStatus) string {
	return fmt.Sprintf("%s; %s; %s; %d %d", show(f.Pool.Entry), s.NodePools[0].State, meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady).Reason,
		lo.FromPtrOr(s.UnprotectedPodCount, -1), s.OffendingNodeCount)
}

func TestProtectingPods(t *testing.T) {
	restrictedBy := func(spec string) plan.Pod {
		restricted, _ := admit(plan.New(inputs(t, spec)), corev1.PodSpec{}, pool())
		return podOf(restricted)
	}
	old, protected, daemon := podOf(corev1.PodSpec{}), restrictedBy(both), podOf(corev1.PodSpec{})
	daemon.Workload.Kind = plan.KindDaemonSet
	firstFormat := podOf(podSpec(t, terms(noFamily, openFamilies)))
	windows := facts(larges())
	windows.NodeClass = requirements.NodeClass{Known: true, Windows: true}
	held := facts(larges(), running("r8a.large"))
	static, heldOnWindows := facts(larges()), held
	static.Pool.Static, heldOnWindows.NodeClass = true, windows.NodeClass

	for _, c := range []struct {
		name        string
		specs       []string
		facts       plan.PoolFacts
		pods        []plan.Pod
		webhookDown bool
		want, says  string
	}{
		{"Both", []string{both}, held, []plan.Pod{protected}, false, withR8a + "; Protected; Protected; 0 0", ""},
		{"Both, with an older pod", []string{both}, held, []plan.Pod{protected, old, old}, false, withR8a + "; Held; UnprotectedPods; 2 1", "kubectl -n prod rollout restart deployment/shop"},
		{"Both, with a pod from under a later version", []string{both}, held, []plan.Pod{restrictedBy("controllerVersion: v1.7.16, protect: Both")}, false, withR8a + "; Held; UnprotectedPods; 1 1", ""},
		{"Both, with a pod from under an earlier version", []string{both}, held, []plan.Pod{restrictedBy("controllerVersion: v1.7.14, protect: Both")}, false, withR8a + "; Protected; Protected; 0 0", ""},
		{"Both, with a DaemonSet", []string{both}, facts(larges()), []plan.Pod{daemon}, false, withoutR8a + "; Protected; Protected; 0 0", ""},
		{"Both, with a DaemonSet and a held type", []string{both}, held, []plan.Pod{daemon}, false, withR8a + "; Held; UnprotectedPods; 1 1", "DaemonSet prod/shop"},
		{"the same, with a way out", []string{both}, held, []plan.Pod{daemon}, false, withR8a + "; Held; UnprotectedPods; 1 1", "add that to spec.instanceTypes.exclude"},
		{"NodePools, with a held type on Windows", []string{poolsOnly}, heldOnWindows, nil, false, withR8a + "; Held; Held; -1 1", "launching it. To close r8a.large"},
		{"Pods, on a static pool", []string{onlyPods}, static, []plan.Pod{old}, false, withoutR8a + "; Protected; Protected; 0 0", "spec.replicas"},
		{"Both, with an included type", []string{both + ", instanceTypes: {include: [r8a.large]}"}, held, nil, false, "In c5.large m5.large r8a.large; Protected; Protected; 0 0", ""},
		{"Both, with a held and excluded type", []string{both + ", replaceNodes: Never, instanceTypes: {exclude: [r8a.large]}"}, held, nil, false, withR8a + "; Held; Held; 0 0", ""},
		{"Both, without the webhook", []string{both}, held, nil, true, withR8a + "; Held; WebhookNotWorking; 0 1", "podWebhook.enabled"},
		{"Pods", []string{onlyPods}, held, []plan.Pod{restrictedBy(onlyPods), firstFormat}, false, "none; Protected; Protected; 0 0", ""},
		{"Pods, with a pod from under Both", []string{onlyPods}, held, []plan.Pod{protected}, false, withR8a + "; Held; UnprotectedPods; 1 1", "keeps its entry until"},
		{"Both, with a pod in the first format", []string{both}, held, []plan.Pod{firstFormat}, false, withR8a + "; Protected; Protected; 0 0", ""},
		{"Both, with older pods in a healthy cluster", []string{both}, facts(larges()), slices.Repeat([]plan.Pod{old}, 200), false, withoutR8a + "; Protected; Protected; 0 0", "no pod needs"},
		{"the same without the webhook", []string{both}, facts(larges()), []plan.Pod{old}, true, withoutR8a + "; Protected; Protected; 0 0", "WebhookNotWorking"},
		{"the stored values of an earlier default", []string{poolsOnly + ", replaceNodes: WhenStuck"}, held, nil, false, withR8a + "; Held; Held; -1 1",
			`kubectl patch trunkcompat a --type=merge -p '{"spec":{"protect":"Both","replaceNodes":"WhenExcluded","stuckNodeClaims":{"action":"Recover"}}}'`},
		{"Pods, with an older pod", []string{onlyPods + ", replaceNodes: Always"}, held, []plan.Pod{old}, false, withR8a + "; Held; UnprotectedPods; 1 1", "keeps its entry until"},
		{"Pods, with a pod for another pool", []string{onlyPods}, held, []plan.Pod{podOf(podSpec(t, "nodeSelector: {karpenter.sh/nodepool: other}"))}, false, "none; Protected; Protected; 0 0", ""},
		{"Pods, with a DaemonSet", []string{onlyPods}, facts(larges()), []plan.Pod{daemon}, false, withoutR8a + "; Protected; Protected; 1 0", "Set spec.protect to Both"},
		{"the same under Always", []string{onlyPods + ", replaceNodes: Always"}, held, []plan.Pod{daemon}, false, withR8a + "; Held; UnprotectedPods; 1 1", "also replaces the nodes"},
		{"Pods, with a pod that was left alone", []string{onlyPods}, facts(larges()), []plan.Pod{podOf(podSpec(t, "nodeSelector: {family: r8a}"))}, false, withoutR8a + "; Protected; Protected; 1 0", "Set spec.protect to Both"},
		{"Pods, with a pod for a family that is newer than the catalogue", []string{onlyPods}, facts(pool(in(instancetype.KeyFamily, "c5", "m99"), in(instancetype.KeySize, "large"))),
			[]plan.Pod{podOf(podSpec(t, "nodeSelector: {family: m99}"))}, false, "In c5.large; Protected; Protected; 1 0", "Set spec.protect to Both"},
		{"Pods, without the webhook", []string{onlyPods}, facts(larges()), nil, true, withoutR8a + "; Protected; Protected; 0 0", "WebhookNotWorking"},
		{"Pods, on Windows", []string{onlyPods}, windows, nil, false, withoutR8a + "; Protected; Protected; 0 0", "Windows"},
		{"Pods, beside NodePools", []string{onlyPods, poolsOnly}, facts(larges()), nil, false, withoutR8a + "; Protected; Protected; 0 0", "policy b has spec.protect NodePools"},
		{"Pods, suspended", []string{onlyPods + ", suspend: true"}, facts(with(larges(), withoutR8a, "a")), nil, false, withoutR8a + "; Protected; Protected; 0 0", ""},
		{"Pods, with a rendered entry", []string{onlyPods}, facts(with(larges(), withoutR8a)), nil, false, withoutR8a + "; Protected; Protected; 0 0", "Take it out of the manifest"},
		{"Pods, in Audit", []string{onlyPods + ", mode: Audit"}, facts(larges()), []plan.Pod{old}, false, "none; Drifted; Drifted; 1 0", "only audits"},
		{"Pods, without a version", []string{"protect: Pods"}, facts(larges()), nil, false, "none; Unknown; VersionUnknown; -1 0", "trunkcompat probe"},
	} {
		given := inputs(t, c.specs...)
		status := operate(&given, &c.facts, now, !c.webhookDown, c.pods...)
		if got, text := summary(c.facts, status), fmt.Sprint(status.Conditions, status.NodePools); got != c.want || !strings.Contains(text, c.says) {
			t.Errorf("%s:\n got %s\nwant %s, saying %q\n%s", c.name, got, c.want, c.says, text)
		}
		if status.NodePools[0].PodsOnly && c.facts.Pool.Entry != nil {
			t.Errorf("%s: the status says that the entry is off", c.name)
		}
	}
}

func TestTheEntryStaysOffUntilProtectChanges(t *testing.T) {
	const harsh = ", replaceNodes: Always, stuckNodeClaims: {action: Delete}"
	given, f := inputs(t, onlyPods+harsh), facts(with(larges(), withoutR8a, "a"))
	expect := func(status v1alpha1.TrunkCompatibilityPolicyStatus, want, says string) {
		t.Helper()
		if got := summary(f, status); got != want || !strings.Contains(fmt.Sprint(status.Conditions), says) {
			t.Fatalf("got %s, want %s, saying %q\n%v", got, want, says, status.Conditions)
		}
	}
	expect(operate(&given, &f, now, true), "none; Protected; Protected; 0 0", "")

	slipped := podOf(corev1.PodSpec{})
	slipped.Node = ""
	f = facts(f.Pool, running("r8a.large"), waiting("r8a.large", time.Hour))
	status := operate(&given, &f, now, true, slipped)
	expect(status, "none; Drifted; StuckNodeClaims; 1 2", "lacks the affinity: prod/shop-1")
	if deletable := plan.New(given).Recovery(f, now).Deleted; len(deletable) > 0 {
		t.Errorf("%v would be deleted", deletable)
	}

	given.Policies[0].Status = status
	given.State = resolve.Recover(given.Policies)
	f = facts(f.Pool, running("r8a.large"))
	expect(operate(&given, &f, now, false), "none; Drifted; WebhookNotWorking; 0 1", "")

	given.Policies[0].Spec.Protect = v1alpha1.ProtectNodePools
	expect(operate(&given, &f, now, true), withR8a+"; Held; Held; -1 1", "Even replaceNodes Always")
	// A node that takes the place of the first is held too, and the record goes with the last one.
	later := now.Add(time.Hour)
	f.Claims[0].Created = later
	expect(operate(&given, &f, later, true), withR8a+"; Held; Held; -1 1", "")
	f = facts(f.Pool)
	if expect(operate(&given, &f, later, true), withoutR8a+"; Protected; Protected; -1 0", ""); len(given.State.PodsOnly) > 0 {
		t.Errorf("the state keeps %v", given.State.PodsOnly)
	}
}

func TestAListFromBeforeAChangeTakesNoEntryOff(t *testing.T) {
	given, f := inputs(t, onlyPods), facts(with(larges(), withoutR8a, "a"))
	scan := scanned(given, f, true).Pods()
	given.Policies[0].Generation += 2
	if planner := plan.New(given).WithPods(scan); len(record(planner, f, now).PodsOnly) > 0 ||
		!slices.Collect(planner.Summarize([]plan.PoolFacts{f}, now))[0].AwaitsPods {
		t.Error("the list still counts")
	}
}

func TestHowSoonThePodsAreListedAgain(t *testing.T) {
	closed, held := with(larges(), withoutR8a, "a"), with(larges(), withR8a, "a")
	healthy, short := facts(closed, running("m5.large"), waiting("m5.large", time.Second)), facts(closed)
	short.NothingToLaunch.At = now.Add(-time.Second)
	for name, c := range map[string]struct {
		spec          string
		listed, facts plan.PoolFacts
		want          plan.Urgency
	}{
		"NodePools":                    {poolsOnly, healthy, healthy, plan.NotNeeded},
		"a healthy cluster":            {exact, healthy, healthy, plan.AtInterval},
		"a held type":                  {exact, facts(held), facts(held), plan.Often},
		"one that the list was before": {exact, healthy, facts(held), plan.AtOnce},
		"under an audit":               {exact + ", mode: Audit", facts(larges()), facts(larges()), plan.AtInterval},
		"a stuck NodeClaim":            {poolsOnly, healthy, facts(closed, waiting("m5.large", time.Hour)), plan.Often},
		"one that the list is before":  {poolsOnly, healthy, facts(closed, waiting("r8a.large", time.Second)), plan.AtOnce},
		"Karpenter's event":            {poolsOnly, healthy, short, plan.AtOnce},
	} {
		planner := scanned(inputs(t, c.spec), c.listed, true)
		scan := planner.Pods()
		scan.Began, scan.Ended = now.Add(-time.Minute), now.Add(-time.Minute)
		if got := planner.WithPods(scan).PodScanUrgency([]plan.PoolFacts{c.facts}, now); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAnOldListTakesNoEntryOff(t *testing.T) {
	given, f := inputs(t, onlyPods), facts(with(larges(), withoutR8a, "a"))
	scan := scanned(given, f, true).Pods()
	for age, off := range map[time.Duration]bool{plan.FreshPodList: true, plan.FreshPodList + time.Second: false} {
		scan.Ended = now.Add(-age)
		planner := plan.New(given).WithPods(scan)
		if got := record(planner, f, now).PodsOnly; got["web"].Active != off || planner.PodScanUrgency([]plan.PoolFacts{f}, now) != plan.Often {
			t.Errorf("after %s: got %v", age, got)
		}
	}
}

func TestAnInvalidSelectorKeepsAnEntryOffOnlyWhileNoPolicyWantsIt(t *testing.T) {
	const invalid = onlyPods + ", nodePoolSelector: {matchExpressions: [{key: team, operator: Like}]}"
	for _, specs := range [][]string{{invalid}, {invalid, both}} {
		given := inputs(t, specs...)
		given.State.PodsOnly = map[string]resolve.PodsOnly{"web": {Active: true}}
		if got := record(plan.New(given), facts(larges()), now).PodsOnly; got["web"].Active != (len(specs) == 1) {
			t.Errorf("%v: got %v", specs, got)
		}
	}
}

func TestAPodWhosePoolsAreNewerThanTheCatalogueIsLeftAlone(t *testing.T) {
	for _, only := range []plan.Pool{
		pool(in(instancetype.KeyFamily, "m99")),
		pool(in(instancetype.KeyFamily, "m99"), in(instancetype.KeySize, "metal")),
		pool(in(instancetype.KeyName, "m99.large")),
	} {
		if _, answer := admit(plan.New(inputs(t, both)), corev1.PodSpec{}, only); !answer.Stranded {
			t.Errorf("%s: the affinity leaves the pod nothing", only.User)
		}
	}
}

func TestTheExpiryOfARejectionChangesNoStatus(t *testing.T) {
	conditions := func(rejected bool) string {
		given, claim := inputs(t, exact+", stuckNodeClaims: {afterRefusal: 30s}"), waiting("r8a.large", time.Hour)
		claim.Rejected = rejected
		return fmt.Sprint(operate(&given, new(facts(larges(), claim)), now, true).Conditions)
	}
	if before, after := conditions(true), conditions(false); before != after {
		t.Errorf("%s\nbecame\n%s", before, after)
	}
}

func TestWaitActsOnEverySourceButThePlatformsBound(t *testing.T) {
	const row = `, platformVersions: [{kubernetesVersion: "1.34", platformVersion: eks.%d, controllerVersion: v1.7.15}]`
	for spec, acts := range map[string]bool{
		"": false, ", protect: Pods": false, fmt.Sprintf(row, 8): false,
		fmt.Sprintf(row, 9): true, ", " + bound: true, ", instanceTypes: {base: None, include: [m5.large]}": true,
	} {
		given := inputs(t, "whenInexact: Wait"+spec)
		given.State.Platform = catalog.Platform{KubernetesVersion: "1.34", PlatformVersion: "eks.9"}
		planner := plan.New(given)
		for _, p := range []plan.Pool{larges(), with(larges(), "In c5.large r8a.large", "a")} {
			if d := planner.Decide(facts(p), now); d.Changes != acts || (planner.Affinity() != nil && !acts) {
				t.Errorf("%q, with %s: got %s", spec, show(p.Entry), show(d.Entry))
			}
		}
	}
}

func TestAfterRefusalNeedsTheCatalogueAndEveryPolicy(t *testing.T) {
	const atOnce = ", stuckNodeClaims: {action: Delete, afterRefusal: 0s}"
	for _, c := range []struct {
		specs        []string
		instanceType string
		deleted      bool
	}{
		{[]string{exact + atOnce}, "r8a.large", true},
		{[]string{exact + atOnce}, "c5.large", false},
		{[]string{bound + atOnce}, "r8a.large", false},
		{[]string{exact + atOnce, exact + ", stuckNodeClaims: {action: Delete}"}, "r8a.large", false},
	} {
		given, claim := inputs(t, c.specs...), waiting(c.instanceType, time.Second)
		given.State.Rejected, claim.Rejected = map[string]resolve.Rejection{c.instanceType: {}}, true
		if got := plan.New(given).Recovery(facts(with(larges(), "In m5.large", "a"), claim), now).Deleted; (len(got) > 0) != c.deleted {
			t.Errorf("%v, %s: got %v", c.specs, c.instanceType, got)
		}
	}
}
