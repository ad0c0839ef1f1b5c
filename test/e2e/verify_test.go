package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/verify"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// strictNamespace has the restricted Pod Security Standard, a quota, and a policy with both kinds of selector.
const strictNamespace = `
apiVersion: v1
kind: Namespace
metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: db, namespace: strict, labels: {role: db}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute, namespace: strict}
---
apiVersion: vpcresources.k8s.aws/v1beta1
kind: SecurityGroupPolicy
metadata: {name: db, namespace: strict}
spec:
  securityGroups: {groupIds: [sg-1]}
  serviceAccountSelector:
    matchExpressions: [{key: role, operator: In, values: [db]}]
  podSelector:
    matchExpressions:
    - {key: tier, operator: In, values: [a, b]}
    - {key: tier, operator: NotIn, values: [a]}
    - {key: app, operator: Exists}
`

// TestVerify runs as a user who has only the shipped role. Its steps build on each other.
func TestVerify(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Operator: true, VPCController: lab.BeforeR8a})
	l.InstallPodWebhook()
	operator := l.StartWithWebhook("--leader-elect")
	// The operator runs as a process, so its Deployment only tells its account.
	kubectl(t, l, "create", "deployment", "trunkcompat", "--namespace", lab.Namespace, "--image=none", "--replicas=0")
	kubectl(t, l, "label", "deployment/trunkcompat", "--namespace", lab.Namespace, "app.kubernetes.io/name=trunkcompat")
	kubectl(t, l, "set", "serviceaccount", "deployment/trunkcompat", "trunkcompat", "--namespace", lab.Namespace)
	kubectl(t, l, "apply", "-f", lab.Path("config", "verify", "role.yaml"))
	kubectl(t, l, "create", "clusterrolebinding", "verifier", "--clusterrole=trunkcompat-verify", "--user=verifier")
	user, err := l.User("verifier")
	lab.Must(t, err)
	v := verifier{t, user}

	t.Log("Before there is a policy or a node.")
	v.waitFor(0, "operator-running: Passed", "version-announced: Skipped", "catalog-matches-nodes: Skipped",
		"pool-guard: Skipped", "pod-guard: Passed", "operator-confined: Passed")

	t.Log("A healthy cluster passes every check.")
	lab.Must(t, l.Create(t.Context(), lab.Policy(), lab.NewPool("web").Object()))
	_, err = l.AddNode(t.Context(), lab.NodeGroup{Name: "system", InstanceType: "m5.large"}, fixture.Zone)
	lab.Must(t, err)
	l.WaitHealthy(lab.BeforeR8a)
	l.WaitRecorded("web")
	v.waitFor(0, "operator-running: Passed", "version-announced: Passed", "catalog-matches-nodes: Passed",
		"pool-guard: Passed", "pod-guard: Passed", "operator-confined: Passed")
	verifyStoresNothing(t, l)

	t.Log("The webhook does not answer a marked pod that is really stored.")
	stored := fixture.Workload{Name: "marked", CPU: "100m", SecurityGroup: true}.Pod()
	stored.Annotations = map[string]string{kube.VerifyAnnotation: kube.VerifyAsks}
	lab.Must(t, l.Client.Create(t.Context(), stored))
	if kube.Branches(stored) != 1 || stored.Annotations[kube.VerifyAnnotation] != kube.VerifyAsks {
		t.Errorf("the stored pod is %+v", stored)
	}

	t.Log("The pod fits any selector and a strict namespace. A refusal is quoted.")
	lab.Must(t, l.Client.Delete(t.Context(), fixture.SecurityGroupPolicy(awsapi.PodSecurityGroup)))
	v.waitFor(0, "pod-guard: Skipped: There is no SecurityGroupPolicy")
	_, err = l.Apply(t.Context(), strictNamespace)
	lab.Must(t, err)
	setQuota(t, l, "0")
	v.waitFor(0, "pod-guard: Skipped", "exceeded quota: compute")
	setQuota(t, l, "1Gi")
	v.waitFor(0, "pod-guard: Passed", "strict/db")

	t.Log("Under a name that sorts first, our webhook misses the pod.")
	renamePodWebhook(t, l, lab.PodWebhookName, "aa-trunkcompat-pods")
	v.waitFor(1, "pod-guard: Failed", "ours, aa-trunkcompat-pods, sorts before EKS's", "pool-guard: Passed")
	renamePodWebhook(t, l, "aa-trunkcompat-pods", lab.PodWebhookName)
	v.waitFor(0, "pod-guard: Passed")

	t.Log("So it does with a selector that leaves the namespace out.")
	kubectl(t, l, "patch", "mutatingwebhookconfiguration", lab.PodWebhookName, "--type=json", "-p",
		`[{"op": "add", "path": "/webhooks/0/namespaceSelector", "value": {"matchLabels": {"no": "namespace"}}}]`)
	v.waitFor(1, "pod-guard: Failed", "The webhook works")

	t.Log("A policy that exempts some objects is not taken for ours.")
	kubectl(t, l, "patch", "validatingadmissionpolicy", lab.ConfinementName, "--type=merge", "-p",
		`{"spec": {"matchConstraints": {"objectSelector": {"matchLabels": {"no": "object"}}}}}`)
	v.waitFor(1, "operator-confined: Skipped", "has been edited")

	t.Log("Without the controller, the operator or the binding, their checks fail.")
	lab.Must(t, operator.Stop())
	kubectl(t, l, "delete", "validatingadmissionpolicybinding", lab.ConfinementName)
	v.waitFor(1, "operator-running: Failed", "pool-guard: Failed", "New pods get no affinity", "operator-confined: Failed")
	l.VPCController.Kill()
	v.waitFor(1, "pod-guard: Failed", "got no pod-eni")
}

