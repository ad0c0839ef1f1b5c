package release

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// untaintAll takes our taint off every node, and names those that had it. It goes on after a failure.
func (r releaser) untaintAll(ctx context.Context) ([]string, error) {
	untainted := []string{}
	var failures []error
	_, err := kube.Each(ctx, r.cluster.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) error {
		if kube.DecodeNode(node).Tainted.IsZero() {
			return nil
		}
		if changed, err := r.cluster.UntaintNode(ctx, node.Name); changed {
			untainted = append(untainted, node.Name)
		} else if err != nil && !apierrors.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("node %s: %w", node.Name, err))
		}
		return nil
	})
	if err != nil {
		failures = append(failures, fmt.Errorf("cannot list nodes, to take the operator's taint off them: %w", err))
	}
	return untainted, errors.Join(failures...)
}
