package doctor

import (
	"cmp"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// nodePoolExposed finds pools that can launch an unsupported type.
func nodePoolExposed(f *Facts) ([]Finding, error) {
	var findings []Finding
	var doubt error
	for _, pool := range f.Pools.Value {
		policy := f.Planner.JudgeOf(pool.Pool)
		exposure := f.Planner.Exposure(policy, pool.PoolFacts)
		if n := exposure.InDoubt.Len(); n > 0 && doubt == nil {
			doubt = fmt.Errorf("NodePool %s can launch %s that cannot be judged, because %s", pool.Pool.Name, text.Count(n, "instance type"), whyInDoubt(policy))
		}
		if exposure.Unsupported.Len() == 0 {
			continue
		}
		message := fmt.Sprintf("This pool %s. A pod with security groups that gets such a node stays Pending.",
			report.CanLaunch(f.Planner.Catalog(), exposure.Unsupported, whyUnsupported(policy, exposure.Unsupported.All()[0])))
		todo := exposedFix(f, pool)
		findings = append(findings, Finding{Severity: Warning, Object: "NodePool/" + pool.Pool.Name, Message: message, Fix: todo, Cause: message + todo.Advice})
	}
	return findings, cmp.Or(f.Pools.Err, f.versionUnknown(), doubt)
}

func exposedFix(f *Facts, pool Pool) Fix {
	policy, found := f.assess(pool.Pool.Name)
	if policy == nil {
		return fix("Select it with a TrunkCompatibilityPolicy, unless a taint keeps all such pods out. To see what that would do:", f.plugin("plan"))
	}
	return fix(fmt.Sprintf("Policy %s selects it. %s", policy.Name, report.Pool(f.Planner.Catalog(), policy, found, report.WriteProblem{})), f.plugin("status"))
}
