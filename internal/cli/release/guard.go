package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/samber/lo"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/snapshot"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// settleTime is how long an operator that left no sign of life gets to show itself.
const settleTime = 2 * time.Second

// stopOperator scales a Deployment to zero and waits until its pods are gone. It reports whether there was one to stop.
func (r releaser) stopOperator(ctx context.Context, name string) (bool, error) {
	if name == "" {
		return false, nil
	}
	var scale autoscalingv1.Scale
	err := r.cluster.AppsV1().RESTClient().Patch(types.MergePatchType).
		Namespace(r.Namespace()).Resource("deployments").Name(name).SubResource("scale").
		Body([]byte(`{"spec":{"replicas":0}}`)).Do(ctx).Into(&scale)
	if apierrors.IsNotFound(err) {
		r.Warnf("there is no Deployment %s/%s to stop", r.Namespace(), name)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot scale the Deployment %s/%s to zero: %w", r.Namespace(), name, err)
	}

	// A hook's own pod may carry the operator's labels.
	self, _ := os.Hostname()
	running := metav1.ListOptions{LabelSelector: scale.Status.Selector, FieldSelector: kube.UnfinishedPods + ",metadata.name!=" + self}
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		pods, err := r.cluster.CoreV1().Pods(r.Namespace()).List(ctx, running)
		if err != nil {
			return false, err
		}
		r.Stderr.Progress("Waiting for %s of the operator to end", text.Count(len(pods.Items), "pod"))
		return len(pods.Items) == 0, nil
	})
	if err != nil {
		return true, fmt.Errorf("the Deployment %s/%s is scaled to zero, but its pods were not seen to end: %w", r.Namespace(), name, err)
	}
	return true, nil
}

// signOfLife says what shows that the operator runs, or "" if nothing does.
func (r releaser) signOfLife(ctx context.Context) (string, error) {
	deployment, deploymentErr := r.cluster.ReadyDeployment(ctx)
	if deployment != "" {
		return "the Deployment " + deployment + " has ready replicas", nil
	}
	lease, held, leaseErr := r.cluster.Leader(ctx)
	if held {
		return fmt.Sprintf("the Lease %s/%s was renewed %s ago", lease.Namespace, kube.LeaseName, text.Age(lease.Renewed, time.Now())), nil
	}
	return "", errors.Join(deploymentErr, leaseErr)
}

// requireNoOperator fails if a running operator would put the entries back. It returns the policies that want them.
func (r releaser) requireNoOperator(ctx context.Context) ([]string, error) {
	policies, err := snapshot.List(ctx, r.cluster, kube.Policies, kube.DecodePolicy)
	if err != nil {
		return nil, err
	}
	enforcing := lo.FilterMap(policies, func(p v1alpha1.TrunkCompatibilityPolicy, _ int) (string, bool) {
		return p.Name, p.Spec.Mode != v1alpha1.ModeAudit
	})
	if len(enforcing) == 0 {
		return nil, nil
	}
	sign, err := r.signOfLife(ctx)
	if sign != "" {
		return nil, fmt.Errorf("the operator is running (%s) and would put the entries back.\n%s", sign, r.advice(enforcing))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether the operator is running: %w\n%s", err, r.advice(enforcing))
	}
	return enforcing, nil
}

// requireLasting catches an operator that runs outside the cluster without leader election.
func (r releaser) requireLasting(ctx context.Context, released, enforcing []string) error {
	r.Stderr.Progress("Checking that the entries stay away")
	select {
	case <-ctx.Done():
	case <-time.After(settleTime):
	}
	pools, err := snapshot.List(ctx, r.cluster, kube.NodePools, nodepool.Decode)
	isBack := func(pool nodepool.NodePool) bool { return slices.Contains(released, pool.Name) && pool.Managed() }
	if slices.ContainsFunc(pools, isBack) {
		return fmt.Errorf("entries are back, so an operator is running somewhere.\n%s", r.advice(enforcing))
	}
	return err
}

func (r releaser) advice(enforcing []string) string {
	return "Stop the operator first (see --stop-operator), or have it remove the entries itself:\n  " +
		r.Kubectl(append([]string{"delete", "trunkcompat"}, enforcing...)...)
}
