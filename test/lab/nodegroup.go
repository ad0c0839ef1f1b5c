package lab

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// NodeGroupLabel holds the name of a node's NodeGroup.
const NodeGroupLabel = "eks.amazonaws.com/nodegroup"

const nodeGroupTag = "eks:nodegroup-name"

// NodeGroup describes nodes that Karpenter does not manage, and that have none of its labels.
type NodeGroup struct {
	// InstanceType must be one that the controller gives a trunk.
	Name, InstanceType string
	// Dedicated gives the nodes the taint fixture.Dedicated(Name).
	Dedicated bool
}

// AddNode launches an instance of a group, and waits until its node has a trunk.
func (l *Lab) AddNode(ctx context.Context, group NodeGroup, zone string) (node corev1.Node, _ error) {
	tags := awsapi.Tags{nodeGroupTag: group.Name}
	if group.Dedicated {
		tags[fixture.DedicatedTaint] = group.Name
	}
	instance, err := l.AWS.Launch(group.InstanceType, zone, tags)
	if err != nil {
		return node, err
	}
	err = Wait(ctx, func() error {
		if err := l.Client.Get(ctx, client.ObjectKey{Name: instance.DNSName()}, &node); err != nil {
			return err
		}
		if branches := node.Status.Allocatable[fixture.PodENI]; branches.IsZero() {
			return fmt.Errorf("node %s has no trunk", node.Name)
		}
		return nil
	})
	return node, err
}