type verifier struct {
	t    *testing.T
	user lab.Access
}

// waitFor runs verify until it exits with a code, and its checks, each as "check: result: message", have some phrases.
func (v verifier) waitFor(code int, phrases ...string) {
	v.t.Helper()
	lab.Eventually(v.t, func() error {
		start := time.Now()
		output, err := v.user.Exec(v.t.Context(), "", lab.Command{Path: lab.PluginProgram.Path(v.t), Args: []string{"verify", "-o", "json"}})
		var result struct{ Checks []verify.Outcome }
		if lab.ExitCode(err) != code || json.Unmarshal([]byte(output), &result) != nil {
			return fmt.Errorf("exit code %d, want %d: %w\n%s", lab.ExitCode(err), code, err, output)
		}
		var lines strings.Builder
		for _, o := range result.Checks {
			fmt.Fprintf(&lines, "%s: %s: %s\n", o.Check, o.Result, o.Message)
		}
		for _, phrase := range phrases {
			if !strings.Contains(lines.String(), phrase) {
				return fmt.Errorf("no %q in\n%s", phrase, &lines)
			}
		}
		v.t.Logf("It took %s.", time.Since(start).Round(time.Millisecond))
		return nil
	})
}

// verifyStoresNothing watches the requests as well as the objects, which the operator and the controller may still be writing.
func verifyStoresNothing(t *testing.T, l *lab.Lab) {
	t.Helper()
	var dryRuns atomic.Int32
	cluster := l.Proxy()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("dryRun") == metav1.DryRunAll {
			dryRuns.Add(1)
		} else if r.Method != http.MethodGet {
			t.Errorf("verify sent %s %s", r.Method, r.URL)
		}
		cluster.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	args := []string{"verify", "--context=lab", "--kubeconfig", lab.Kubeconfig(t, t.TempDir(), map[string]string{"lab": proxy.URL})}
	versions := func() map[string]bool {
		const kinds = "pods,nodes,events,configmaps,secrets,serviceaccounts,nodepools,nodeclaims,trunkcompat," +
			"securitygrouppolicies,mutatingwebhookconfigurations"
		output, err := l.Kubectl(t.Context(), "get", "-A", kinds, "-o",
			`jsonpath={range .items[*]}{.kind}/{.metadata.name}@{.metadata.resourceVersion}{" "}{end}`)
		lab.Must(t, err)
		all := map[string]bool{}
		for version := range strings.FieldsSeq(output) {
			all[version] = true
		}
		return all
	}
	lab.Eventually(t, func() error {
		before := versions()
		_, err := l.Exec(t.Context(), "", lab.Command{Path: lab.PluginProgram.Path(t), Args: args})
		lab.Must(t, err)
		if after := versions(); !maps.Equal(before, after) {
			return fmt.Errorf("the objects were %v, and are %v", before, after)
		}
		return nil
	})
	if dryRuns.Load() < 2 {
		t.Errorf("verify made %d dry runs", dryRuns.Load())
	}
}

// setQuota writes the status, by which admission goes, since the lab does not run the quota's controller.
func setQuota(t *testing.T, l *lab.Lab, memory string) {
	t.Helper()
	const form = `{"requests.cpu": %q, "limits.cpu": %[1]q, "requests.memory": %q, "limits.memory": %[2]q}`
	hard, used := fmt.Sprintf(form, "1", memory), fmt.Sprintf(form, "0", "0")
	kubectl(t, l, "patch", "-n", "strict", "quota", "compute", "--type=merge", "-p", `{"spec": {"hard": `+hard+`}}`)
	kubectl(t, l, "patch", "-n", "strict", "quota", "compute", "--type=merge", "--subresource=status", "-p",
		`{"status": {"hard": `+hard+`, "used": `+used+`}}`)
}

func renamePodWebhook(t *testing.T, l *lab.Lab, from, to string) {
	t.Helper()
	configuration := &admissionv1.MutatingWebhookConfiguration{}
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKey{Name: from}, configuration))
	lab.Must(t, l.Client.Delete(t.Context(), configuration))
	configuration.ObjectMeta = metav1.ObjectMeta{Name: to}
	lab.Must(t, l.Client.Create(t.Context(), configuration))
}
