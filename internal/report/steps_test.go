package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
)

func TestEveryStepHasItsOwnWords(t *testing.T) {
	kinds := map[string]plan.StepKind{}
	for kind := range plan.StepKinds {
		advice := report.Advice(catalog.Embedded(), []plan.NextStep{{
			Kind: kind, Pool: "web", Policy: &plan.Policy{Name: "main"}, Types: []string{"r8a.large"},
			Workloads: []plan.UnprotectedWorkload{{}},
		}})
		if other, taken := kinds[advice]; taken || !strings.HasSuffix(advice, ".") || regexp.MustCompile(`\{\w+\}`).MatchString(advice) {
			t.Errorf("step %d reads %q (the same as step %d: %t)", kind, advice, other, taken)
		}
		kinds[advice] = kind
	}
}
