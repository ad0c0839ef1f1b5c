package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/cli/status"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func withNode(claim fixture.NodeClaim) []client.Object {
	return []client.Object{claim.Object(), claim.Node().Object()}
}

func podOn(node, name string, requests corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests, Limits: requests},
		}}},
	}
}

// skewedCluster runs controller v1.7.15. In batch an r8a.xlarge serves ordinary pods; in web another is stuck as well,
// and a pod waits for it.
func skewedCluster() []client.Object {
	return slices.Concat(
		[]client.Object{
			fixture.NodePool{Name: "batch"}.Object(),
			fixture.NodePool{Name: "web"}.Object(),
			fixture.NodePool{Name: "narrow", Requirements: []fixture.Requirement{fixture.In(fixture.FamilyLabel, "r8a")}}.Object(),
			fixture.NodePool{Name: "auto", NodeClass: fixture.AutoModeNodeClass}.Object(),
			fixture.VersionNotice("web-1", "v1.7.15", time.Now().Add(-10*time.Minute)),
			podOn("web-3", "guarded", corev1.ResourceList{fixture.PodENI: resource.MustParse("1")}),
			podOn("web-3", "plain", nil),
			branchPod("", "pay"),
		},
		withNode(fixture.NodeClaim{Name: "batch-1", NodePool: "batch", InstanceType: "r8a.xlarge"}),
		withNode(fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "r8a.xlarge"}),
		withNode(fixture.NodeClaim{Name: "web-2", NodePool: "web", InstanceType: "r8a.xlarge"}.StuckSince(time.Now().Add(-20*time.Minute))),
		withNode(fixture.NodeClaim{Name: "web-3", NodePool: "web", InstanceType: "m5.large"}),
	)
}

func mainPolicy(mode v1alpha1.Mode) *v1alpha1.TrunkCompatibilityPolicy {
	return &v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: "main"}, Spec: v1alpha1.TrunkCompatibilityPolicySpec{Mode: mode}}
}

var usersCreated atomic.Int32

// createUser gives a new user some rights, which take a moment to have effect.
func createUser(t *testing.T, l *lab.Lab, name string, rules []rbacv1.PolicyRule) lab.Access {
	t.Helper()
	// The authorizer may still remember the role that an earlier test gave this name in the same cluster.
	name = fmt.Sprint(name, "-", usersCreated.Add(1))
	createForTest(t, l,
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
		})
	access, err := l.User(name)
	lab.Must(t, err)
	return access
}

// limitedUser returns the kubeconfig flag of a user who has only these rights.
func limitedUser(t *testing.T, l *lab.Lab, name string, rules ...rbacv1.PolicyRule) string {
	t.Helper()
	access := createUser(t, l, name, rules)
	if len(rules) > 0 {
		lab.Eventually(t, func() error { return access.Client.List(t.Context(), fixture.ListOf(fixture.NodePoolKind)) })
	}
	return " --kubeconfig " + access.Kubeconfig
}

func mayDo(group, resources string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: verbs}
}

