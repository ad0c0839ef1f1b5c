package e2e_test

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// prefersSpot is a preference that a pool of poolOf cannot meet.
func prefersSpot() *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "karpenter.sh/capacity-type", Operator: corev1.NodeSelectorOpIn, Values: []string{"spot"}}},
		}}},
	}}
}

// Karpenter gives up all of a pod's required terms but the last before it gives up a preference.
func unmeetablePreferencesStrandNoPod(t *testing.T, l *lab.Lab) {
	const name = "preferences"
	createPodsOnlyPool(t, l, poolOf(name, families("r7a", "r8a"), sizes("xlarge")))
	// The pool has only on-demand nodes, and the lab only one zone.
	for _, step := range []struct {
		workload string
		prefers  corev1.Affinity
	}{
		{"prefers-spot", *prefersSpot()},
		{"prefers-another-zone", corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:   corev1.LabelTopologyZone,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{fixture.WorkloadLabel: "prefers-spot"}},
			}}},
		}}},
	} {
		deployment := withSecurityGroup(fillsANode(name, step.workload)).Deployment()
		deployment.Spec.Template.Spec.Affinity = &step.prefers
		lab.Must(t, l.Create(t.Context(), deployment))
		waitRunning(t, l, step.workload)
	}
	expectLaunched(t, l, name, "r7a.xlarge", "r7a.xlarge")
}

// The API server calls webhook configurations in the order of their names, and it is the controller's that adds pod-eni.
func earlierWebhookMissesThePod(t *testing.T, l *lab.Lab) {
	// A pod with this label goes to the copy, and any other to ours.
	const toCopy = "to-copy"
	selected := withSecurityGroup(workloadOn(modesPool, "selected")).Pod()
	asksItself := workloadOn(modesPool, "asks-itself").Pod()
	one := corev1.ResourceList{fixture.PodENI: resource.MustParse("1")}
	asksItself.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: one, Limits: one}
	admitted := func(pod *corev1.Pod, wantAffinity bool) func() error {
		return func() error {
			pod := pod.DeepCopy()
			if err := l.Client.Create(t.Context(), pod, client.DryRunAll); err != nil {
				return err
			}
			if _, asks := pod.Spec.Containers[0].Resources.Requests[fixture.PodENI]; !asks || (pod.Spec.Affinity != nil) != wantAffinity {
				return fmt.Errorf("pod %s requests pod-eni: %t, and has the affinity: %t", pod.Name, asks, pod.Spec.Affinity != nil)
			}
			return nil
		}
	}
	lab.Eventually(t, admitted(selected, true))

	selected.Labels[toCopy], asksItself.Labels[toCopy] = "true", "true"
	kubectl(t, l, "patch", "mutatingwebhookconfiguration", lab.PodWebhookName, "--type=json", "-p",
		`[{"op": "add", "path": "/webhooks/0/objectSelector", "value": {"matchExpressions": [{"key": "`+toCopy+`", "operator": "DoesNotExist"}]}}]`)
	lab.Eventually(t, admitted(asksItself, false))

	earlier := &admissionv1.MutatingWebhookConfiguration{}
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKey{Name: lab.PodWebhookName}, earlier))
	earlier.ObjectMeta = metav1.ObjectMeta{Name: "trunkcompat-pods"}
	earlier.Webhooks[0].ObjectSelector.MatchExpressions[0].Operator = metav1.LabelSelectorOpExists
	lab.Must(t, l.Create(t.Context(), earlier))
	lab.Eventually(t, admitted(asksItself, true)) // so the copy works
	lab.Must(t, admitted(selected, false)())
}
