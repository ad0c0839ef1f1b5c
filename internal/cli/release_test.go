package cli

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/release"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var usersRequirements = []fixture.Requirement{fixture.In(fixture.FamilyLabel, "m5")}

func leaderLease(renewedAgo time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: kube.LeaseName, Namespace: kube.DefaultNamespace},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("leader"), LeaseDurationSeconds: new(int32(600)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-renewedAgo)},
		},
	}
}

// runOperator creates a Deployment with a ready replica, and returns it with that pod.
func runOperator(t *testing.T, l *lab.Lab) (*appsv1.Deployment, *corev1.Pod) {
	t.Helper()
	pod := podOn("", "operator-1", nil)
	pod.Namespace, pod.Labels = kube.DefaultNamespace, map[string]string{"app.kubernetes.io/name": "trunkcompat"}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "operator", Namespace: pod.Namespace, Labels: pod.Labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}
	createForTest(t, l, deployment, pod)
	deployment.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
	lab.Must(t, l.Client.Status().Update(t.Context(), deployment))
	return deployment, pod
}

// protect gives a pool an entry, as the operator does.
func protect(t *testing.T, l *lab.Lab, name string) {
	t.Helper()
	api, err := kube.NewClient(l.Config, kube.DefaultNamespace)
	lab.Must(t, err)
	pools := nodepool.NewClient(api)
	pool, err := pools.GetPool(t.Context(), name)
	lab.Must(t, err)
	entry := &requirements.Entry{Operator: requirements.In, Types: []string{"m5.large"}}
	_, err = pools.PatchPool(t.Context(), pool, plan.Decision{Entry: entry, Policies: []string{"main"}})
	lab.Must(t, err)
}

func withProtectedPool(t *testing.T, others ...client.Object) *lab.Lab {
	t.Helper()
	l := withCluster(t, append(others, fixture.NodePool{Name: "web", Requirements: usersRequirements}.Object())...)
	protect(t, l, "web")
	return l
}

// isReleased reports whether the pool web is as the user wrote it, with no trace of us.
func isReleased(t *testing.T, l *lab.Lab) bool {
	t.Helper()
	pool := fixture.Named(fixture.NodePoolKind, "web")
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(pool), pool))
	owns := slices.ContainsFunc(pool.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == kube.FieldManager })
	return !owns && len(pool.GetAnnotations()) == 0 && cmp.Equal(fixture.Requirements(pool), usersRequirements)
}

func TestRelease(t *testing.T) {
	enforcing := func() client.Object { return mainPolicy(v1alpha1.ModeEnforce) }
	for _, tc := range []struct {
		name       string
		objects    []client.Object
		deployment bool
		flags      string
		refusal    string
	}{
		{name: "after an uninstall"},
		{name: "a policy, and a leader that has gone", objects: []client.Object{enforcing(), leaderLease(time.Hour)}},
		{name: "an operator that only audits", objects: []client.Object{mainPolicy(v1alpha1.ModeAudit), leaderLease(0)}},
		{name: "a Deployment that is gone already", flags: " --stop-operator gone"},
		{name: "a leader", objects: []client.Object{enforcing(), leaderLease(0)}, refusal: "kubectl delete trunkcompat main"},
		{name: "a leader in a named context", objects: []client.Object{enforcing(), leaderLease(0)}, flags: " --context trunkcompat-test",
			refusal: "kubectl --context=trunkcompat-test delete trunkcompat main"},
		{name: "a leader in another namespace", objects: []client.Object{enforcing(), leaderLease(0)}, flags: " -n default", refusal: "the Lease trunkcompat-system/trunkcompat-leader"},
		{name: "a leader, and the wrong Deployment", objects: []client.Object{enforcing(), leaderLease(0)}, flags: " --stop-operator typo", refusal: "the operator is running"},
		{name: "ready replicas", objects: []client.Object{enforcing()}, deployment: true, refusal: "has ready replicas"},
		{name: "pods that do not end", deployment: true, flags: " --stop-operator operator --timeout 1s", refusal: "the Deployment trunkcompat-system/operator"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := withProtectedPool(t, tc.objects...)
			if tc.deployment {
				runOperator(t, l)
			}
			if o := runLine(t, "release"+tc.flags); tc.refusal == "" {
				o.expect(t, ExitOK, "Took the entry off 1 NodePool: web.")
			} else {
				o.expect(t, ExitError, tc.refusal)
			}
			if got := isReleased(t, l); got != (tc.refusal == "") {
				t.Errorf("released is %v", got)
			}
		})
	}
}

func TestReleaseLeavesARenderedEntry(t *testing.T) {
	pool := fixture.NodePool{Name: "git", Requirements: []fixture.Requirement{fixture.In(instancetype.KeyName, requirements.Marker, "m5.large")}}.Object()
	l := withProtectedPool(t, pool)
	got := decodeOutput[release.Result](t, runLine(t, "release -o json"))
	if diff := cmp.Diff(release.Result{Released: []string{"web"}, Rendered: []string{"git"}, Failed: []string{}, UntaintedNodes: []string{}}, got); diff != "" {
		t.Error(diff)
	}
	before := pool.GetResourceVersion()
	if lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(pool), pool)); pool.GetResourceVersion() != before {
		t.Error("the rendered pool was written")
	}
}