func TestCommandsOnASkewedCluster(t *testing.T) {
	withFiles(t, map[string]string{
		"batch.yaml":  poolManifest("batch", onDemand),
		"new.yaml":    poolManifest("new", onDemand),
		"pinned.yaml": policyManifest("controllerVersion: v1.7.16"),
		"paused.yaml": policyManifest("suspend: true"),
		"stuck.yaml":  policyManifest("protect: NodePools", "replaceNodes: WhenStuck", "stuckNodeClaims: {action: Report}"),
		"always.yaml": policyManifest("replaceNodes: Always", "stuckNodeClaims: {action: Delete}"),
	})
	l := withCluster(t, skewedCluster()...)

	t.Run("plan leads with what could hurt", func(t *testing.T) {
		o := runLine(t, "plan")
		o.expect(t, ExitOK, "Blocked: NodePool narrow", "v1.7.15 (exact, from its own node event)", "NodePool batch can still launch r8a.xlarge", "2 of 4 NodePools would change", "apply a policy once the operator is installed")
		o.never(t, "would replace")
		o = runLine(t, "plan --policy stuck.yaml")
		if !strings.HasPrefix(o.stdout, "What could hurt\n  - Karpenter would replace 1 node in NodePool web: web-1 (r8a.xlarge).") || o.stderr != "" {
			t.Errorf("got\n%s%s", o.stdout, o.stderr)
		}
	})
	t.Run("plan as JSON", func(t *testing.T) {
		result := decodeOutput[preview.Result](t, runLine(t, "plan -o json"))
		var got []string
		for _, pool := range result.NodePools {
			got = append(got, strings.Join(append([]string{pool.Name, string(pool.Change), string(pool.State)}, pool.HeldInstanceTypes...), " "))
		}
		want := []string{"narrow None Blocked", "batch Add Held r8a.xlarge", "web Add Held r8a.xlarge", "auto None Skipped"}
		if !slices.Equal(got, want) || !result.NodesChecked || *result.NodePools[2].PodENIPodCount != 1 || *result.NodePools[1].PodENIPodCount != 0 {
			t.Errorf("got %v, want %v", got, want)
		}
	})
	t.Run("render holds the type of a running node", func(t *testing.T) {
		o := runLine(t, "render -f batch.yaml")
		o.expect(t, ExitOK, "can still launch r8a.xlarge")
		if entry := poolsIn(t, o.stdout)[0].Entry; !entry.Matches("r8a.xlarge") || entry.Matches("r8a.large") {
			t.Errorf("got %v", entry)
		}
	})

	reader := limitedUser(t, l, "reader", mayDo("karpenter.sh", "nodepools nodeclaims", "list"), mayDo("", "nodes", "list"))
	nobody := limitedUser(t, l, "nobody")
	for _, tc := range []struct {
		line string
		code int
		want string
	}{
		{"plan --check", ExitFindings, "would change"},
		{"plan --policy always.yaml", ExitOK, "would replace 1 node in NodePool batch"},
		{"plan --policy always.yaml", ExitOK, "would delete 1 stuck NodeClaim in NodePool web"},
		{"plan --controller-version v1.7.16", ExitOK, "says that it is v1.7.15, not v1.7.16"},
		{"plan --policy pinned.yaml", ExitOK, "says that it is v1.7.15, not v1.7.16"},
		{"plan -f batch.yaml --policy paused.yaml", ExitOK, "no policy acts on any NodePool: batch.yaml:1: NodePool batch stays as it is"},
		{"plan -f batch.yaml", ExitOK, "Held"},
		{"render -f batch.yaml --policy always.yaml", ExitOK, "warning: batch.yaml:1: Karpenter would replace 1 node"},
		{"render -f batch.yaml --offline" + atV1715, ExitOK, "could not check running nodes, because --offline is set"},
		{"render -f new.yaml", ExitOK, "NodePool new is not in the cluster"},
		{"explain r8a.xlarge", ExitOK, "r8a.xlarge is not allowed"},
		{"status", ExitOK, "There is no TrunkCompatibilityPolicy"},
		{"status", ExitOK, "If a pod is Pending, run kubectl trunkcompat doctor."},
		{"status nope", ExitError, `there is no policy "nope"`},
		{"plan" + atV1715 + reader, ExitOK, "cannot tell which pools host pod-eni pods"},
		{"plan" + atV1715 + reader, ExitOK, "may differ from the operator's: cannot list TrunkCompatibilityPolicies"},
		{"plan" + nobody, ExitError, "cannot list NodePools"},
		{"status" + nobody, ExitError, "forbidden"},
		{"render -f batch.yaml" + atV1715 + nobody, ExitOK, "could not check running nodes, because the cluster could not be read"},
	} {
		name, _, _ := strings.Cut(tc.line, " --kubeconfig")
		t.Run(name, func(t *testing.T) { runLine(t, tc.line).expect(t, tc.code, tc.want) })
	}

	policy := mainPolicy(v1alpha1.ModeAudit)
	createForTest(t, l, policy)
	t.Run("plan takes the cluster's policy, as though it enforced", func(t *testing.T) {
		runLine(t, "plan").expect(t, ExitOK, "The cluster's policy main", "2 of 4 NodePools would change", "Held if enforced", "whose spec.mode is Enforce")
	})
	t.Run("plan does not ask to install what is there", func(t *testing.T) {
		runLine(t, "plan --policy always.yaml").expect(t, ExitOK, "apply the policy in place of the cluster's")
	})
	t.Run("status without an operator", func(t *testing.T) {
		o := runLine(t, "status")
		o.expect(t, ExitOK, "Policy main is not Ready (StuckNodeClaims)", "v1.7.15 (exact, from its own node event), first seen 1",
			"supports and this cluster does not; no action needed", "0 of 3 protected", "web-2               r8a.xlarge  web       Stuck",
			"The operator has not reported", "Set spec.mode to Enforce")
		o.never(t, "may then replace healthy nodes")
		if strings.Contains(o.stdout, "\x1b") {
			t.Error("there is colour in a pipe")
		}
	})
	t.Run("status says what it could not read", func(t *testing.T) {
		viewer := limitedUser(t, l, "viewer", mayDo("karpenter.sh", "nodepools nodeclaims", "list"), mayDo("", "nodes", "list"),
			mayDo(v1alpha1.GroupVersion.Group, "trunkcompatibilitypolicies", "list"))
		runLine(t, "status"+viewer).expect(t, ExitOK, "may differ from the operator's: cannot list the controller's events")
	})
	t.Run("status prefers the operator's report", func(t *testing.T) {
		policy.Status = decodeOutput[status.Result](t, runLine(t, "status -o json")).Policies[0].Status
		policy.Status.NodePools[1].Message = "flux\x1b[2J keeps reverting it."
		lab.Must(t, l.Client.Status().Update(t.Context(), policy))
		createForTest(t, l, leaderLease(0))
		o := runLine(t, "status main --verbose")
		o.expect(t, ExitOK, `flux\x1b[2J keeps reverting it.`)
		if strings.Contains(o.stdout, "has not reported") {
			t.Errorf("got\n%s", o.stdout)
		}
	})
}

