package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

func statusOf(given plan.Inputs, f plan.PoolFacts) v1alpha1.TrunkCompatibilityPolicyStatus {
	return statusAt(plan.New(given), f, now)
}

func statusText(t *testing.T, spec string, f plan.PoolFacts) string {
	t.Helper()
	status := statusOf(inputs(t, spec), f)
	return fmt.Sprint(status.Conditions, status.NodePools)
}

func TestAdviceWorksInThePolicysMode(t *testing.T) {
	r8a, stuck, onlyR8a := running("r8a.large"), waiting("r8a.large", time.Hour), pool(in(instancetype.KeyFamily, "r8a"))
	for _, c := range []struct {
		name, spec string
		facts      plan.PoolFacts
		want       string
	}{
		{"a Blocked pool", exact, facts(onlyR8a, r8a), "Widen the requirements of NodePool web"},
		{"a stuck node in a Blocked pool", exact + ", stuckNodeClaims: {action: Delete}", facts(onlyR8a, stuck), "Widen the requirements of NodePool web"},
		{"a stuck node in a Blocked pool under Audit", exact + ", mode: Audit", facts(onlyR8a, stuck), "Set spec.mode to Enforce"},
		{"Audit", exact + ", mode: Audit", facts(with(larges(), withR8a), r8a), "Set spec.mode to Enforce"},
		{"a stuck node under Audit", exact + ", mode: Audit", facts(larges(), stuck), "Set spec.mode to Enforce"},
		{"suspension", exact + ", suspend: true", facts(with(larges(), withR8a, "a"), r8a), "Set spec.suspend to false"},
		{"a type that is closed already", exact, facts(with(larges(), withoutR8a, "a"), r8a), "Karpenter replaces such nodes"},
	} {
		got := statusText(t, c.spec, c.facts)
		if !strings.Contains(got, c.want) || strings.Contains(got, "replaceNodes") || strings.Contains(got, "stuckNodeClaims.action") {
			t.Errorf("%s: want %q and no setting that would do nothing, got %s", c.name, c.want, got)
		}
	}
	if got := statusText(t, exact, facts(with(larges(), withR8a, "a"), r8a)); !strings.Contains(got, "add that to spec.instanceTypes.exclude in policy a") {
		t.Errorf("where an exclude would help, got %s", got)
	}
}

func TestASelectorWithManyMistakesAlwaysGivesTheSameMessage(t *testing.T) {
	const spec = exact + `, nodePoolSelector: {matchLabels: {"a a": x, "b b": x, "c c": x, "d d": x}}`
	for range 30 {
		if got := statusText(t, spec, facts(larges())); !strings.Contains(got, `"a a"`) {
			t.Fatalf("got %s", got)
		}
	}
}
