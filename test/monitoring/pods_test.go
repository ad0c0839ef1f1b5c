package monitoring

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func protecting(what v1alpha1.Protect) *v1alpha1.TrunkCompatibilityPolicy {
	policy := pinned("v1.7.15", v1alpha1.ModeEnforce)
	policy.Spec.Protect = what
	return policy
}

func podENIPod() *corev1.Pod {
	pod := fixture.Workload{Name: "app", CPU: "1"}.Pod()
	resources := &pod.Spec.Containers[0].Resources
	resources.Requests[fixture.PodENI] = resource.MustParse("1")
	resources.Limits = resources.Requests
	return pod
}

func TestAnUnsupportedNodeFiresOnlyUntilThePodsAreProtected(t *testing.T) {
	for _, protect := range []v1alpha1.Protect{v1alpha1.ProtectBoth, v1alpha1.ProtectPods} {
		t.Run(string(protect), func(t *testing.T) {
			claim := fixture.NodeClaim{Name: "newest", NodePool: "web", InstanceType: "r8a.xlarge"}
			l := newLab(t, fixture.NodePool{Name: "web"}.Object(), protecting(protect), claim.Object(), claim.Node().Object(), podENIPod())
			l.InstallWebhook(nil)
			l.InstallPodWebhook()
			manager := startReplica(t, l)
			l.Serve(manager.Replica)
			before := manager.waitFor(t, "trunkcompat_pod_webhook_working 1", "trunkcompat_webhook_working 1", unprotected+" 1", `trunkcompat_nodepools{policy="p",state="Held"} 1`)
			promtoolTest(t, before.forTwoHours(), firing("2h", `UnprotectedPods cluster="eu",policy="p"`,
				`NodePoolExposed cluster="eu",policy="p",nodepool="web"`, `OffendingNodes cluster="eu",policy="p",reason="Unsupported"`))

			kubectl(t, l, "delete", "pod/app")
			lab.Must(t, l.Create(t.Context(), podENIPod()))
			promtoolTest(t, manager.waitFor(t, isProtected, unprotected+" 0").forTwoHours(), firing("2h"))
		})
	}
}

func TestAnOutdatedAffinityFires(t *testing.T) {
	pod := podENIPod()
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: fixture.FamilyLabel, Operator: corev1.NodeSelectorOpNotIn, Values: []string{requirements.Marker, "r8a"}},
		}}},
	}}}
	pool := fixture.NodePool{Name: "web", Requirements: []fixture.Requirement{fixture.In(fixture.FamilyLabel, "r8a")}}
	l := newLab(t, pool.Object(), pinned("v1.7.16", v1alpha1.ModeEnforce), pod)
	outdated := startReplica(t, l).waitFor(t, `trunkcompat_policy_ready{policy="p",reason="OutdatedAffinity"} 0`)
	promtoolTest(t, outdated.forTwoHours(), firing("2h", `OutdatedAffinity cluster="eu",policy="p",reason="OutdatedAffinity"`))
}

func TestEnforcingUnderAReadOnlyOperatorFires(t *testing.T) {
	l := newLab(t, fixture.NodePool{Name: "web"}.Object(), pinned("v1.7.15", v1alpha1.ModeEnforce))
	readOnly := startReplica(t, l, "--read-only").waitFor(t, `trunkcompat_policy_ready{policy="p",reason="ReadOnly"} 0`)
	promtoolTest(t, readOnly.forTwoHours(),
		firing("2h", `PolicyNotWorking cluster="eu",policy="p",reason="ReadOnly"`, `NodePoolExposed cluster="eu",policy="p",nodepool="web"`))
}
