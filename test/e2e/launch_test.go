package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// EC2's stand-in launches r8a whenever Karpenter offers it, so an r7a shows that r8a was closed.
// A refusal closes a type for every policy, so the cases that do launch r8a use sizes that the others do not.

func consolidationLaunchesNoClosedType(t *testing.T, l *lab.Lab) {
	const name = "consolidated"
	createSelectedPool(t, l, poolOf(name, families("r7a", "r8a"), sizes("xlarge", "4xlarge")), v1alpha1.PoolProtected)
	consolidate(t, l, name, withSecurityGroup(workloadOn(name, name)))
	expectLaunched(t, l, name, "r7a.4xlarge", "r7a.xlarge")
}

func consolidationLaunchesR8aWithoutAPolicy(t *testing.T, l *lab.Lab) {
	const name = "unselected"
	createPool(t, l, poolOf(name, families("r7a", "r8a"), sizes("large", "12xlarge")))
	node := consolidate(t, l, name, workloadOn(name, name))
	if got := node.Labels[corev1.LabelInstanceTypeStable]; got != "r8a.large" {
		t.Errorf("the pod moved to %s", got)
	}
}

// consolidate leaves a small pod alone on a large node, and returns the node to which Karpenter moves it.
func consolidate(t *testing.T, l *lab.Lab, pool string, small fixture.Workload) (moved corev1.Node) {
	t.Helper()
	large := workloadOn(pool, pool+"-large")
	large.CPU, large.SecurityGroup = "10", small.SecurityGroup
	lab.Must(t, l.Create(t.Context(), large.Pod()))
	first := waitRunning(t, l, large.Name)
	if node := run(t, l, small); node.Name != first.Name {
		t.Fatalf("the small pod started on %s, not beside the large one", node.Name)
	}
	lab.Must(t, l.Client.Delete(t.Context(), large.Pod(), client.GracePeriodSeconds(0)))
	_, err := l.Kubectl(t.Context(), "patch", "nodepool", pool, "--type=merge", "-p", `{"spec": {"disruption": {"consolidateAfter": "0s"}}}`)
	lab.Must(t, err)
	lab.Eventually(t, func() error {
		if moved = waitRunning(t, l, small.Name); moved.Name == first.Name {
			return fmt.Errorf("the small pod is still on %s", first.Name)
		}
		return nil
	})
	return moved
}

func staticPoolLaunchesOpenTypes(t *testing.T, l *lab.Lab) {
	const name = "static"
	pool := poolOf(name, families("r7a", "r8a"), sizes("xlarge"))
	pool.Replicas = 1
	createSelectedPool(t, l, pool, v1alpha1.PoolProtected)
	run(t, l, withSecurityGroup(workloadOn(name, name)))

	_, err := l.Kubectl(t.Context(), "scale", "nodepool", name, "--replicas=2")
	lab.Must(t, err)
	lab.Eventually(t, func() error {
		var nodes corev1.NodeList
		if err := l.Client.List(t.Context(), &nodes, client.MatchingLabels{fixture.NodePoolLabel: name}); err != nil || len(nodes.Items) == 2 {
			return err
		}
		return fmt.Errorf("the pool has %d nodes", len(nodes.Items))
	})
	expectLaunched(t, l, name, "r7a.xlarge", "r7a.xlarge")
}

func minValuesIsMetWithinTheEntry(t *testing.T, l *lab.Lab) {
	const name = "min-values"
	twoFamilies := families("r7a", "r8a", "r7i")
	twoFamilies.MinValues = 2
	// This one has our entry's key, so Karpenter merges the two.
	fourTypes := fixture.Requirement{Key: corev1.LabelInstanceTypeStable, Operator: "Exists", MinValues: 4}
	createSelectedPool(t, l, poolOf(name, twoFamilies, fourTypes, sizes("xlarge", "2xlarge")), v1alpha1.PoolProtected)
	run(t, l, withSecurityGroup(workloadOn(name, name)))
	expectLaunched(t, l, name, "r7a.xlarge")
}

func poolThatWouldMissMinValuesStillWorks(t *testing.T, l *lab.Lab) {
	const name = "too-few-values"
	twoFamilies := families("r7a", "r8a")
	twoFamilies.MinValues = 2
	createSelectedPool(t, l, poolOf(name, twoFamilies, sizes("8xlarge")), v1alpha1.PoolBlocked)
	if last := lastRequirement(t, l, name); slices.Contains(last.Values, requirements.Marker) {
		t.Errorf("the pool has an entry: %v", last)
	}
	run(t, l, workloadOn(name, name))
	expectLaunched(t, l, name, "r8a.8xlarge")
}
