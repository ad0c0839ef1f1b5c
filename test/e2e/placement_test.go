package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var zoneA, zoneB, zoneC = awsapi.Zones[0], awsapi.Zones[1], awsapi.Zones[2]

// TestTheAffinityKeepsAPodsMeaning holds r8a in each case's pool, so that its pod-eni pods get the affinity.
// Taints keep the cases apart, because the pods must have no selectors of their own.
func TestTheAffinityKeepsAPodsMeaning(t *testing.T) {
	t.Parallel()
	l, _ := newZonalLab(t)
	aroundEvent(t, l, func() { l.UpgradeEKS(lab.WithR8a) }, stagedCases{
		"a spread counts the node group":               unstaged(spreadCountsTheNodeGroup),
		"a spread counts a zone that has only r8a":     unstaged(spreadCountsAZoneOfR8a),
		"consolidation leaves a spread running":        unstaged(consolidationLeavesASpreadRunning),
		"consolidation moves a pod with a preference":  unstaged(consolidationMovesAPodWithAPreference),
		"later writes of a pod succeed":                unstaged(laterWritesSucceed),
		"a copy gets the current affinity":             copyGetsTheCurrentAffinity,
		"an outdated affinity is reported and curable": outdatedAffinityIsReported,
	})
}

func dedicatedPool(name string) fixture.NodePool {
	pool := poolOf(name, families("r7a", "r8a", "r8id"), sizes("xlarge"))
	pool.Taints = fixture.Dedicated(name)
	return pool
}

func consolidating(pool fixture.NodePool) fixture.NodePool {
	pool.ConsolidateAfter, pool.Budget = "0s", "100%"
	return pool
}

// pin runs an ordinary pod that keeps a node of one type in a zone of a dedicated pool, and leaves room for another.
func pin(t *testing.T, l *lab.Lab, pool, instanceType, zone string) {
	t.Helper()
	workload := workloadOn(pool, pool+"-"+instanceType)
	workload.CPU, workload.Tolerates = "2", pool
	workload.NodeSelector[corev1.LabelInstanceTypeStable], workload.NodeSelector[corev1.LabelTopologyZone] = instanceType, zone
	waitInitialized(t, l, pool, run(t, l, workload).Name)
}

// createHeldPool creates a dedicated pool with an r8a in one zone, and its policy.
func createHeldPool(t *testing.T, l *lab.Lab, pool fixture.NodePool, zone string) {
	t.Helper()
	createPool(t, l, pool)
	pin(t, l, pool.Name, r8a, zone)
	createPolicy(t, l, pool.Name)
	waitForHold(t, l, pool.Name)
}

func addGroupNode(t *testing.T, l *lab.Lab, name, instanceType, zone string) corev1.Node {
	t.Helper()
	node, err := l.AddNode(t.Context(), lab.NodeGroup{Name: name, InstanceType: instanceType, Dedicated: true}, zone)
	lab.Must(t, err)
	return node
}

// unselective describes pod-eni pods that may run on the pool and the group of their name. An xlarge has room for two.
func unselective(name string) fixture.Workload {
	return fixture.Workload{Name: name, CPU: "1500m", SecurityGroup: true, Tolerates: name}
}

// spreadOverZones returns a Deployment with a hard spread over the nodes that its pods tolerate.
func spreadOverZones(workload fixture.Workload, replicas int32) *appsv1.Deployment {
	deployment := workload.Deployment()
	deployment.Spec.Replicas = &replicas
	deployment.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: deployment.Spec.Selector, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
	}}
	return deployment
}

// waitGuarded waits for a workload's pods, which must all have our affinity, and returns their nodes.
func waitGuarded(t *testing.T, l *lab.Lab, workload string, count int) []corev1.Node {
	t.Helper()
	nodes, err := l.WaitRunning(t.Context(), workload, count)
	lab.Must(t, err)
	pods, err := l.Pods(t.Context(), workload)
	lab.Must(t, err)
	for _, pod := range pods {
		if len(ourExpressions(pod)) == 0 {
			t.Errorf("pod %s lacks our affinity", pod.Name)
		}
	}
	return nodes
}

func requiredTerms(pod corev1.Pod) []corev1.NodeSelectorTerm {
	nodeAffinity := lo.FromPtr(lo.FromPtr(pod.Spec.Affinity).NodeAffinity)
	return lo.FromPtr(nodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms
}

func ourExpressions(pod corev1.Pod) (ours []corev1.NodeSelectorRequirement) {
	for _, term := range requiredTerms(pod) {
		for _, expression := range term.MatchExpressions {
			if slices.Contains(expression.Values, requirements.Marker) {
				ours = append(ours, expression)
			}
		}
	}
	return ours
}

func expectTwoInEachZone(t *testing.T, l *lab.Lab, workload string) {
	t.Helper()
	got := lo.CountValuesBy(waitGuarded(t, l, workload, 6), func(node corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] })
	if !maps.Equal(got, map[string]int{zoneA: 2, zoneB: 2, zoneC: 2}) {
		t.Errorf("the pods are spread %v", got)
	}
}