func TestPlanDoesNotCountOnTheWebhookToSpareANode(t *testing.T) {
	withFiles(t, map[string]string{"batch.yaml": poolManifest("batch", in(instancetype.KeyName, requirements.Marker+", m5.large"))})
	withCluster(t, append(withNode(fixture.NodeClaim{Name: "batch-1", NodePool: "batch", InstanceType: "r8a.xlarge"}), fixture.NodePool{
		Name: "batch", Annotations: map[string]string{v1alpha1.PoliciesAnnotation: "default"},
		Requirements: []fixture.Requirement{fixture.In(instancetype.KeyName, requirements.Marker, "m5.large", "r8a.xlarge")},
	}.Object())...)
	runLine(t, "plan -f batch.yaml --controller-version v1.7.16").
		expect(t, ExitOK, "would replace 1 node in NodePool batch", "only a working webhook would spare")
}

func TestWithoutANoticeTheVersionComesFromEKS(t *testing.T) {
	l := withCluster(t, fixture.NodePool{Name: "web"}.Object())
	runLine(t, "plan").expect(t, ExitError, "version is unknown", "set --cluster-name", "kubectl trunkcompat probe")

	aws := l.AWS
	lab.UseAWS(t, aws.Env())
	line := "plan --cluster-name " + awsapi.ClusterName
	runLine(t, line).expect(t, ExitOK, "v1.7.15 (a lower bound, from the EKS platform version)", "No node would be replaced")
	aws.Fail(awsapi.DescribeCluster, awsapi.Denied)
	runLine(t, line).expect(t, ExitError, "DescribeCluster failed with AccessDenied")
	calls := len(aws.Calls())
	if runLine(t, line+atV1715).expect(t, ExitOK); len(aws.Calls()) != calls {
		t.Error("AWS was asked although the version was given")
	}
}

func TestAClusterThatDoesNotAnswer(t *testing.T) {
	withFiles(t, map[string]string{"pool.yaml": openPool})
	server := " --server https://" + lab.FreeAddress() + " --token none"
	runLine(t, "plan"+atV1715+server).expect(t, ExitError, "cannot reach the cluster")
	runLine(t, "render -f pool.yaml --in-place"+server).expect(t, ExitError, "version is unknown, because the cluster could not be read")
	if data, _ := os.ReadFile("pool.yaml"); string(data) != openPool {
		t.Errorf("got\n%s", data)
	}
	runLine(t, "render -f pool.yaml"+atV1715+server).expect(t, ExitOK, "could not check running nodes")
}

func TestAClusterWithoutOurCRDOrKarpenters(t *testing.T) {
	l := withCluster(t)
	for _, step := range []struct{ remove, plan string }{
		{lab.PolicyCRDs(), "the cluster has no NodePool"},
		{lab.KarpenterCRDs(), "does not serve karpenter.sh/v1"},
	} {
		lab.Must(t, l.RemoveCRDs(t.Context(), step.remove))
		runLine(t, "plan"+atV1715).expect(t, ExitError, step.plan)
		runLine(t, "status").expect(t, ExitOK, "trunkcompat is not installed")
		runLine(t, "release").expect(t, ExitOK, "No NodePool has an entry")
		runLine(t, "explain m5.large"+atV1715).expect(t, ExitOK, "is allowed")
	}
}

