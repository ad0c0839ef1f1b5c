package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// TestShortages ends with a restart of Karpenter, which then tries the exhausted types and subnet again.
func TestShortages(t *testing.T) {
	t.Parallel()
	l, _ := newZonalLab(t, "m5.xlarge")
	// A first node makes the controller announce its version.
	addGroupNode(t, l, "first", "m5.large", zoneA)
	aroundEvent(t, l, l.RestartKarpenter, stagedCases{
		"a zone that offers only closed types reopens them":   unstaged(zoneOffersOnlyClosedTypes),
		"a lack of capacity reopens nothing for pod-eni pods": lackOfCapacityReopensNothing,
		"a full subnet reopens nothing in an idle pool":       fullSubnetLeavesTheIdlePool,
	})
}

// waitForRepeatedShortage waits until Karpenter has said twice that a pool has nothing to launch, and the operator
// has had the time to act on that.
func waitForRepeatedShortage(t *testing.T, l *lab.Lab, pool string) {
	t.Helper()
	lab.Eventually(t, func() error {
		if event := waitForEvent(t, l, pool, "NoCompatibleInstanceTypes"); event.Count < 2 {
			return fmt.Errorf("the event about %s has not been repeated", pool)
		}
		return nil
	})
	letTheOperatorAct()
}

// noteEntry returns a check that a pool's spec has not been written since, and that it is still Protected.
func noteEntry(t *testing.T, l *lab.Lab, pool string) (expectSame func()) {
	t.Helper()
	before := l.Pool(t, pool).GetGeneration()
	return func() {
		t.Helper()
		if l.Pool(t, pool).GetGeneration() != before {
			t.Fatalf("NodePool %s has changed, and ends with %v", pool, lastRequirement(t, l, pool))
		}
		waitForPool(t, l, pool, v1alpha1.PoolProtected)
	}
}

func lackOfCapacityReopensNothing(t *testing.T, l *lab.Lab, awaitRestart func()) {
	const name = "no-capacity"
	createSelectedPool(t, l, poolOf(name, families("r7a", "r8a"), sizes("xlarge")), v1alpha1.PoolProtected)
	expectSame := noteEntry(t, l, name)
	capacityReturns := l.AWS.Exhaust(r7a)
	lab.Must(t, l.Create(t.Context(), needsATrunk(name).Deployment()))
	waitForRepeatedShortage(t, l, name)
	expectLaunched(t, l, name)
	expectSame()
	quote := waitForEvent(t, l, name, "NoCompatibleInstanceTypes").Message
	lab.Must(t, l.WaitPolicy(t.Context(), name, func(s lab.Status) bool { return strings.Contains(s.NodePools[0].Message, quote) }))
	capacityReturns()
	awaitRestart()

	waitRunning(t, l, name)
	expectLaunched(t, l, name, r7a)
	expectSame()
}

func fullSubnetLeavesTheIdlePool(t *testing.T, l *lab.Lab, awaitRestart func()) {
	const busy, idle = "busy", "idle"
	for _, name := range []string{busy, idle} {
		createSelectedPool(t, l, poolOf(name, families("c5", "r8a"), sizes("2xlarge"), fixture.In(corev1.LabelTopologyZone, zoneB)), v1alpha1.PoolProtected)
	}
	expectSame := noteEntry(t, l, idle)
	addressesReturn := l.AWS.Exhaust(awsapi.SubnetIn(zoneB))
	lab.Must(t, l.Create(t.Context(), workloadOn(busy, busy).Deployment()))
	waitForRepeatedShortage(t, l, idle)
	expectSame()
	addressesReturn()
	awaitRestart()

	waitRunning(t, l, busy)
	expectSame()
}

func zoneOffersOnlyClosedTypes(t *testing.T, l *lab.Lab) {
	policy := policyFor("zonal")
	policy.Spec.ReplaceNodes = v1alpha1.ReplaceAlways
	lab.Must(t, l.Create(t.Context(), policy))
	createPool(t, l, poolOf("zonal", families("m5", "r8a"), fixture.In(corev1.LabelTopologyZone, zoneA),
		fixture.NotIn(corev1.LabelInstanceTypeStable, "m5.large", "m5.2xlarge", "m5.4xlarge")))
	waitForPool(t, l, "zonal", v1alpha1.PoolProtected)

	started := time.Now()
	run(t, l, fillsANode("zonal", "web"))
	t.Logf("the pod ran after %s", time.Since(started))
	// The controller rejects the node, and Always must not replace it for that.
	lab.Must(t, l.WaitPolicy(t.Context(), "zonal", func(s lab.Status) bool {
		pool := s.NodePools[0]
		return len(s.RejectedInstanceTypes) > 0 && pool.State == v1alpha1.PoolBlocked && slices.Equal(pool.HeldInstanceTypes, []string{"r8a.xlarge"}) &&
			strings.Contains(pool.Message, fixture.NothingToLaunch(policy, started).Message)
	}))

	// A change to the pool ends the pause, and the node is still held.
	lab.Must(t, l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, "zonal"), client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op": "add", "path": "/spec/template/spec/requirements/0/values/-", "value": "c6i"}]`))))
	waitForPool(t, l, "zonal", v1alpha1.PoolProtected)
	waitForHold(t, l, "zonal")
	if entry := lastRequirement(t, l, "zonal"); entry.Operator != "In" || !slices.Contains(entry.Values, "r8a.xlarge") || slices.Contains(entry.Values, "r8a.large") {
		t.Errorf("the entry is %v", entry)
	}
	expectLaunched(t, l, "zonal", "r8a.xlarge")
}
