package e2e_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
	"github.com/trunkcompat/trunkcompat/test/story"
)

func fixtureEventsAreTheControllers(t *testing.T, l *lab.Lab) {
	const name = "events"
	createPool(t, l, poolOf(name))
	for instanceType, outcome := range map[string]func(node, instanceType string, at time.Time) *corev1.Event{
		"m6i.large": func(node, _ string, at time.Time) *corev1.Event { return fixture.TrunkInitiated(node, at) },
		"c8a.large": fixture.Rejection,
		"t3.large":  fixture.NoTrunk,
	} {
		workload := workloadOn(name, name+"-"+instanceType)
		workload.NodeSelector[corev1.LabelInstanceTypeStable] = instanceType
		node := run(t, l, workload).Name
		expectEvents(t, l, fixture.VersionNotice(node, lab.BeforeR8a, time.Now()), outcome(node, instanceType, time.Now()))
	}
}

// expectEvents waits for the controller to send each of these, and compares all but their names and times.
func expectEvents(t *testing.T, l *lab.Lab, fixtures ...*corev1.Event) {
	t.Helper()
	essence := func(e corev1.Event) corev1.Event {
		e.InvolvedObject.ResourceVersion = ""
		return corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: e.Namespace},
			InvolvedObject: e.InvolvedObject, Source: e.Source, ReportingController: e.ReportingController,
			Type: e.Type, Reason: e.Reason, Message: e.Message,
		}
	}
	for _, want := range fixtures {
		got := waitForEvent(t, l, want.InvolvedObject.Name, want.Reason)
		if diff := cmp.Diff(essence(*want), essence(got)); diff != "" {
			t.Errorf("%s differs (-fixture +controller):\n%s", want.Reason, diff)
		}
	}
}

func evictedPodComesBackWithABranchENI(t *testing.T, l *lab.Lab) {
	const name = "evicted"
	createPool(t, l, poolOf(name, families("m5"), sizes("xlarge")))
	node := run(t, l, withSecurityGroup(workloadOn(name, name)))
	before, err := l.Pods(t.Context(), name)
	lab.Must(t, err)
	lab.Must(t, l.Client.SubResource("eviction").Create(t.Context(), &before[0], &policyv1.Eviction{}))
	waitRunning(t, l, name)
	after, err := l.Pods(t.Context(), name)
	lab.Must(t, err)
	if after[0].UID == before[0].UID {
		t.Fatal("the pod was not replaced")
	}

	interfaces := l.AWS.Interfaces()
	if !slices.ContainsFunc(interfaces, func(branch awsapi.Interface) bool {
		return strings.Contains(after[0].Annotations[string(fixture.PodENI)], branch.ID) &&
			slices.Equal(branch.Groups, []string{awsapi.PodSecurityGroup}) &&
			slices.ContainsFunc(interfaces, func(trunk awsapi.Interface) bool {
				return trunk.ID == branch.Trunk && trunk.Type == "trunk" && strings.HasSuffix(node.Spec.ProviderID, "/"+trunk.Instance)
			})
	}) {
		t.Errorf("EC2 has no branch on the trunk of %s for the pod's %v: %+v", node.Spec.ProviderID, after[0].Annotations, interfaces)
	}
	lab.Eventually(t, func() error {
		var pods corev1.PodList
		err := l.Client.List(t.Context(), &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"spec.nodeName": node.Name, "status.phase": "Running"})
		if err == nil && len(pods.Items) != 1 {
			return errors.New("the node does not run the DaemonSet aws-node")
		}
		return err
	})
}

func TestADeniedTrunkIsDiagnosedAndItsNodeClaimKept(t *testing.T) {
	t.Parallel()
	const name = "denied"
	ctx := t.Context()
	l := lab.New(t, story.Parts)
	l.AWS.Fail("ec2:CreateNetworkInterface", awsapi.Denied)
	l.InstallPodWebhook()
	l.StartWithWebhook()
	policy := lab.Policy()
	lab.Must(t, l.Create(ctx, policy))
	l.EditPolicy(`{"stuckNodeClaims": {"after": "1m"}}`)
	pool := poolOf(name, families("m5"), sizes("xlarge", "2xlarge"))
	pool.Budget = "0"
	createPool(t, l, pool)
	lab.Must(t, l.Create(ctx, withSecurityGroup(workloadOn(name, name)).Deployment()))
	lab.Eventually(t, func() error {
		if len(l.AWS.Instances()) == 0 {
			return errors.New("no instance has launched")
		}
		return nil
	})
	// With its type closed, all that spares the NodeClaim is that the controller supports the type.
	l.EditPolicy(`{"instanceTypes": {"exclude": ["m5.xlarge"]}}`)
	l.WaitPool(t, name, func(lab.Pool) bool { return !slices.Contains(lastRequirement(t, l, name).Values, "m5.xlarge") })

	// The operator reports the node only once the NodeClaim is old enough to delete.
	var reported lab.Status
	l.WaitStatus(t, func(s lab.Status) bool { reported = s; return s.OffendingNodeCount == 1 })
	if message := lab.Ready(reported).Message; !strings.Contains(message, "run kubectl trunkcompat doctor") {
		t.Errorf("the status does not point to doctor: %s", message)
	}
	node := &corev1.Node{}
	lab.Must(t, l.Client.Get(ctx, client.ObjectKey{Name: reported.OffendingNodes[0].Name}, node))
	expectEvents(t, l, fixture.TrunkDenied(node, time.Now()), fixture.TrunkFailed(node.Name, time.Now()))

	report, err := l.Exec(ctx, "", lab.Command{Path: lab.PluginProgram.Path(t), Args: []string{"doctor"}, Env: l.AWS.Env()})
	if lab.ExitCode(err) != 1 {
		t.Errorf("doctor should exit 1 for its findings: %v", err)
	}
	for _, want := range []string{"cluster-role-permissions  Node/" + node.Name, "AmazonEKSVPCResourceController", "Do not delete the NodeClaim"} {
		if !strings.Contains(report, want) {
			t.Errorf("doctor does not say %q:\n%s", want, report)
		}
	}

	// Under Recover a taint, and under Delete a deletion, would follow the report at once.
	for _, action := range []v1alpha1.StuckAction{v1alpha1.StuckRecover, v1alpha1.StuckDelete} {
		l.EditPolicy(`{"stuckNodeClaims": {"action": "` + string(action) + `"}}`)
		l.WaitStatus(t, func(s lab.Status) bool { return s.OffendingNodeCount == 1 })
		time.Sleep(3 * time.Second)
		expectUntouched(t, l, node.Name)
	}

	allowTrunk(t, l, node.Name)
	if got := waitRunning(t, l, name); got.UID != node.UID {
		t.Errorf("the pod runs on %s, not on the node that waited", got.Name)
	}
	l.WaitHealthy(lab.BeforeR8a)
	expectLaunched(t, l, name, "m5.xlarge")
}

// allowTrunk ends a denial. The controller tries again at the node's next update, which a real kubelet's heartbeat would bring.
func allowTrunk(t *testing.T, l *lab.Lab, node string) {
	t.Helper()
	l.AWS.Fail("ec2:CreateNetworkInterface", awsapi.NoFault)
	kubectl(t, l, "label", "node", node, "updated=true")
}
