package story

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	ordinaryApp = "reports"
	thirdApp    = "billing"

	getPodsProtected = `get trunkcompat ` + policyName + ` -o jsonpath={.status.conditions[?(@.type=="PodsProtected")].message}`
)

func (s *story) protectPods(ctx context.Context) error {
	s.cluster.AWS.Discount(lab.NewerType)
	s.say("Now %s is the cheapest, and controller %s does not support it. The pool's entry\n"+
		"closes it even to pods that need no trunk. With protect: Pods, a webhook gives a node\n"+
		"affinity to just the pods that do.", lab.NewerType, lab.WithR8a)
	if err := s.takeEntryOff(ctx); err != nil {
		return err
	}

	s.say("Deployment %s arrives. It has no security group.", ordinaryApp)
	if err := s.cluster.Create(ctx, fixture.Workload{Name: ordinaryApp, CPU: "3"}.Deployment()); err != nil {
		return err
	}
	if err := s.waitRunningOn(ctx, ordinaryApp, lab.NewerType); err != nil {
		return err
	}
	if err := s.deploy(ctx, thirdApp); err != nil {
		return err
	}
	if err := errors.Join(s.waitRunningOn(ctx, thirdApp, newType), s.cluster.WaitPolicy(ctx, policyName, ready)); err != nil {
		return err
	}
	s.say("In the same pool, %s runs on an %s and %s on an %s.", ordinaryApp, lab.NewerType, thirdApp, newType)
	if err := s.show(ctx, getPods, getClaims, "get trunkcompat"); err != nil {
		return err
	}
	s.say("The operator recorded an event for each change.")
	return s.show(ctx, getOperatorEvents)
}

// takeEntryOff sets protect to Pods, and does what the status then asks for.
func (s *story) takeEntryOff(ctx context.Context) error {
	if err := s.show(ctx, "patch trunkcompat "+policyName+` --type=merge -p {"spec":{"protect":"Pods"}}`); err != nil {
		return err
	}
	err := s.cluster.WaitPolicy(ctx, policyName, func(got status) bool {
		pods := meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionPodsProtected)
		return pods != nil && pods.Reason == v1alpha1.ReasonUnprotectedPods && strings.Contains(pods.Message, firstApp) && strings.Contains(pods.Message, secondApp)
	})
	if err != nil {
		return err
	}
	s.say("The entry stays while older pods lack the affinity.")
	if err := s.show(ctx, getPodsProtected, "rollout restart deployment/"+firstApp+" deployment/"+secondApp); err != nil {
		return err
	}
	err = lab.Wait(ctx, func() error {
		pool, err := s.cluster.Get(ctx, fixture.NodePoolKind, poolName)
		if got := fixture.Requirements(pool); err == nil && !reflect.DeepEqual(got, s.userRequirements) {
			return fmt.Errorf("the pool should have only the user's requirements, but has %v", got)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.say("The new pods have it, so the operator has taken the entry off.")
	return s.cluster.WaitObserved(ctx, poolName)
}
