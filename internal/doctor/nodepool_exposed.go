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
		todo := f.protectPool(pool.Pool.Name)
		findings = append(findings, Finding{Severity: Warning, Object: "NodePool/" + pool.Pool.Name, Message: message, Fix: todo, Cause: todo.Advice})
	}
	return findings, cmp.Or(f.Pools.Err, f.versionUnknown(), doubt)
}