func TestReleaseTakesOnlyOurTaintOffNodes(t *testing.T) {
	theirs := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	stuck := fixture.Node{Name: "stuck", InstanceType: "r8a.xlarge", NodePool: "web"}.Object()
	stuck.Spec.Taints = []corev1.Taint{{Key: v1alpha1.NoTrunkTaint, Effect: corev1.TaintEffectNoSchedule}, theirs}
	l := withProtectedPool(t, stuck, fixture.Node{Name: "healthy", InstanceType: "m5.large", NodePool: "web"}.Object())

	forPools := []rbacv1.PolicyRule{mayDo("karpenter.sh", "nodepools", "get", "list", "patch"), mayDo("*", "trunkcompatibilitypolicies", "list")}
	runLine(t, "release"+limitedUser(t, l, "pools-only", forPools...)).expect(t, ExitError, "Took the entry off", "cannot list nodes")
	runLine(t, "release"+limitedUser(t, l, "node-viewer", append(forPools, mayDo("", "nodes", "get", "list"))...)).
		expect(t, ExitError, "node stuck: ", "forbidden")

	runLine(t, "release").expect(t, ExitOK, "Took the operator's taint off 1 node: stuck.")
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(stuck), stuck))
	if diff := cmp.Diff([]corev1.Taint{theirs}, stuck.Spec.Taints); diff != "" {
		t.Error(diff)
	}
}

func TestReleaseAsAHookActsOnlyForHelm(t *testing.T) {
	for _, tc := range []struct {
		installer, creator string
		uninstalls         bool
	}{
		{installer: "helm", creator: "helm", uninstalls: true},
		{installer: "terraform-provider-helm_v3.0.2_x5", creator: "helm", uninstalls: true},
		{installer: "platform-agent", creator: "platform-agent", uninstalls: true},
		{creator: "kubectl-client-side-apply"},
		{creator: "kustomize-controller"},
		{installer: "helm", creator: "kubectl"},
		{installer: "helm", creator: "kustomize-controller"},
	} {
		t.Run(tc.installer+" then "+tc.creator, func(t *testing.T) {
			l := withProtectedPool(t)
			deployment, pod := runOperator(t, l)
			lab.Must(t, l.Client.Delete(t.Context(), pod))
			if tc.installer != "" {
				deployment.Annotations = map[string]string{"meta.helm.sh/release-name": "guard"}
				lab.Must(t, l.Client.Update(t.Context(), deployment, client.FieldOwner(tc.installer)))
			}
			job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "hook", Namespace: deployment.Namespace}}
			job.Spec.Template.Spec = pod.Spec
			job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
			const line = "release --stop-operator operator --helm-hook hook"
			runLine(t, line).expect(t, ExitError, "cannot tell whether Helm is uninstalling")
			lab.Must(t, l.Client.Create(t.Context(), job, client.FieldOwner(tc.creator)))

			runLine(t, line).expect(t, ExitOK)
			lab.Must(t, l.Client.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
			lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment))
			if released, stopped := isReleased(t, l), *deployment.Spec.Replicas == 0; released != tc.uninstalls || stopped != tc.uninstalls {
				t.Errorf("released: %t, stopped: %t", released, stopped)
			}
		})
	}
}

func TestReleaseNamesThePoolsThatItCannotWrite(t *testing.T) {
	l := withProtectedPool(t)
	user := limitedUser(t, l, "viewer", mayDo("karpenter.sh", "nodepools", "get", "list"), mayDo("trunkcompat.io", "trunkcompatibilitypolicies", "list"))
	runLine(t, "release"+user).expect(t, ExitError, "NodePool web: ", "forbidden")
}

func TestReleaseDoesNotBlameAnOperatorForItsOwnFailure(t *testing.T) {
	l := withProtectedPool(t, mainPolicy(v1alpha1.ModeEnforce), poolOf("locked"))
	protect(t, l, "locked")
	onlyWeb := mayDo("karpenter.sh", "nodepools", "patch")
	onlyWeb.ResourceNames = []string{"web"}
	user := limitedUser(t, l, "web-team", onlyWeb, mayDo("karpenter.sh", "nodepools", "get", "list"), mayDo("*", "trunkcompatibilitypolicies deployments leases", "list"))
	o := runLine(t, "release"+user)
	if o.expect(t, ExitError, "Took the entry off 1 NodePool: web.", "NodePool locked: ", "forbidden"); strings.Contains(o.stderr, "entries are back") {
		t.Errorf("got %s", o.stderr)
	}
}

func TestReleaseAsTheUninstallHook(t *testing.T) {
	l := withProtectedPool(t, mainPolicy(v1alpha1.ModeEnforce), leaderLease(0))
	deployment, pod := runOperator(t, l)
	hook := limitedUser(t, l, "hook", mayDo("karpenter.sh", "nodepools", "get", "list", "patch"), mayDo("apps", "deployments/scale", "patch"), mayDo("", "pods nodes", "list"))

	done := make(chan outcome)
	go func() { done <- runLine(t, "release --stop-operator operator"+hook) }()
	lab.Eventually(t, func() error {
		if err := l.Client.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment); err != nil || *deployment.Spec.Replicas == 0 {
			return err
		}
		return errors.New("the Deployment still has replicas")
	})
	if isReleased(t, l) {
		t.Error("the pool was released while the operator's pod was there")
	}
	lab.Must(t, l.Client.Delete(t.Context(), pod))
	if (<-done).expect(t, ExitOK); !isReleased(t, l) {
		t.Error("the pool was not released")
	}
}

func TestReleaseNoticesEntriesThatCameBack(t *testing.T) {
	l := withProtectedPool(t, mainPolicy(v1alpha1.ModeEnforce))
	// Every list shows the pool as it was before the release.
	var first []byte
	flag, _ := throughProxy(t, l, "nodepools", func(w http.ResponseWriter, _ *http.Request, answer []byte) {
		if first == nil {
			first = answer
		}
		_, _ = w.Write(first)
	})
	runLine(t, "release"+flag).expect(t, ExitError, "entries are back")
}
