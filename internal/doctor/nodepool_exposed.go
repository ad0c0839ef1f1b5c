package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// nodePoolExposed finds pools that can launch an unsupported type.
type nodePoolExposed struct{}

func (nodePoolExposed) Name() string { return "nodepool-exposed" }

func (c nodePoolExposed) Run(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, pool := range f.Pools.Value {
		policy := f.policyFor(pool.Pool.Name)
		var exposed []string
		for _, t := range f.admitted(pool.Pool) {
			if pool.Pool.Entry.Admits(t.Name) && policy.Judge(t.Name).Unsupported {
				exposed = append(exposed, t.Name)
			}
		}
		if len(exposed) == 0 || pool.Pool.Skipped() {
			continue
		}
		message := fmt.Sprintf("This pool can launch %s that %s, such as %s. A pod with security groups that gets such a node stays Pending.",
			term.Count(len(exposed), "instance type"), whyUnsupported(policy, exposed[0]), f.families(c.current(f, exposed)))
		todo := c.fix(f, pool)
		findings = append(findings, Finding{Severity: Warning, Object: "NodePool/" + pool.Pool.Name, Message: message, Fix: todo, Cause: message + todo.Advice})
	}
	return findings, cmp.Or(f.Pools.Err, f.versionUnknown())
}

// current prefers the types that the controller has yet to learn to those that AWS has retired.
func (nodePoolExposed) current(f *Facts, types []string) []string {
	newest := f.Planner.Inputs().Catalog.Newest()
	if current := slices.DeleteFunc(slices.Clone(types), func(name string) bool { return !newest.Supports(name) }); len(current) > 0 {
		return current
	}
	return types
}

func (nodePoolExposed) fix(f *Facts, pool Pool) Fix {
	policy := f.selecting(pool.Pool.Name)
	if policy == nil {
		return fix("Select it with a TrunkCompatibilityPolicy, unless it never hosts such pods. To see what that would do:", f.plugin("plan"))
	}
	report := f.Planner.Report(policy, []plan.PoolFacts{pool.PoolFacts}, nil, f.Now)
	return fix(fmt.Sprintf("Policy %s selects it. %s", policy.Name, report.Pools[0].Message), f.plugin("status"))
}
