package nodeclaim

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
)

// recreatePods returns how long the limit on deletions makes the next pod wait, if it does.
func (r *Reconciler) recreatePods(
	ctx context.Context, pool nodepool.NodePool, recreations []plan.Recreation, scan plan.PodScan,
) (wait time.Duration, errs []error) {
	if len(recreations) == 0 {
		return 0, nil
	}
	if err := r.Store.ReserveRecreations(ctx, recreations); err != nil {
		return 0, []error{fmt.Errorf("note which pods it deletes: %w", err)}
	}
	if r.tried == nil || !r.triedFrom.Equal(scan.Ended) {
		r.tried, r.triedFrom = map[plan.PodIdentity]bool{}, scan.Ended
	}
	for _, recreation := range recreations {
		pod := recreation.Pod
		if r.tried[pod] {
			continue
		}
		if wait, r.recreated = plan.NextDeletion(r.recreated, plan.MaxRecreations, r.Clock.Now()); wait > 0 {
			break
		}
		// After a conflict, the next list shows what has become of the pod.
		err := r.API.DeletePod(ctx, pod)
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = append(errs, fmt.Errorf("delete pod %s/%s: %w", pod.Namespace, pod.Name, err))
			continue
		}
		if r.tried[pod] = true; err == nil {
			related := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
			r.announce(ctx, pool, related, nodepool.EventPodRecreated, report.Recreated(recreation))
		}
	}
	return wait, errs
}

func (r *Reconciler) changeTaints(ctx context.Context, pool nodepool.NodePool, recovery plan.Recovery) (errs []error) {
	note := func(node, reason, message string, changed bool, err error) {
		if changed {
			r.announce(ctx, pool, &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node}, reason, message)
		} else if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("change the taints of node %s: %w", node, err))
		}
	}
	for _, claim := range recovery.Tainted {
		changed, err := r.API.TaintNode(ctx, claim.Node.Name, r.Clock.Now())
		note(claim.Node.Name, nodepool.EventNodeTainted, report.Tainted(claim), changed, err)
	}
	for _, node := range recovery.Untainted {
		changed, err := r.API.UntaintNode(ctx, node)
		note(node, nodepool.EventNodeUntainted, report.Untainted(node), changed, err)
	}
	return errs
}

func (r *Reconciler) announce(ctx context.Context, pool nodepool.NodePool, related *corev1.ObjectReference, reason, message string) {
	log.FromContext(ctx).Info(message)
	pool.Record(r.Recorder, related, corev1.EventTypeNormal, reason, message)
}
