package lab

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// startAWSNode plays the VPC CNI with ENABLE_POD_ENI set: it asks for a trunk in each node's CNINode.
func (l *Lab) startAWSNode() {
	Must(l.t, l.Create(l.t.Context(), awsNodeDaemonSet()))
	l.runStandIn("aws-node", func(mgr manager.Manager) error {
		askForTrunk := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"features": [{"name": "SecurityGroupsForPods"}]}}`))
		return builder.ControllerManagedBy(mgr).Named("aws-node").For(fixture.Named(fixture.CNINodeKind, "")).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return reconcile.Result{}, client.IgnoreNotFound(l.Client.Patch(ctx, fixture.Named(fixture.CNINodeKind, request.Name), askForTrunk))
			}))
	})
}

func awsNodeDaemonSet() *appsv1.DaemonSet {
	labels := map[string]string{"k8s-app": "aws-node"}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "aws-node"},
		Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				HostNetwork: true,
				Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				Containers: []corev1.Container{{
					Name: "aws-node", Image: "never-pulled", Env: []corev1.EnvVar{{Name: "ENABLE_POD_ENI", Value: "true"}},
				}},
			},
		}},
	}
}
