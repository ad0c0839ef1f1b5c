package plan_test

import (
	"slices"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

func TestWhichDecisionsNeedFreshClaims(t *testing.T) {
	allow := func(types ...string) *requirements.Entry {
		return &requirements.Entry{Operator: requirements.In, Types: types}
	}
	starves := plan.Obstacle{Starvation: requirements.Starvation{Cause: requirements.NothingLeft}}
	for name, test := range map[string]struct {
		stored   *requirements.Entry
		decision plan.Decision
		want     bool
	}{
		"closing a type": {allow("c5.large", "m5.large"), plan.Decision{Entry: allow("m5.large")}, true},
		"opening a type": {allow("m5.large"), plan.Decision{Entry: allow("c5.large", "m5.large")}, false},
		"reopening a type for a node with a trunk": {
			allow("m5.large"), plan.Decision{Entry: allow("m5.large", "r8a.large"), Held: []plan.Hold{{InstanceType: "r8a.large"}}}, true,
		},
		"giving up an entry that an unseen hold might save": {allow("m5.large"), plan.Decision{Obstacle: starves}, true},
		"refusing a pool that has no entry":                 {nil, plan.Decision{Obstacle: starves}, false},
		"sweeping an entry that no policy wants":            {allow("m5.large"), plan.Decision{}, false},
	} {
		if got := test.decision.NeedsFreshClaims(plan.Pool{Entry: test.stored}); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}

func TestAFreshReadLeavesOutOnlyTypesThatEveryPoolAllows(t *testing.T) {
	planner := plan.New(inputs(t, exact, exact+", nodePoolSelector: {matchLabels: {team: strict}}, instanceTypes: {exclude: [c5.large]}"))
	strict := larges()
	strict.Labels = map[string]string{"team": "strict"}
	pools := []plan.PoolFacts{facts(larges(), running("c5.large"), running("r8a.large")), facts(strict, running("m5.large"))}
	if got := planner.AllowedEverywhere(pools[:1]); !slices.Equal(got, []string{"c5.large"}) {
		t.Errorf("alone: got %v", got)
	}
	if got := planner.AllowedEverywhere(pools); !slices.Equal(got, []string{"m5.large"}) {
		t.Errorf("together: got %v", got)
	}
}
