package doctor

import (
	"cmp"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// nodePoolExposed finds pools that can launch an unsupported type.
func nodePoolExposed(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, pool := range f.Pools.Value {
		policy := f.Planner.JudgeOf(pool.Pool)
		exposed := f.Planner.Exposed(policy, pool.PoolFacts)
		if len(exposed) == 0 {
			continue
		}
		message := fmt.Sprintf("This pool can launch %s that %s, such as %s. A pod with security groups that gets such a node stays Pending.",
			text.Count(len(exposed), "instance type"), whyUnsupported(policy, exposed[0]), report.Examples(f.Planner.Catalog(), exposed))
		todo := exposedFix(f, pool)
		findings = append(findings, Finding{Severity: Warning, Object: "NodePool/" + pool.Pool.Name, Message: message, Fix: todo, Cause: message + todo.Advice})
	}
	return findings, cmp.Or(f.Pools.Err, f.versionUnknown())
}

func exposedFix(f *Facts, pool Pool) Fix {
	policy := f.Planner.PolicyOf(pool.Pool)
	if policy == nil {
		return fix("Select it with a TrunkCompatibilityPolicy, unless it never hosts such pods. To see what that would do:", f.plugin("plan"))
	}
	found := f.Planner.Assess(policy, []plan.PoolFacts{pool.PoolFacts}, f.Now).Pools[0]
	return fix(fmt.Sprintf("Policy %s selects it. %s", policy.Name, report.Pool(f.Planner.Catalog(), policy, found, report.WriteProblem{})), f.plugin("status"))
}