func spreadCountsTheNodeGroup(t *testing.T, l *lab.Lab) {
	const name = "group-spread"
	group := addGroupNode(t, l, name, "m5.xlarge", zoneA)
	createHeldPool(t, l, dedicatedPool(name), zoneA)
	lab.Must(t, l.Create(t.Context(), spreadOverZones(unselective(name), 2)))
	for _, node := range waitGuarded(t, l, name, 2) {
		if node.Name != group.Name {
			t.Fatalf("a pod runs on %s, not on the group's node", node.Name)
		}
	}
	kubectl(t, l, "scale", "deployment", name, "--replicas=6")
	expectTwoInEachZone(t, l, name)
	expectLaunched(t, l, name, r8a, r7a, r7a)
}

func spreadCountsAZoneOfR8a(t *testing.T, l *lab.Lab) {
	const name = "r8a-zone"
	addGroupNode(t, l, name, "m5.4xlarge", zoneA)
	addGroupNode(t, l, name, "m5.4xlarge", zoneB)
	createHeldPool(t, l, dedicatedPool(name), zoneC)
	lab.Must(t, l.Create(t.Context(), spreadOverZones(unselective(name), 6)))
	expectTwoInEachZone(t, l, name)
}

func consolidationLeavesASpreadRunning(t *testing.T, l *lab.Lab) {
	const name = "two-zones"
	addGroupNode(t, l, name, "m5.4xlarge", zoneA)
	createHeldPool(t, l, consolidating(dedicatedPool(name)), zoneA)
	// If Karpenter overlooked the replica on the group's node, it would see room here for the other.
	pin(t, l, name, r7a, zoneA)
	deployment := spreadOverZones(unselective(name), 1)
	deployment.Spec.Template.Spec.TopologySpreadConstraints[0].MinDomains = new(int32(2))
	lab.Must(t, l.Create(t.Context(), deployment))
	if node := waitRunning(t, l, name); node.Labels[lab.NodeGroupLabel] != name {
		t.Fatalf("the first pod runs on %s, not on the group's node", node.Name)
	}
	kubectl(t, l, "scale", "deployment", name, "--replicas=2")
	own, _ := lo.Find(waitGuarded(t, l, name, 2), func(node corev1.Node) bool { return node.Labels[fixture.NodePoolLabel] == name })
	expectSame := notePods(t, l, name)
	lab.Eventually(t, func() error {
		if expectSame(); t.Failed() {
			t.FailNow()
		}
		var verdicts corev1.EventList
		err := l.Client.List(t.Context(), &verdicts, client.MatchingFields{"involvedObject.name": own.Name, "reason": "Unconsolidatable"})
		if err == nil && len(verdicts.Items) == 0 {
			return fmt.Errorf("consolidation has not judged node %s", own.Name)
		}
		return err
	})
}

