package lab

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// addKubelet plays every instance's kubelet: it registers a Ready node, and the pods that are bound
// to that run until they are deleted.
func addKubelet(mgr manager.Manager, aws *awsapi.Server) error {
	kube := mgr.GetClient()
	registered := map[string]bool{}
	err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			for _, instance := range aws.Instances() {
				if !registered[instance.ID] && !instance.Terminated {
					registered[instance.ID] = client.IgnoreAlreadyExists(kube.Create(ctx, nodeOf(instance))) == nil
				}
			}
		}, pollInterval)
		return nil
	}))
	if err != nil {
		return err
	}
	err = builder.ControllerManagedBy(mgr).Named("kubelet-nodes").For(&corev1.Node{}).
		Complete(reconcile.AsReconciler(kube, nodeReporter{kube}))
	if err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).Named("kubelet-pods").For(&corev1.Pod{}).
		Complete(reconcile.AsReconciler(kube, podRunner{kube}))
}

func nodeOf(instance awsapi.Instance) *corev1.Node {
	node := fixture.Node{Name: instance.DNSName(), InstanceType: instance.Type.Name, Labels: map[string]string{
		corev1.LabelHostname:     instance.DNSName(),
		corev1.LabelArchStable:   instance.Type.Architecture,
		corev1.LabelTopologyZone: instance.Zone,
	}}.Object()
	node.Spec.ProviderID = "aws:///" + instance.Zone + "/" + instance.ID
	if group, inGroup := instance.Tags[nodeGroupTag]; inGroup {
		node.Labels[NodeGroupLabel] = group
		if name, dedicated := instance.Tags[fixture.DedicatedTaint]; dedicated {
			node.Spec.Taints = fixture.Dedicated(name)
		}
	} else { // Karpenter's user data has the kubelet set this taint
		node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/unregistered", Effect: corev1.TaintEffectNoExecute}}
	}
	node.Status.Capacity[corev1.ResourceCPU] = resource.MustParse(instance.Type.CPUs)
	node.Status.Capacity[corev1.ResourceMemory] = resource.MustParse(instance.Type.MemoryMiB + "Mi")
	node.Status.Capacity[corev1.ResourceEphemeralStorage] = resource.MustParse("20Gi")
	node.Status.Allocatable = node.Status.Capacity
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: instance.Address}}
	return node
}

// nodeReporter makes allocatable what others add to a node's capacity, as the controller does with pod-eni.
type nodeReporter struct{ client.Client }

func (r nodeReporter) Reconcile(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	if maps.EqualFunc(node.Status.Allocatable, node.Status.Capacity, resource.Quantity.Equal) {
		return reconcile.Result{}, nil
	}
	node.Status.Allocatable = node.Status.Capacity
	return reconcile.Result{}, client.IgnoreNotFound(r.Status().Update(ctx, node))
}

type podRunner struct{ client.Client }

func (r podRunner) Reconcile(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	var err error
	switch {
	case pod.DeletionTimestamp != nil:
		err = r.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && !waitsForBranchENI(pod):
		markRunning(pod)
		err = r.Status().Update(ctx, pod)
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// waitsForBranchENI is true until the controller has described the pod's ENI, which the VPC CNI needs for its sandbox.
func waitsForBranchENI(pod *corev1.Pod) bool {
	_, asks := pod.Spec.Containers[0].Resources.Requests[fixture.PodENI]
	return asks && pod.Annotations[string(fixture.PodENI)] == ""
}

func markRunning(pod *corev1.Pod) {
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	pod.Status.Conditions = append(pod.Status.Conditions,
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now})
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
}
