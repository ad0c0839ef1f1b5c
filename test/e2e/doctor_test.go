package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// TestDoctorExplainsTheRealControllersFailures has nothing of ours installed. EC2's faults hold for the whole
// cluster, so the cases run in turn.
func TestDoctorExplainsTheRealControllersFailures(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Karpenter: true, VPCController: lab.BeforeR8a, NoPolicyCRDs: true})
	nodes := map[string]string{}
	for _, name := range []string{"forgotten", "served"} {
		createPool(t, l, poolOf(name, families("m5"), sizes("4xlarge")))
		nodes[name] = run(t, l, withSecurityGroup(workloadOn(name, name))).Name
	}
	// The controller forgets the trunk a minute later, which the other cases fill.
	kubectl(t, l, "delete", "cninode", nodes["forgotten"], "--wait=false")

	t.Run("its patch of a pod is refused", func(t *testing.T) {
		const frozen = `request.operation == "CREATE" || object.metadata.?labels.?app.orValue("") != "refused"`
		l.AddAdmissionRule("frozen-pods", corev1.SchemeGroupVersion.WithResource("pods"), frozen, func() error {
			_, err := l.Kubectl(t.Context(), "label", "pod", podOf(t, l, "served").Name, "app=refused", "--overwrite", "--dry-run=server")
			return err
		})
		pod := waitsOnItsNode(t, l, withSecurityGroup(workloadOn("served", "refused")), "BranchENIAnnotationFailed")
		expectFinding(t, l, pod, "branch-eni-missing", "failed to annotate pod with branch ENI details", "whatever else mutates pods")
	})
	t.Run("EC2 refuses a branch ENI", func(t *testing.T) {
		l.AWS.Fail("ec2:CreateNetworkInterface", awsapi.SubnetFull)
		pod := waitsOnItsNode(t, l, withSecurityGroup(workloadOn("served", "no-branch")), "BranchAllocationFailed")
		expectFinding(t, l, pod, "branch-eni-missing", "InsufficientFreeAddressesInSubnet", "Free some addresses")
	})
	t.Run("EC2 refuses a trunk", func(t *testing.T) {
		const name = "no-trunk"
		createPool(t, l, poolOf(name, families("m5"), sizes("xlarge")))
		lab.Must(t, l.Create(t.Context(), withSecurityGroup(workloadOn(name, name)).Deployment()))
		node := waitForTrunkless(t, l, name).node
		waitForEvent(t, l, node, "TrunkENICreationFailed")
		expectFinding(t, l, podOf(t, l, name), "trunk-missing", "Error Code: InsufficientFreeAddressesInSubnet", "SecurityGroupsForPods")
		allowTrunk(t, l, node)
		waitRunning(t, l, name)
		expectFinding(t, l, podOf(t, l, name), "")
	})
	l.AWS.Fail("ec2:CreateNetworkInterface", awsapi.NoFault)
	t.Run("the suggested commands free a pod from an unsupported type", func(t *testing.T) {
		const name = "unsupported"
		createPool(t, l, poolOf(name, families("r7a", "r8a"), sizes("xlarge")))
		lab.Must(t, l.Create(t.Context(), withSecurityGroup(workloadOn(name, name)).Deployment()))
		waitForEvent(t, l, waitForTrunkless(t, l, name).node, "Unsupported")
		commands := expectFinding(t, l, podOf(t, l, name), "instance-type-unsupported", "r8a.xlarge")
		for _, command := range commands {
			// Karpenter writes the pool's status, and so can come between the first command's read and its write.
			lab.Eventually(t, func() error { _, err := l.Shell(t, command); return err })
			lab.Must(t, l.WaitObserved(t.Context(), name))
		}
		waitRunning(t, l, name)
		expectLaunched(t, l, name, "r8a.xlarge", "r7a.xlarge")
	})
	t.Run("it has forgotten a node's trunk", func(t *testing.T) {
		lab.Eventually(t, func() error {
			if !slices.ContainsFunc(strings.Split(l.VPCController.Log(), "\n"), func(line string) bool {
				return strings.Contains(line, "de-initialized resource provider") && strings.Contains(line, nodes["forgotten"])
			}) {
				return errors.New("the controller still knows the trunk")
			}
			return nil
		})
		pod := waitsOnItsNode(t, l, withSecurityGroup(workloadOn("forgotten", "late")), "SecurityGroupRequested")
		for _, command := range expectFinding(t, l, pod, "branch-eni-missing", "forgotten the node's trunk", "Replace the node") {
			_, err := l.Shell(t, command)
			lab.Must(t, err)
		}
		if node := waitRunning(t, l, "late"); node.Name == nodes["forgotten"] {
			t.Errorf("the pod runs on %s after all", node.Name)
		}
	})
}

func podOf(t *testing.T, l *lab.Lab, workload string) (pod corev1.Pod) {
	t.Helper()
	lab.Eventually(t, func() error {
		pods, err := l.Pods(t.Context(), workload)
		if err != nil || len(pods) != 1 {
			return fmt.Errorf("%s has %d pods: %w", workload, len(pods), err)
		}
		pod = pods[0]
		return nil
	})
	return pod
}

// waitsOnItsNode returns a pod about which the controller has sent an event. To save two minutes, it backdates
// the binding of every pod.
func waitsOnItsNode(t *testing.T, l *lab.Lab, workload fixture.Workload, reason string) corev1.Pod {
	t.Helper()
	lab.Must(t, l.Create(t.Context(), workload.Deployment()))
	pod := podOf(t, l, workload.Name)
	waitForEvent(t, l, pod.Name, reason)
	var pods corev1.PodList
	lab.Must(t, l.Client.List(t.Context(), &pods, client.InNamespace(pod.Namespace)))
	for _, other := range pods.Items {
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "PodScheduled", "lastTransitionTime": %q}]}}`, other.CreationTimestamp.Add(-3*time.Minute).Format(time.RFC3339))
		lab.Must(t, client.IgnoreNotFound(l.Client.Status().Patch(t.Context(), &other, client.RawPatch(types.StrategicMergePatchType, patch))))
	}
	return pod
}

// expectFinding checks the first finding on a pod, and returns its commands. For no finding, check is "".
func expectFinding(t *testing.T, l *lab.Lab, pod corev1.Pod, check string, phrases ...string) (commands []string) {
	t.Helper()
	out, err := l.Shell(t, "kubectl trunkcompat doctor -o json pod/"+pod.Name)
	var story struct {
		Findings []struct{ Check, Message, Fix string }
	}
	if json.Unmarshal([]byte(out), &story) != nil || (check == "") != (len(story.Findings) == 0) || (check != "" && story.Findings[0].Check != check) {
		t.Fatalf("want the finding %q, got %v:\n%s", check, err, out)
	}
	if check == "" {
		return nil
	}
	first := story.Findings[0]
	t.Log(first.Message, first.Fix)
	for _, phrase := range phrases {
		if !strings.Contains(first.Message+first.Fix, phrase) {
			t.Errorf("the finding lacks %q", phrase)
		}
	}
	return strings.Split(first.Fix, "\n")[1:]
}
