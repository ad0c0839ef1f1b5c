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

func TestAdviceToRestartWarnsOfAPodWithoutAnOwner(t *testing.T) {
	for _, step := range []plan.StepKind{plan.RestartPods, plan.RestartWorkloads, plan.RestartOutdated} {
		for kind, warns := range map[string]bool{plan.KindPod: true, plan.KindStatefulSet: false} {
			workloads := []plan.UnprotectedWorkload{{Workload: plan.Workload{Namespace: "shop", Kind: kind, Name: "pay"}}}
			got := report.Advice(catalog.Embedded(), []plan.NextStep{{Kind: step, Workloads: workloads}})
			if strings.Contains(got, "save its manifest") != warns {
				t.Errorf("a %s gets %q", kind, got)
			}
		}
	}
	if got := report.Advice(catalog.Embedded(), []plan.NextStep{{Kind: plan.RestartWaitingPods}}); !strings.Contains(got, "save its manifest") {
		t.Errorf("pods that are not named get %q", got)
	}
}
