package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestPlanLeadsWithWhatALowerBoundCloses(t *testing.T) {
	withFiles(t, map[string]string{"wait.yaml": policyManifest("whenInexact: Wait")})
	l := withCluster(t, poolOf("web", fixture.In(fixture.FamilyLabel, "m5", "r8a")))
	l.AWS.SetPlatform("1.34", "eks.9")
	lab.UseAWS(t, l.AWS.Env())
	const cluster = " --cluster-name " + awsapi.ClusterName
	for line, want := range map[string]string{"plan": "1 of 1 NodePool would change", "plan --policy wait.yaml": "0 of 1 NodePool would change"} {
		o := runLine(t, line+cluster)
		o.expect(t, ExitOK, "would close 12 instance types", "kubectl trunkcompat probe", want)
		if t.Log(o.stdout); !strings.HasPrefix(o.stdout, "The controller's version is only a lower bound") {
			t.Errorf("%s begins otherwise", line)
		}
	}
	runLine(t, "plan --check --policy wait.yaml"+cluster).expect(t, ExitError, "has whenInexact Wait")
	if o := runLine(t, "plan"+atV1715); strings.Contains(o.stdout, "lower bound") {
		t.Errorf("got %s", o.stdout)
	}
}

// restrictedTo gives a pod the term that the webhook would, were these the open families.
func restrictedTo(pod *corev1.Pod, families ...string) *corev1.Pod {
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: fixture.FamilyLabel, Operator: corev1.NodeSelectorOpIn, Values: families},
			{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpNotIn, Values: []string{requirements.Marker}},
		}}},
	}}}
	return pod
}

func TestCommandsUnderstandProtectedPods(t *testing.T) {
	withFiles(t, map[string]string{"bad.yaml": policyManifest("protect: Pods", "instanceTypes: {base: Trunking}")})
	policy := mainPolicy(v1alpha1.ModeEnforce)
	policy.Spec.Protect = v1alpha1.ProtectPods
	l := withCluster(t, slices.Concat(withNode(fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "r8a.xlarge"}), []client.Object{
		policy, poolOf("web", fixture.In(fixture.FamilyLabel, "m5", "r8a")), fixture.VersionNotice("gone", "v1.7.15", time.Now()), restrictedTo(branchPod("", "new"), "m5"),
	})...)

	if pool := decodeOutput[preview.Result](t, runLine(t, "plan -o json")).NodePools[0]; !pool.PodsOnly || pool.Changes() || len(pool.ExposedInstanceTypes) == 0 {
		t.Errorf("a pool is exposed until the operator finds its webhook working, got %+v", pool)
	}
	runLine(t, "plan").expect(t, ExitOK, "a node affinity. That needs a working pod webhook.", "No pod of its NodePools lacks it")
	runLine(t, "plan --policy bad.yaml").expect(t, ExitError, "use protect Both")
	runLine(t, "explain r8a.xlarge").expect(t, ExitOK, "allowed only for pods without their own security groups", "closes it to pods with")
	runLine(t, "status").expect(t, ExitOK, "protect Pods", "The pod webhook is not working")
	runLine(t, "doctor").expect(t, ExitFindings, "Node/web-1", "NodePool/web")

	policy.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionPodsProtected, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonProtected, LastTransitionTime: metav1.Now()}}
	lab.Must(t, l.Client.Status().Update(t.Context(), policy))
	runLine(t, "doctor --verbose").expect(t, ExitOK, "nodepool-exposed")

	createForTest(t, l, branchPod("", "old"))
	runLine(t, "doctor").expect(t, ExitFindings, "Pod default/old")
	runLine(t, "status").expect(t, ExitOK, "Pod default/old")
	runLine(t, "plan").expect(t, ExitOK, "1 of 1 NodePool would change", "lacks the affinity: Pod default/old")
}

func TestDoctorAdvisesPodsOnlyWhereItWouldWork(t *testing.T) {
	excluding := mainPolicy(v1alpha1.ModeEnforce)
	excluding.Spec.InstanceTypes.Exclude = []v1alpha1.InstanceTypePattern{"c5.*"}
	families, entry := fixture.In(fixture.FamilyLabel, "m5", "r8a"), ourEntry("m5.large")
	for name, c := range map[string]struct {
		policy, pool client.Object
		want         string
	}{
		"exclude": {excluding, poolOf("web", families, entry), "set spec.protect to Both in policy main"},
		"windows": {mainPolicy(v1alpha1.ModeEnforce), poolOf("web", families, fixture.In(corev1.LabelOSStable, "windows"), entry), "Let the pod run on other types. The command"},
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, c.policy, c.pool, fixture.VersionNotice("gone", "v1.7.15", time.Now()), selecting(podOn("", "app", nil), fixture.FamilyLabel, "r8a"))
			runLine(t, "doctor").expect(t, ExitFindings, c.want)
		})
	}
}

func TestDoctorOpensNoTypeOnWhichAPodCouldGetStuck(t *testing.T) {
	l := withCluster(t, mainPolicy(v1alpha1.ModeEnforce), fixture.VersionNotice("gone", "v1.7.15", time.Now()),
		poolOf("web", fixture.In(fixture.FamilyLabel, "c5", "m5", "r8a"), ourEntry("m5.large")))
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want string
	}{
		"an ordinary pod":          {selecting(podOn("", "app", nil), fixture.FamilyLabel, "r8a"), "spec.protect to Pods"},
		"a pod-eni pod":            {selecting(branchPod("", "app"), fixture.FamilyLabel, "r8a"), "Let the pod run on other types. The command"},
		"a supported type":         {selecting(branchPod("", "app"), fixture.FamilyLabel, "c5"), "render on that again"},
		"an affinity from earlier": {restrictedTo(branchPod("", "app"), "m4"), "restart the pod. Nothing would create a pod without an owner again"},
	} {
		t.Run(name, func(t *testing.T) {
			createForTest(t, l, c.pod)
			o := runLine(t, "doctor")
			o.expect(t, ExitFindings, "blocked-by-policy", c.want)
			if strings.Contains(o.stdout, "instanceTypes.include") || strings.Contains(o.stdout, "no policy selects") {
				t.Errorf("got %s", o.stdout)
			}
		})
	}
}
