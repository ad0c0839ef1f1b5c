package plan_test

import (
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

func TestUndoingAnEditReopensTheRunningType(t *testing.T) {
	const denylist, suspended = exact + ", strategy: Denylist", ", suspend: true"
	for _, c := range []struct {
		name, spec, specAtUndo, running string
		original, edited                requirements.Requirement
	}{
		{"a list of types", exact + ", replaceNodes: Never", exact + ", replaceNodes: Never", "r8a.xlarge",
			in(instancetype.KeyName, "m5.large", "r8a.xlarge"), in(instancetype.KeyName, "m5.large")},
		{"families under Denylist", denylist, denylist, "r8a.xlarge", in(instancetype.KeyFamily, "m5", "r8a"), in(instancetype.KeyFamily, "m5")},
		{"suspended in between", exact, exact + suspended, "m5.large", in(instancetype.KeyCategory, "c", "m", "r"), in(instancetype.KeyCategory, "c")},
		{"without a version in between", exact, "", "m5.large", in(instancetype.KeyCategory, "c", "m", "r"), in(instancetype.KeyCategory, "c")},
	} {
		t.Run(c.name, func(t *testing.T) {
			stored := pool(c.original)
			deploy := func(spec string, r requirements.Requirement) {
				f := facts(pool(r), running(c.running))
				f.Stored = &stored
				_, stored = written([]requirements.Requirement{r}, plan.New(inputs(t, spec)).Mutate(plan.Write{PoolFacts: f, FreshClaims: true}, now).Decision)
			}
			deploy(c.spec, c.original)
			deploy(c.spec, c.edited)
			if deploy(c.specAtUndo, c.original); !stored.CanLaunch(c.running) {
				t.Errorf("%s stays closed by %.200s", c.running, show(stored.Entry))
			}
		})
	}
}

func TestTheStatusNamesAllowedTypesThatAFrozenEntryCloses(t *testing.T) {
	for want, specs := range map[string][]string{
		"policy a is suspended. Set spec.suspend to false": {exact + ", suspend: true"},
		"until policy b knows the controller's version":    {exact, ""},
	} {
		got := statusOf(inputs(t, specs...), facts(with(larges(), "In c5.large", "a"))).NodePools[0].Message
		if !strings.Contains(got, "cannot launch 1 allowed instance type (m5.large)") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
