package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// deleteAtRefusal has an "after" that outlasts any test, so only afterRefusal can explain a deletion.
const deleteAtRefusal = `{"stuckNodeClaims": {"action": "Delete", "after": "24h", "afterRefusal": "0s"}}`

func afterRefusalFreesAStrandedPod(t *testing.T, l *lab.Lab) {
	const name = "refused"
	pool := poolOf(name, families("r7a", "r8a"), sizes("24xlarge"))
	pool.Budget = "0" // the healthy node stays, so the last launch is for the stranded pod
	createPool(t, l, pool)
	healthy, stranded := workloadOn(name, name+"-healthy"), withSecurityGroup(workloadOn(name, name))
	healthy.CPU, stranded.CPU = "60", "60"
	run(t, l, healthy)
	createPolicy(t, l, name)
	editPolicy(t, l, name, deleteAtRefusal)
	editPolicy(t, l, name, `{"protect": "NodePools", "replaceNodes": "WhenStuck"}`)
	waitForPool(t, l, name, v1alpha1.PoolHeld)

	run(t, l, stranded)
	expectLaunched(t, l, name, "r8a.24xlarge", "r8a.24xlarge", "r7a.24xlarge")
	if t.Failed() {
		return
	}
	refusal := waitForEvent(t, l, instancesOf(l, name)[1].DNSName(), "Unsupported")
	newest := slices.MaxFunc(claimsOf(t, l, name), func(a, b nodeClaim) int { return a.created.Compare(b.created) })
	t.Logf("the new NodeClaim came %s after the refusal", newest.created.Sub(refusal.FirstTimestamp.Time))
	if warning := waitForEvent(t, l, name, nodepool.EventHoldEnded); warning.Type != corev1.EventTypeWarning || !strings.Contains(warning.Message, "replace 1 healthy node") {
		t.Errorf("the end of the hold was told as %s: %s", warning.Type, warning.Message)
	}
}

// forgedRefusalDeletesNothing denies every trunk for a while, so it cannot run beside other cases.
func forgedRefusalDeletesNothing(t *testing.T, l *lab.Lab) {
	const name, supported = "forged", "m5.xlarge"
	pool := poolOf(name, families("m5"), sizes("xlarge", "2xlarge"))
	pool.Budget = "0"
	createSelectedPool(t, l, pool, v1alpha1.PoolProtected)
	editPolicy(t, l, name, deleteAtRefusal)
	l.AWS.Fail("ec2:CreateNetworkInterface", awsapi.Denied)
	lab.Must(t, l.Create(t.Context(), withSecurityGroup(workloadOn(name, name)).Deployment()))
	waiting := waitForTrunkless(t, l, name)
	waitForEvent(t, l, waiting.node, "NodeTrunkFailedInit")

	lab.Must(t, l.Create(t.Context(), fixture.Rejection(waiting.node, supported, time.Now())))
	// The forgery closes the type, so all that spares the NodeClaim is that it does not count as stuck yet.
	l.WaitPool(t, name, func(lab.Pool) bool { return !slices.Contains(lastRequirement(t, l, name).Values, supported) })
	lab.Must(t, l.WaitPolicy(t.Context(), name, func(s lab.Status) bool {
		return s.OffendingNodeCount == 1 && s.OffendingNodes[0].Reason == v1alpha1.OffenceUnsupported
	}))

	allowTrunk(t, l, waiting.node)
	if got := waitRunning(t, l, name); got.Name != waiting.node {
		t.Errorf("the pod runs on %s, not on the node that waited", got.Name)
	}
	expectLaunched(t, l, name, supported)
	// The trunk disproves the forgery.
	l.WaitPool(t, name, func(lab.Pool) bool { return slices.Contains(lastRequirement(t, l, name).Values, supported) })
	lab.Must(t, l.WaitObserved(t.Context(), name))
	if reason := driftOf(t, l, waiting.name); reason != "" {
		t.Errorf("Karpenter would replace the node: %s", reason)
	}
}
