package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

func isOurTaint(taint corev1.Taint) bool { return taint.Key == v1alpha1.NoTrunkTaint }

func taintedAt(node *corev1.Node) time.Time {
	taint, found := lo.Find(node.Spec.Taints, isOurTaint)
	if !found {
		return time.Time{}
	}
	return cmp.Or(taint.TimeAdded, &node.CreationTimestamp).UTC()
}

// TaintNode puts our taint on a node, unless it has that already, or has got its trunk meanwhile.
func (c *Client) TaintNode(ctx context.Context, name string, now time.Time) (changed bool, _ error) {
	return c.changeTaints(ctx, name, func(node *corev1.Node) []corev1.Taint {
		if slices.ContainsFunc(node.Spec.Taints, isOurTaint) || DecodeNode(node).Served() {
			return node.Spec.Taints
		}
		ours := corev1.Taint{Key: v1alpha1.NoTrunkTaint, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now}}
		return append(node.Spec.Taints, ours)
	})
}

// UntaintNode takes our taint off a node.
func (c *Client) UntaintNode(ctx context.Context, name string) (changed bool, _ error) {
	return c.changeTaints(ctx, name, func(node *corev1.Node) []corev1.Taint {
		return slices.DeleteFunc(slices.Clone(node.Spec.Taints), isOurTaint)
	})
}

// changeTaints writes under an optimistic lock, since a patch replaces the whole list.
func (c *Client) changeTaints(ctx context.Context, name string, wanted func(*corev1.Node) []corev1.Taint) (changed bool, _ error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var patch struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     struct {
				Taints []corev1.Taint `json:"taints"`
			} `json:"spec"`
		}
		patch.Metadata.ResourceVersion, patch.Spec.Taints = node.ResourceVersion, wanted(node)
		if len(patch.Spec.Taints) == len(node.Spec.Taints) {
			return nil
		}
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = c.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
		changed = err == nil
		return err
	})
	return changed, err
}