func TestEvidenceHoldsOnlyForTheVersionThatGaveIt(t *testing.T) {
	withFiles(t, map[string]string{"web.yaml": poolManifest("web", onDemand)})
	withCluster(t,
		fixture.Node{Name: "refused", InstanceType: "r8a.xlarge"}.Object(), fixture.Rejection("refused", "r8a.xlarge", time.Now()),
		fixture.Node{Name: "trunked", InstanceType: "c8a.xlarge", PodENI: 18}.Object(),
		fixture.VersionNotice("refused", "v1.7.15-eksbuild.1", time.Now()))
	for line, want := range map[string]string{
		"explain r8a.xlarge":                              "close it (rule: rejected)",
		"explain r8a.xlarge --controller-version v1.7.15": "close it (rule: rejected)",
		"explain r8a.xlarge --controller-version v1.7.16": "The default policy would allow it (rule: base)",
		"explain c8a.xlarge --controller-version v1.7.15": "allow it (rule: proven)",
		"explain c8a.xlarge --controller-version v1.5.0":  "close it (rule: base)",
		"render -f web.yaml --controller-version v1.7.16": "r8a.xlarge",
	} {
		t.Run(line, func(t *testing.T) { runLine(t, line).expect(t, ExitOK, want) })
	}
	// The doctor is about what has happened, whichever version it is told.
	runLine(t, "doctor --controller-version v1.7.16").expect(t, ExitFindings, "Node/refused", "says that it is v1.7.15-eksbuild.1, not v1.7.16", "Controller has rejected")
}

func TestEKSIsAskedInTheNodesRegion(t *testing.T) {
	withCluster(t, fixture.Node{Name: "n", InstanceType: "m5.large", Labels: map[string]string{corev1.LabelTopologyRegion: "eu-west-1"}}.Object())
	var signature atomic.Value
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signature.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(aws.Close)
	lab.UseAWS(t, []string{"AWS_ENDPOINT_URL_EKS=" + aws.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=stand-in", "AWS_SECRET_ACCESS_KEY=stand-in"})
	runLine(t, "explain m5.large --cluster-name shop").expect(t, ExitOK)
	if got, _ := signature.Load().(string); !strings.Contains(got, "/eu-west-1/eks/") {
		t.Errorf("the request was signed as %q", got)
	}
}

// report writes the status that an operator would, whose pod webhook works.
func report(t *testing.T, l *lab.Lab, policy *v1alpha1.TrunkCompatibilityPolicy) {
	t.Helper()
	policy.Status = decodeOutput[status.Result](t, runLine(t, "status -o json")).Policies[0].Status
	meta.SetStatusCondition(&policy.Status.Conditions,
		metav1.Condition{Type: v1alpha1.ConditionPodsProtected, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonProtected})
	lab.Must(t, l.Client.Status().Update(t.Context(), policy))
}

func TestAnOperatorInAnotherNamespace(t *testing.T) {
	policy := mainPolicy(v1alpha1.ModeEnforce)
	l := withCluster(t, policy, fixture.VersionNotice("gone", "v1.7.15", time.Now()), poolOf("web", ofTypes("m5.large")))
	report(t, l, policy)
	for _, command := range []string{"plan", "doctor"} {
		runLine(t, command).expect(t, ExitOK, "name the operator's with --namespace")
	}
}

func TestStatusDoesNotTrustTheReportOfAStoppedOperator(t *testing.T) {
	policy, pool := mainPolicy(v1alpha1.ModeEnforce), poolOf("web", ofTypes("m5.large"))
	l := withCluster(t, policy, pool, fixture.VersionNotice("gone", "v1.7.15", time.Now()))
	report(t, l, policy)
	createForTest(t, l, poolOf("added-since"))
	onCall, withoutLeases := doctorUser(t, l, "on-call"), doctorUser(t, l, "no-leases", "leases")

	for _, tc := range []struct {
		name    string
		objects []client.Object
		want    []string
	}{
		{"it runs", []client.Object{leaderLease(0)}, []string{"is Ready", "needs attention"}},
		{"it has stopped", []client.Object{leaderLease(3 * time.Hour)}, []string{"not Ready (NodePools out of sync)", "no leader for 3h"}},
		{"it is gone", nil, []string{"not Ready (NodePools out of sync)", "No Lease or ready Deployment"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			createForTest(t, l, tc.objects...)
			runLine(t, "status"+onCall).expect(t, ExitOK, tc.want...)
			runLine(t, "status"+withoutLeases).expect(t, ExitOK, "cannot tell whether the operator is running")
		})
	}
}

func TestTheReadOnlyRoleReadsTheClustersCatalogue(t *testing.T) {
	o := runLine(t, "catalog show v1.7.15"+doctorUser(t, withCluster(t), "on-call"))
	if o.expect(t, ExitOK, "x2iedn"); strings.Contains(o.stderr, "forbidden") {
		t.Error(o.stderr)
	}
}
