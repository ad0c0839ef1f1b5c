package plan_test

import (
	"fmt"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

func TestPreview(t *testing.T) {
	r8a, m5, protected := running("r8a.large"), running("m5.large"), with(larges(), withoutR8a, "a")
	staleRendering := facts(with(larges(), "In c5.large"), m5)
	staleRendering.Stored = &protected
	for _, c := range []struct {
		name, spec string
		facts      plan.PoolFacts
		want       string
	}{
		{"a new entry", exact, facts(larges()), "Add Protected, replaces 0"},
		{"Audit is planned as Enforce", exact + ", mode: Audit", facts(larges()), "Add Protected, replaces 0"},
		{"a running type is held", exact, facts(larges(), r8a), "Add Held, replaces 0"},
		{"or replaced", exact + ", replaceNodes: Always", facts(larges(), r8a), "Add Protected, replaces 1"},
		{"a pool that is left alone", exact + ", nodePoolSelector: {matchLabels: {a: b}}", facts(larges()), "None NotSelected, replaces 0"},
		{"a pool that cannot be protected", exact, facts(pool(in(instancetype.KeyFamily, "r8a"))), "None Blocked, replaces 0"},
		{"a stale rendering, should the webhook be off", exact, staleRendering, "None Protected, replaces 1 without the webhook"},
	} {
		v := plan.New(inputs(t, c.spec)).Preview(c.facts, nil, now)
		got := fmt.Sprintf("%s %s, replaces %d", v.Change, v.After.State, len(v.Replacements))
		if v.NeedsWebhook {
			got += " without the webhook"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
