package story

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var (
	//go:embed nodepool.yaml
	poolManifest string
	//go:embed policy.yaml
	policyManifest string
)

// These repeat the manifests.
const (
	poolName   = "apps"
	policyName = "default"
	stuckAfter = time.Minute
)

const (
	newType   = "r8a.xlarge"
	firstApp  = "payments"
	secondApp = "checkout"

	getPods             = "get pods -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName"
	getClaims           = "get nodeclaims"
	getControllerEvents = "get events --field-selector source=vpc-resource-controller -o custom-columns=REASON:.reason,MESSAGE:.message"
	getOperatorEvents   = "get events --field-selector reportingComponent=trunkcompat -o custom-columns=REASON:.reason,MESSAGE:.message"
)

type status = v1alpha1.TrunkCompatibilityPolicyStatus

type story struct {
	narrator
	cluster *lab.Lab

	// What earlier steps leave for later ones.
	userRequirements []fixture.Requirement
	stuck            stuckClaim
	firstNode        string
}

func (s *story) outage(ctx context.Context) error {
	s.say("EKS runs controller %s. Karpenter's own table is newer, and has r8a.", lab.BeforeR8a)
	if err := s.apply(ctx, poolManifest); err != nil {
		return err
	}
	pool, err := s.cluster.Get(ctx, fixture.NodePoolKind, poolName)
	if err != nil {
		return err
	}
	s.userRequirements = fixture.Requirements(pool)

	if err := s.deploy(ctx, firstApp); err != nil {
		return err
	}
	if s.stuck, err = s.waitStuck(ctx); err != nil {
		return err
	}
	s.say("Karpenter launched an %s and waits on it. The pod stays Pending:\n%s", newType, s.stuck.schedulerMessage)
	if err := s.show(ctx, getPods, getClaims, getControllerEvents); err != nil {
		return err
	}

	s.say("The kubectl plugin names the cause. It needs no policy and no operator.")
	report, err := s.kubectl(ctx, "trunkcompat doctor", "")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		return errors.Join(errors.New("doctor should exit 1 for its findings"), err)
	}
	if !strings.Contains(report, s.stuck.node) {
		return fmt.Errorf("doctor did not name node %s", s.stuck.node)
	}
	return nil
}

func (s *story) protect(ctx context.Context) error {
	if err := s.apply(ctx, policyManifest); err != nil {
		return err
	}
	err := s.cluster.WaitPolicy(ctx, policyName, func(got status) bool {
		return knows(got, lab.BeforeR8a) && got.ProtectedNodePoolCount == 1 && !ready(got) &&
			got.OffendingNodeCount == 1 && got.OffendingNodes[0].Name == s.stuck.node
	})
	if err != nil {
		return err
	}
	s.say("The operator has read the controller's version from its events, and reports the node.")
	if err := s.show(ctx, "get trunkcompat", "get trunkcompat -o custom-columns=OFFENDING:.status.offendingNodes[*].name,TYPE:.status.offendingNodes[*].instanceType"); err != nil {
		return err
	}
	s.say("The pool has one more requirement, which leaves r8a out. The others are untouched.")
	return s.showEntry(ctx, false)
}

func (s *story) recover(ctx context.Context) error {
	due := s.stuck.registered.Add(stuckAfter)
	s.say("Nobody touches anything. In about %s the NodeClaim will have been stuck for a minute.", max(0, time.Until(due)).Round(time.Second))
	node, err := s.waitRunning(ctx, firstApp)
	if err != nil {
		return err
	}
	if node.CreationTimestamp.Time.Before(due) {
		return fmt.Errorf("node %s came at %s, before the stuck one could be deleted at %s", node.Name, node.CreationTimestamp, due)
	}
	if instanceType(node) == newType {
		return fmt.Errorf("the pod runs on %s, which the controller should have rejected", newType)
	}
	s.firstNode = node.Name
	if err := s.waitGone(ctx, s.stuck.name); err != nil {
		return err
	}
	if err := s.cluster.WaitPolicy(ctx, policyName, ready); err != nil {
		return err
	}
	s.say("The operator deleted it, and Karpenter chose %s instead.", instanceType(node))
	return s.show(ctx, getPods, getClaims, "get trunkcompat")
}

func (s *story) catchUp(ctx context.Context) error {
	next := lab.WithR8a
	s.say("EKS moves to platform %s. The controller restarts as %s and announces itself.", lab.PlatformOf(next), next)
	s.cluster.UpgradeEKS(next)
	if err := s.cluster.WaitPolicy(ctx, policyName, func(got status) bool { return knows(got, next) && ready(got) }); err != nil {
		return err
	}
	if err := s.show(ctx, "get trunkcompat"); err != nil {
		return err
	}
	if err := s.showEntry(ctx, true); err != nil {
		return err
	}

	if err := s.deploy(ctx, secondApp); err != nil {
		return err
	}
	if err := s.waitRunningOn(ctx, secondApp, newType); err != nil {
		return err
	}
	if first, err := s.waitRunning(ctx, firstApp); err != nil || first.Name != s.firstNode {
		return errors.Join(fmt.Errorf("the first pod has left node %s", s.firstNode), err)
	}
	s.say("It runs on an %s, and the first pod was not disturbed.", newType)
	return s.show(ctx, getPods, getClaims)
}

func (s *story) deploy(ctx context.Context, name string) error {
	if err := s.cluster.WaitObserved(ctx, poolName); err != nil {
		return err
	}
	s.say("Deployment %s arrives. A SecurityGroupPolicy selects its pod, so the controller's\nwebhook adds a request for %s.", name, fixture.PodENI)
	return s.cluster.Create(ctx, fixture.Workload{Name: name, CPU: "3", SecurityGroup: true}.Deployment())
}

// waitRunning returns the node of a Deployment's one pod.
func (s *story) waitRunning(ctx context.Context, name string) (*corev1.Node, error) {
	nodes, err := s.cluster.WaitRunning(ctx, name, 1)
	return &nodes[0], err
}

func (s *story) waitRunningOn(ctx context.Context, name, wantType string) error {
	node, err := s.waitRunning(ctx, name)
	if err == nil && instanceType(node) != wantType {
		return fmt.Errorf("%s runs on %s, not on %s", name, instanceType(node), wantType)
	}
	return err
}

func knows(got status, release string) bool {
	return got.Controller != nil && got.Controller.Version == release && got.Controller.Source == v1alpha1.SourceNodeEvent &&
		got.Platform != nil && got.Platform.PlatformVersion == lab.PlatformOf(release)
}

func ready(got status) bool {
	return meta.IsStatusConditionTrue(got.Conditions, v1alpha1.ConditionReady)
}

func instanceType(node *corev1.Node) string { return node.Labels[corev1.LabelInstanceTypeStable] }
