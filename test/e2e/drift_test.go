package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func onlyAlwaysDriftsRunningNodes(t *testing.T, l *lab.Lab) {
	const name = "drift"
	ctx := t.Context()
	nodes := []struct {
		instanceType string
		podENI       bool
		unsupported  bool
	}{
		{instanceType: "r8a.16xlarge", unsupported: true}, // the controller refuses it; its pod does not care
		{instanceType: "r7a.xlarge", podENI: true},
		{instanceType: "m6i.xlarge"},
		{instanceType: "t3.xlarge"}, // it never has a trunk
	}
	pool := poolOf(name)
	pool.Budget = "0" // Karpenter marks the nodes as drifted, and leaves them for the test to see
	createPool(t, l, pool)
	for _, node := range nodes {
		workload := workloadOn(name, name+"-"+node.instanceType)
		workload.SecurityGroup, workload.NodeSelector[corev1.LabelInstanceTypeStable] = node.podENI, node.instanceType
		lab.Must(t, l.Create(ctx, workload.Deployment()))
	}
	for _, node := range nodes {
		waitRunning(t, l, name+"-"+node.instanceType)
	}

	policy := createPolicy(t, l, name)
	waitForPool(t, l, name, v1alpha1.PoolHeld)
	if entry := lastRequirement(t, l, name); !slices.Contains(entry.Values, "r8a.16xlarge") || slices.Contains(entry.Values, "r8a.2xlarge") {
		t.Fatalf("the entry should hold r8a.16xlarge and close the rest of its family: %v", entry)
	}
	for _, node := range nodes {
		if reason := driftReason(t, l, name, node.instanceType); reason != "" {
			t.Errorf("a default policy drifted the %s: %s", node.instanceType, reason)
		}
	}

	lab.Must(t, l.Client.Patch(ctx, policy, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replaceNodes": "Always"}}`))))
	waitForPool(t, l, name, v1alpha1.PoolProtected)
	for _, node := range nodes {
		want := ""
		if node.unsupported {
			want = "RequirementsDrifted"
		}
		if got := driftReason(t, l, name, node.instanceType); got != want {
			t.Errorf("under Always, the drift reason of the %s is %q, want %q", node.instanceType, got, want)
		}
	}
}

// driftReason is driftOf for a pool's one NodeClaim of a type.
func driftReason(t *testing.T, l *lab.Lab, pool, instanceType string) string {
	t.Helper()
	claims := slices.DeleteFunc(claimsOf(t, l, pool), func(c nodeClaim) bool { return c.instanceType != instanceType })
	if len(claims) != 1 {
		t.Fatalf("there are %d NodeClaims of %s, want 1", len(claims), instanceType)
	}
	return driftOf(t, l, claims[0].name)
}

// driftOf gets Karpenter's verdict on a NodeClaim: "" for no drift. Its pool needs a budget of 0.
//
// A Drifted condition, or the lack of one, may date from before the pool's last change. So this
// plants a false one, which Karpenter must then either clear or replace with its own.
func driftOf(t *testing.T, l *lab.Lab, name string) string {
	t.Helper()
	const planted = "PlantedByTest"
	ctx := t.Context()
	lab.Eventually(t, func() error {
		claim, err := l.Get(ctx, fixture.NodeClaimKind, name)
		if err != nil {
			return err
		}
		fixture.SetCondition(claim, metav1.Condition{Type: "Drifted", Status: metav1.ConditionTrue, Reason: planted})
		return l.Client.Status().Update(ctx, claim)
	})
	var reason string
	lab.Eventually(t, func() error {
		claim, err := l.Get(ctx, fixture.NodeClaimKind, name)
		if reason = fixture.Condition(claim, "Drifted").Reason; err == nil && reason == planted {
			return fmt.Errorf("NodeClaim %s has not been judged", claim.GetName())
		}
		return err
	})
	return reason
}
