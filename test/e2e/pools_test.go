package e2e_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
	"github.com/trunkcompat/trunkcompat/test/story"
)

// TestOnOneCluster runs its cases side by side. Each has pools, policies and pods of its own. There is no pod
// webhook, so the entry alone protects them.
func TestOnOneCluster(t *testing.T) {
	t.Parallel()
	l := lab.New(t, story.Parts)
	l.StartWithWebhook()
	// A first node makes the controller announce its version.
	createPool(t, l, poolOf("first", families("m5")))
	run(t, l, workloadOn("first", "first"))

	sideBySide(t, l, cases{
		"only Always drifts running nodes":             onlyAlwaysDriftsRunningNodes,
		"consolidation launches no closed type":        consolidationLaunchesNoClosedType,
		"consolidation launches r8a without a policy":  consolidationLaunchesR8aWithoutAPolicy,
		"a static pool launches open types":            staticPoolLaunchesOpenTypes,
		"minValues is met within the entry":            minValuesIsMetWithinTheEntry,
		"a pool that would miss minValues still works": poolThatWouldMissMinValuesStillWorks,
		"the fixtures' events are the controller's":    fixtureEventsAreTheControllers,
		"afterRefusal frees a stranded pod":            afterRefusalFreesAStrandedPod,
		"an evicted pod comes back with a branch ENI":  evictedPodComesBackWithABranchENI,
	})
	t.Run("the real programs use only the lab's addresses", func(t *testing.T) { expectOnlyLabAddresses(t, l) })
}

type cases map[string]func(*testing.T, *lab.Lab)

// sideBySide runs all the cases at once. They mostly wait, and t.Parallel would run only one for each core.
func sideBySide(t *testing.T, l *lab.Lab, all cases) {
	var running sync.WaitGroup
	for name, test := range all {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, l) }) })
	}
	running.Wait()
}

func families(names ...string) fixture.Requirement { return fixture.In(fixture.FamilyLabel, names...) }

func sizes(names ...string) fixture.Requirement {
	return fixture.In("karpenter.k8s.aws/instance-size", names...)
}

// caseLabel ties a pool to the policy of the same name.
const caseLabel = "case"

// poolOf describes a pool of on-demand nodes that Karpenter does not consolidate.
func poolOf(name string, requirements ...fixture.Requirement) fixture.NodePool {
	return fixture.NodePool{
		Name: name, Labels: map[string]string{caseLabel: name}, ConsolidateAfter: "Never",
		Requirements: append(requirements, fixture.In("karpenter.sh/capacity-type", "on-demand")),
	}
}

func createPool(t *testing.T, l *lab.Lab, pool fixture.NodePool) {
	t.Helper()
	lab.Must(t, l.Create(t.Context(), pool.Object()))
	lab.Must(t, l.WaitObserved(t.Context(), pool.Name))
}

// policyFor returns a policy that has only a selector, for the pool of the same name.
func policyFor(name string) *v1alpha1.TrunkCompatibilityPolicy {
	policy := &v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
	policy.Spec.NodePoolSelector.MatchLabels = map[string]string{caseLabel: name}
	return policy
}

// createPolicy creates policyFor, and waits until it knows the version.
func createPolicy(t *testing.T, l *lab.Lab, name string) *v1alpha1.TrunkCompatibilityPolicy {
	t.Helper()
	policy := policyFor(name)
	lab.Must(t, l.Create(t.Context(), policy))
	lab.Must(t, l.WaitPolicy(t.Context(), name, func(s lab.Status) bool {
		return s.Controller != nil && s.Controller.Source == v1alpha1.SourceNodeEvent
	}))
	return policy
}

// waitForPool waits until a pool's policy reports a state, and Karpenter has seen the pool as it then is.
func waitForPool(t *testing.T, l *lab.Lab, name string, state v1alpha1.NodePoolState) {
	t.Helper()
	lab.Must(t, l.WaitPolicy(t.Context(), name, func(s lab.Status) bool { return len(s.NodePools) == 1 && s.NodePools[0].State == state }))
	lab.Must(t, l.WaitObserved(t.Context(), name))
}

// createSelectedPool creates a policy, and then its pool.
func createSelectedPool(t *testing.T, l *lab.Lab, pool fixture.NodePool, want v1alpha1.NodePoolState) {
	t.Helper()
	createPolicy(t, l, pool.Name)
	createPool(t, l, pool)
	waitForPool(t, l, pool.Name, want)
}

func lastRequirement(t *testing.T, l *lab.Lab, pool string) fixture.Requirement {
	t.Helper()
	all := fixture.Requirements(l.Pool(t, pool).Unstructured)
	return all[len(all)-1]
}

func workloadOn(pool, name string) fixture.Workload {
	return fixture.Workload{Name: name, CPU: "1", NodeSelector: map[string]string{fixture.NodePoolLabel: pool}}
}

func withSecurityGroup(workload fixture.Workload) fixture.Workload {
	workload.SecurityGroup = true
	return workload
}

// run deploys one pod, and returns the node on which it comes to run.
func run(t *testing.T, l *lab.Lab, workload fixture.Workload) corev1.Node {
	t.Helper()
	lab.Must(t, l.Create(t.Context(), workload.Deployment()))
	return waitRunning(t, l, workload.Name)
}

func waitRunning(t *testing.T, l *lab.Lab, workload string) corev1.Node {
	t.Helper()
	nodes, err := l.WaitRunning(t.Context(), workload, 1)
	lab.Must(t, err)
	return nodes[0]
}

// instancesOf lists all the instances that a pool has ever had, in order.
func instancesOf(l *lab.Lab, pool string) []awsapi.Instance {
	return slices.DeleteFunc(l.AWS.Instances(), func(instance awsapi.Instance) bool { return instance.Tags[fixture.NodePoolLabel] != pool })
}

// expectLaunched compares the types of instancesOf.
func expectLaunched(t *testing.T, l *lab.Lab, pool string, want ...string) {
	t.Helper()
	got := lo.Map(instancesOf(l, pool), func(instance awsapi.Instance, _ int) string { return instance.Type.Name })
	if !slices.Equal(got, want) {
		t.Errorf("NodePool %s launched %v, want %v", pool, got, want)
	}
}
