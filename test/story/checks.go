package story

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

type stuckClaim struct {
	name, node       string
	schedulerMessage string
}

// waitStuck waits until the controller has rejected the node that was launched for pod-eni, and Karpenter and the scheduler both find
// that it lacks pod-eni.
func (s *story) waitStuck(ctx context.Context) (stuckClaim, error) {
	var stuck stuckClaim
	err := lab.Wait(ctx, func() error {
		claims := fixture.ListOf(fixture.NodeClaimKind)
		if err := s.cluster.Client.List(ctx, claims); err != nil {
			return err
		}
		claims.Items = slices.DeleteFunc(claims.Items, func(claim unstructured.Unstructured) bool {
			return fixture.Condition(&claim, "Initialized").Status == metav1.ConditionTrue
		})
		if len(claims.Items) != 1 {
			return fmt.Errorf("%d NodeClaims are not initialized, not one", len(claims.Items))
		}
		claim := &claims.Items[0]
		launched, waiting := claim.GetLabels()[corev1.LabelInstanceTypeStable], fixture.Condition(claim, "Initialized").Reason
		if launched != newType || waiting != "ResourceNotRegistered" {
			return fmt.Errorf("NodeClaim %s has type %q and state %q", claim.GetName(), launched, waiting)
		}
		stuck.name = claim.GetName()
		stuck.node, _, _ = unstructured.NestedString(claim.Object, "status", "nodeName")

		pods, err := s.cluster.Pods(ctx, firstApp)
		if err != nil || len(pods) != 1 {
			return errors.Join(fmt.Errorf("%s has %d pods, not one", firstApp, len(pods)), err)
		}
		var refusals corev1.EventList
		err = s.cluster.Client.List(ctx, &refusals, client.MatchingFields{"reason": "Unsupported", "involvedObject.name": stuck.node})
		if err != nil || len(refusals.Items) == 0 {
			return errors.Join(fmt.Errorf("the controller has not rejected node %s", stuck.node), err)
		}
		pod := pods[0]
		for _, condition := range pod.Status.Conditions {
			if strings.Contains(condition.Message, "Insufficient "+string(fixture.PodENI)) {
				stuck.schedulerMessage, _, _ = strings.Cut(condition.Message, ". ")
				return nil
			}
		}
		return fmt.Errorf("pod %s is not waiting for pod-eni: %+v", pod.Name, pod.Status)
	})
	return stuck, err
}

func (s *story) waitGone(ctx context.Context, claimName string) error {
	return lab.Wait(ctx, func() error {
		if _, err := s.cluster.Get(ctx, fixture.NodeClaimKind, claimName); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("NodeClaim %s is not gone", claimName), err)
		}
		return nil
	})
}

type placement struct{ pod, node string }

// placements says where the running pods of ordinaryApp are.
func (s *story) placements(ctx context.Context) (all []placement, _ error) {
	pods, err := s.cluster.Pods(ctx, ordinaryApp)
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			all = append(all, placement{pod.Name, pod.Spec.NodeName})
		}
	}
	return all, err
}

// checkUndisturbed fails if a pod of ordinaryApp has moved, or if Karpenter is to replace a node.
func (s *story) checkUndisturbed(ctx context.Context) error {
	if now, err := s.placements(ctx); err != nil || !slices.Equal(now, s.healthy) {
		return errors.Join(fmt.Errorf("the pods were %v, and are %v", s.healthy, now), err)
	}
	claims := fixture.ListOf(fixture.NodeClaimKind)
	if err := errors.Join(s.cluster.WaitObserved(ctx, poolName), s.cluster.Client.List(ctx, claims)); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		if fixture.Condition(&claim, "Drifted").Status == metav1.ConditionTrue || claim.GetDeletionTimestamp() != nil {
			return fmt.Errorf("NodeClaim %s is being replaced", claim.GetName())
		}
	}
	return nil
}

// showEntry prints our entry, and checks it and the user's requirements before it.
func (s *story) showEntry(ctx context.Context, wantWholeFamily bool) error {
	pool, err := s.cluster.Get(ctx, fixture.NodePoolKind, poolName)
	if err != nil {
		return err
	}
	all := fixture.Requirements(pool)
	users, entry := all[:len(all)-1], all[len(all)-1]
	if !reflect.DeepEqual(users, s.userRequirements) || entry.Key != corev1.LabelInstanceTypeStable || entry.Operator != "In" {
		return fmt.Errorf("the pool should have the user's requirements and then ours, but has %v", all)
	}
	if !slices.Contains(entry.Values, newType) || slices.Contains(entry.Values, largerNewType) != wantWholeFamily {
		return fmt.Errorf("the entry should list %s, and %s only if %t: %v", newType, largerNewType, wantWholeFamily, entry.Values)
	}
	return s.show(ctx, "get nodepool "+poolName+" -o jsonpath={.spec.template.spec.requirements[-1]}")
}
