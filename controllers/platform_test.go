package controllers_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestEKSFailuresChangeNoPoolAndDelayNothing(t *testing.T) {
	w := newWorld(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	// A hang then outlasts the test, so a reconcile that waited for it would fail.
	w.eksTimeout = time.Hour
	w.eks.SetPlatform("1.34", "eks.14")
	w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
	w.pool("web")
	w.policy("default", "")
	w.start().await("default", ready(v1alpha1.ReasonProtected), version("v1.7.15", v1alpha1.SourcePlatformVersion))

	for i, c := range []struct {
		name, platform, says string
		fault                awsapi.Fault
	}{
		{"nil-fields", "", "no version", awsapi.NoFault},
		{"denied", "eks.1", "AccessDenied", awsapi.Denied},
		{"throttled", "eks.1", "failed with T", awsapi.Throttled},
		{"outposts", "eks-local-outposts.5", "eks-local-outposts.5", awsapi.NoFault},
		// The question is still open, so the status keeps the last answer while the new pool is protected.
		{"hang", "eks.1", "eks-local-outposts.5", awsapi.Hang},
	} {
		w.eks.SetPlatform("1.33", c.platform)
		w.eks.Fail(awsapi.DescribeCluster, c.fault)
		calls := w.eks.Count(awsapi.DescribeCluster)
		w.patch(named("default"), fmt.Sprintf(`{"spec":{"interval":"%dm"}}`, 20+i))
		lab.Eventually(t, func() error {
			if w.eks.Count(awsapi.DescribeCluster) == calls {
				return errors.New("EKS has not been asked")
			}
			return nil
		})
		w.pool(c.name)
		w.awaitEntry(c.name, "m5.large")
		allProtected := func(s status) bool { return int(s.ProtectedNodePoolCount) == i+2 }
		s := w.await("default", allProtected, mentions(c.says), version("v1.7.15", v1alpha1.SourcePlatformVersion))
		if s.Platform.PlatformVersion != "eks.14" || w.getPool("web").GetGeneration() != 2 {
			t.Errorf("%s changed the platform or the pool: %+v", c.name, s.Platform)
		}
	}

	w.eksTimeout = 200 * time.Millisecond
	w.start().await("default", mentions("DescribeCluster timed out"), version("v1.7.15", v1alpha1.SourcePlatformVersion))
}

func TestClusterNameAndRegionAreDiscovered(t *testing.T) {
	cniNode := fixture.Named(kube.CNINodes.GroupVersion().WithKind("CNINode"), "node")
	cniNode.Object["spec"] = map[string]any{"tags": map[string]any{"cluster.k8s.amazonaws.com/name": awsapi.ClusterName}}
	labels := map[string]string{"app.kubernetes.io/name": "karpenter"}
	karpenter := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "autoscaler", Namespace: "kube-system", Labels: labels},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Name: "controller", Image: "karpenter", Env: []corev1.EnvVar{{Name: "CLUSTER_NAME", Value: awsapi.ClusterName}}},
			}},
		}},
	}
	for name, source := range map[string]client.Object{"from a CNINode": cniNode, "from Karpenter": karpenter} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			t.Setenv("AWS_REGION", "")
			w.clusterName = ""
			w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
			w.policy("default", "")
			w.start().await("default", mentions("--cluster-name"))

			w.create(source, fixture.Node{Name: "node", InstanceType: "m5.large"}.Object())
			w.start().await("default", version("v1.6.1", v1alpha1.SourcePlatformVersion))
		})
	}
}
