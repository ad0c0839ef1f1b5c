package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

var now = time.Date(2026, 2, 18, 9, 0, 0, 0, time.UTC)

// The versions that policies pin: r8a is unsupported under the first, and in doubt under the second.
const (
	exact = "controllerVersion: v1.7.15"
	bound = "controllerVersion: v1.7.15-3-gabc123"
)

const whenStuck = exact + ", replaceNodes: WhenStuck"

// inputs makes the policies a, b, ... from specs in YAML.
func inputs(t *testing.T, specs ...string) plan.Inputs {
	t.Helper()
	in := plan.Inputs{Catalog: catalog.Embedded()}
	for i, spec := range specs {
		var policy v1alpha1.TrunkCompatibilityPolicy
		policy.Name = "abcdef"[i : i+1]
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec); err != nil {
			t.Fatal(err)
		}
		in.Policies = append(in.Policies, policy)
	}
	return in
}

func in(key string, values ...string) requirements.Requirement {
	return requirements.Requirement{Key: key, Operator: requirements.In, Values: values}
}

func pool(list ...requirements.Requirement) plan.Pool {
	p := plan.NewPool("web", list, nil)
	p.NodeClassGroup = "karpenter.k8s.aws"
	return p
}

// larges can launch three types, of which r8a.large came with v1.7.16.
func larges() plan.Pool {
	return pool(in(instancetype.KeyFamily, "c5", "m5", "r8a"), in(instancetype.KeySize, "large"))
}

// with gives a pool an entry, written as show writes it. Without policies it is a rendered one.
func with(p plan.Pool, entry string, policies ...string) plan.Pool {
	words := strings.Fields(entry)
	p.Entry, p.Policies = &requirements.Entry{Operator: requirements.Operator(words[0]), Types: words[1:]}, policies
	return p
}

func show(entry *requirements.Entry) string {
	if entry == nil {
		return "none"
	}
	return strings.Join(append([]string{string(entry.Operator)}, entry.Types...), " ")
}

func running(instanceType string) plan.Claim {
	name := "node-" + instanceType
	return plan.Claim{
		Name: name, NodePool: "web", NodeName: name, InstanceType: instanceType, Registered: now.Add(-time.Hour), Initialized: true,
		Node: resolve.Node{Name: name, InstanceType: instanceType, NodePool: "web"},
	}
}

func waiting(instanceType string, since time.Duration) plan.Claim {
	claim := running(instanceType)
	claim.Name, claim.Node.Name = "waiting-"+instanceType, "waiting-"+instanceType
	claim.Initialized, claim.WantsPodENI, claim.Registered = false, true, now.Add(-since)
	return claim
}

func facts(p plan.Pool, claims ...plan.Claim) plan.PoolFacts {
	f := plan.PoolFacts{Pool: p, Claims: claims}
	for _, claim := range claims {
		f.Nodes = append(f.Nodes, claim.Node)
	}
	return f
}

// record is the state that the operator saves for one pool.
func record(planner *plan.Planner, f plan.PoolFacts, at time.Time) resolve.State {
	return planner.Record(planner.Inputs().State, []plan.PoolFacts{f}, at, at)
}

// statusAt is the status of the first policy.
func statusAt(planner *plan.Planner, f plan.PoolFacts, at time.Time) v1alpha1.TrunkCompatibilityPolicyStatus {
	summary := slices.Collect(planner.Summarize([]plan.PoolFacts{f}, at))[0]
	return report.NewReporter(planner.Inputs(), report.Problems{}, at).Status(summary.Policy.Object, summary)
}
