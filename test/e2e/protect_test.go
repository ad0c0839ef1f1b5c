package e2e_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
	"github.com/trunkcompat/trunkcompat/test/story"
)

// TestProtectingPods takes one pool through every value of spec.protect. The affinity and the operator belong to
// the whole cluster, so the steps run in turn, and each builds on the last.
func TestProtectingPods(t *testing.T) {
	t.Parallel()
	l := lab.New(t, story.Parts)
	l.InstallPodWebhook()
	m := &modes{t: t, l: l, operator: l.StartWithWebhook("--leader-elect")}

	t.Log("From NodePools to Pods")
	m.underNodePools()
	m.toPods()
	sideBySide(t, l, cases{
		"scaling and consolidation strand no pod":          scalingStrandsNoPod,
		"a preference that cannot be met strands no pod":   unmeetablePreferencesStrandNoPod,
		"a webhook before the controller's misses the pod": earlierWebhookMissesThePod,
	})
	// Any policy that protects pods would go on giving all of them the affinity.
	kubectl(t, l, "delete", "trunkcompat", "--field-selector=metadata.name!="+modesPool)
	t.Log("With the operator down")
	m.operatorDown()
	t.Log("Back to NodePools")
	m.backToNodePools()
	t.Log("Under Both")
	m.toBoth()
	t.Run("a forged refusal deletes nothing", func(t *testing.T) { forgedRefusalDeletesNothing(t, l) })
}

// modesPool is also the name of its policy.
const modesPool = "modes"

type modes struct {
	t        *testing.T
	l        *lab.Lab
	operator lab.Replica
	// launched are the types that the pool should have launched so far.
	launched []string
}

// fillsANode describes a pod of the pool that needs an xlarge of its own.
func fillsANode(pool, name string) fixture.Workload {
	workload := workloadOn(pool, name)
	workload.CPU = "3"
	return workload
}

func (m *modes) underNodePools() {
	t, l := m.t, m.l
	// No node has made the controller announce its version yet.
	policy := policyFor(modesPool)
	policy.Spec.ControllerVersion, policy.Spec.Protect = lab.BeforeR8a, v1alpha1.ProtectNodePools
	lab.Must(t, l.Create(t.Context(), policy))
	// These are the settings that are quickest to replace a node.
	editPolicy(t, l, modesPool, deleteAtRefusal)
	editPolicy(t, l, modesPool, `{"replaceNodes": "Always"}`)
	pool := poolOf(modesPool, families("r7a", "r8a"), sizes("xlarge", "2xlarge"))
	pool.Budget = "0" // for driftOf
	createPool(t, l, pool)
	waitForPool(t, l, modesPool, v1alpha1.PoolProtected)
	m.expectLaunch(withSecurityGroup(fillsANode(modesPool, "older")), "r7a.xlarge")
}

func (m *modes) toPods() {
	t, l := m.t, m.l
	editPolicy(t, l, modesPool, `{"protect": "Pods"}`)
	waitForPods(t, l, modesPool, v1alpha1.ReasonUnprotectedPods, "Deployment default/older")
	// The older pod lacks the affinity, so the entry still closes r8a to everyone.
	m.expectLaunch(fillsANode(modesPool, "before-restart"), "r7a.xlarge")

	kubectl(t, l, "rollout", "restart", "deployment/older")
	waitForPods(t, l, modesPool, v1alpha1.ReasonProtected)
	waitForNoEntry(t, l, modesPool)
	m.expectLaunch(fillsANode(modesPool, "ordinary"), "r8a.xlarge")
	m.expectLaunch(withSecurityGroup(fillsANode(modesPool, "under-pods")), "r7a.xlarge")
	waitForReady(t, l, modesPool)
	expectNoDrift(t, l, modesPool)
}

// operatorDown lets two pods slip through: one finds room on a supported node, and one is stranded on r8a.
func (m *modes) operatorDown() {
	t, l := m.t, m.l
	lab.Must(t, m.operator.Stop())
	lucky, stranded := withSecurityGroup(workloadOn(modesPool, "lucky")), withSecurityGroup(fillsANode(modesPool, "stranded"))
	lucky.CPU = "100m"
	run(t, l, lucky)
	lab.Must(t, l.Create(t.Context(), stranded.Deployment()))
	stuck := waitForTrunkless(t, l, modesPool)
	m.launched = append(m.launched, "r8a.xlarge")

	m.operator = l.StartReplica("--leader-elect")
	l.Serve(m.operator)
	waitForPods(t, l, modesPool, v1alpha1.ReasonUnprotectedPods, "Deployment default/lucky", "Deployment default/stranded")
	lab.Must(t, l.WaitPolicy(t.Context(), modesPool, func(s lab.Status) bool {
		return slices.Contains(s.OffendingNodes, v1alpha1.OffendingNode{
			Name: stuck.node, InstanceType: "r8a.xlarge", NodePool: modesPool, Reason: v1alpha1.OffenceStuck,
		})
	}))
	waitForNoEntry(t, l, modesPool)
	expectNoDrift(t, l, modesPool)

	// This is what the status advises. The deletion fails if the operator has made it already.
	kubectl(t, l, "rollout", "restart", "deployment/lucky", "deployment/stranded")
	waitRunning(t, l, stranded.Name)
	kubectl(t, l, "delete", "nodeclaim", stuck.name)
	m.launched = append(m.launched, "r7a.xlarge")
	expectLaunched(t, l, modesPool, m.launched...)
	waitForReady(t, l, modesPool)
}

func (m *modes) backToNodePools() {
	t, l := m.t, m.l
	editPolicy(t, l, modesPool, `{"protect": "NodePools"}`)
	waitForPool(t, l, modesPool, v1alpha1.PoolHeld)
	m.expectHeld()
	expectNoDrift(t, l, modesPool)
}

func (m *modes) toBoth() {
	t, l := m.t, m.l
	editPolicy(t, l, modesPool, `{"protect": "Both"}`)
	waitForReady(t, l, modesPool)
	m.expectHeld()
	m.expectLaunch(withSecurityGroup(fillsANode(modesPool, "under-both")), "r7a.xlarge")
	// The held type is still the first choice for a pod without the affinity.
	m.expectLaunch(fillsANode(modesPool, "on-held-type"), "r8a.xlarge")
	expectNoDrift(t, l, modesPool)
	waitForReady(t, l, modesPool)
}

// expectLaunch runs a pod, for which the pool must launch one node of a type and nothing else.
func (m *modes) expectLaunch(workload fixture.Workload, instanceType string) {
	m.t.Helper()
	run(m.t, m.l, workload)
	m.launched = append(m.launched, instanceType)
	if expectLaunched(m.t, m.l, modesPool, m.launched...); m.t.Failed() {
		m.t.FailNow()
	}
}

func (m *modes) expectHeld() {
	m.t.Helper()
	if entry := lastRequirement(m.t, m.l, modesPool); entry.Key != corev1.LabelInstanceTypeStable ||
		!slices.Contains(entry.Values, "r8a.xlarge") || slices.Contains(entry.Values, "r8a.2xlarge") {
		m.t.Fatalf("the entry should hold r8a.xlarge and close the rest of its family: %v", entry)
	}
}