func consolidationMovesAPodWithAPreference(t *testing.T, l *lab.Lab) {
	const name = "prefers"
	createHeldPool(t, l, consolidating(dedicatedPool(name)), zoneA)
	deployment := unselective(name).Deployment()
	deployment.Spec.Template.Spec.Affinity = prefersSpot()
	lab.Must(t, l.Create(t.Context(), deployment))
	waitGuarded(t, l, name, 1)
	group := addGroupNode(t, l, name, "m5.xlarge", zoneA)
	// Karpenter may judge before the new node has its trunk, and then waits five minutes unless a pool's spec changes.
	var edited time.Time
	weight := 0
	lab.Eventually(t, func() error {
		if time.Since(edited) > 15*time.Second {
			edited, weight = time.Now(), weight+1
			kubectl(t, l, "patch", "nodepool", name, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"weight": %d}}`, weight))
		}
		if node := waitRunning(t, l, name); node.Name != group.Name {
			return fmt.Errorf("the pod is still on %s", node.Name)
		}
		return nil
	})
	expectLaunched(t, l, name, r8a, r7a)
}

func requiring(terms ...corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}

func inZone(zone string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}},
	}}
}

func laterWritesSucceed(t *testing.T, l *lab.Lab) {
	const name = "writes"
	addGroupNode(t, l, name, "m5.4xlarge", zoneA)
	createHeldPool(t, l, dedicatedPool(name), zoneA)
	podNamed := func(suffix string) *corev1.Pod {
		workload := unselective(name)
		workload.Name += "-" + suffix
		return workload.Pod()
	}
	lab.Must(t, l.Create(t.Context(), podNamed("plain")))
	waitGuarded(t, l, name+"-plain", 1)

	t.Run("a bare pod with an affinity is applied twice", func(t *testing.T) {
		pod := podNamed("bare")
		pod.TypeMeta, pod.Spec.Affinity = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, requiring(inZone(zoneA))
		manifest, err := json.Marshal(pod)
		lab.Must(t, err)
		for range 2 {
			_, err := l.Apply(t.Context(), string(manifest))
			lab.Must(t, err)
		}
		waitRunning(t, l, pod.Name)
	})
	t.Run("a gated pod is given an affinity", func(t *testing.T) {
		pod := podNamed("gated")
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
		lab.Must(t, l.Client.Create(t.Context(), pod))
		before := pod.DeepCopy()
		pod.Spec.Affinity, pod.Spec.SchedulingGates = requiring(inZone(zoneA), inZone(zoneB)), nil
		lab.Must(t, l.Client.Patch(t.Context(), pod, client.MergeFrom(before)))
		waitRunning(t, l, pod.Name)
	})
	t.Run("a pod with thousands of terms is created", func(t *testing.T) {
		// Our expression in each term would add over 256 KiB.
		const terms = 3000
		pod := podNamed("huge")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "huge", UID: "1", Controller: new(true)}}
		pod.Spec.Affinity = requiring(slices.Repeat([]corev1.NodeSelectorTerm{inZone(zoneA)}, terms)...)
		lab.Must(t, l.Client.Create(t.Context(), pod, client.DryRunAll))
		if ours := ourExpressions(*pod); len(ours) > 0 || len(requiredTerms(*pod)) != terms {
			t.Errorf("it has %d terms, and %d expressions of ours", len(requiredTerms(*pod)), len(ours))
		}
	})
}

func waitForUpgrade(t *testing.T, l *lab.Lab, policy string) {
	t.Helper()
	lab.Must(t, l.WaitPolicy(t.Context(), policy, func(s lab.Status) bool { return s.Controller.Version == lab.WithR8a }))
}

func copyGetsTheCurrentAffinity(t *testing.T, l *lab.Lab, awaitUpgrade func()) {
	const name = "copied"
	createPool(t, l, dedicatedPool(name))
	pin(t, l, name, lab.NewerType, zoneA)
	pin(t, l, name, r8a, zoneA)
	createPolicy(t, l, name)
	waitForHold(t, l, name)
	expectClosed := func(pod corev1.Pod, want ...string) {
		t.Helper()
		ours := ourExpressions(pod)
		if len(requiredTerms(pod)) != 1 || len(ours) != 1 || !lo.ElementsMatch(ours[0].Values, append(want, requirements.Marker)) {
			t.Errorf("pod %s should close just %v, but has %v", pod.Name, want, requiredTerms(pod))
		}
	}
	run(t, l, unselective(name))
	original := podOf(t, l, name)
	expectClosed(original, "r8a", "r8id")
	awaitUpgrade()

	waitForUpgrade(t, l, name)
	kubectl(t, l, "debug", original.Name, "--copy-to=copy", "--image=debugger", "--profile=general")
	var copied corev1.Pod
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKey{Namespace: original.Namespace, Name: "copy"}, &copied))
	expectClosed(copied, "r8id")
}

func outdatedAffinityIsReported(t *testing.T, l *lab.Lab, awaitUpgrade func()) {
	const name = "outdated"
	createHeldPool(t, l, dedicatedPool(name), zoneA)
	lab.Must(t, l.Create(t.Context(), unselective(name).Deployment()))
	waitGuarded(t, l, name, 1)
	awaitUpgrade()

	waitForUpgrade(t, l, name)
	waitForReady(t, l, name)
	kubectl(t, l, "patch", "nodepool", name, "--type=json", "-p", `[{"op": "replace", "path": "/spec/template/spec/requirements/0/values", "value": ["r8a"]}]`)
	lab.Must(t, l.WaitPolicy(t.Context(), name, func(s lab.Status) bool {
		ready := lab.Ready(s)
		return ready.Reason == v1alpha1.ReasonOutdatedAffinity && strings.Contains(ready.Message, "default/"+name) && strings.Contains(ready.Message, "restart")
	}))
	kubectl(t, l, "rollout", "restart", "deployment/"+name)
	lab.Eventually(t, func() error {
		if got := typeOf(waitRunning(t, l, name)); got != r8a {
			return fmt.Errorf("the pod runs on %s", got)
		}
		return nil
	})
	waitForReady(t, l, name)
}
