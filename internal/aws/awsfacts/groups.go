package awsfacts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	autoscalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/trunkcompat/trunkcompat/internal/nodegroup"
)

// maxRecords is the largest page that Auto Scaling, EKS and DescribeInstanceTypes give.
const maxRecords = 100

// Listing is a cluster's node groups. Either service may fail and leave the other's groups.
type Listing struct {
	// Groups are sorted by name.
	Groups                     []nodegroup.Group
	AutoScalingErr, ManagedErr error
}

// source is a group with the descriptions that say what it launches.
type source struct {
	autoScaling *autoscalingtypes.AutoScalingGroup
	managed     *ekstypes.Nodegroup
	group       nodegroup.Group
}

// NodeGroups lists a cluster's managed node groups, and the Auto Scaling groups that are tagged as its own.
func (c *Client) NodeGroups(ctx context.Context, cluster string) Listing {
	var listing Listing
	var sources []source
	sources, listing.ManagedErr = c.managedGroups(ctx, cluster)
	owners := map[string]int{}
	for i, s := range sources {
		if resources := s.managed.Resources; resources != nil && len(resources.AutoScalingGroups) > 0 {
			owners[aws.ToString(resources.AutoScalingGroups[0].Name)] = i
		}
	}

	var all []autoscalingtypes.AutoScalingGroup
	all, listing.AutoScalingErr = collect(ctx,
		autoscaling.NewDescribeAutoScalingGroupsPaginator(c.autoScaling, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: aws.Int32(maxRecords)}),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []autoscalingtypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
	for i := range all {
		switch owner, owned := owners[aws.ToString(all[i].AutoScalingGroupName)]; {
		case owned:
			sources[owner].autoScaling = &all[i]
		case belongsTo(&all[i], cluster) && !strings.HasPrefix(aws.ToString(all[i].Status), "Delete"):
			sources = append(sources, source{autoScaling: &all[i]})
		}
	}

	_ = each(sources, func(s *source) error {
		s.describe()
		c.addLaunches(ctx, s)
		return nil
	})
	for _, s := range sources {
		listing.Groups = append(listing.Groups, s.group)
	}
	slices.SortFunc(listing.Groups, func(a, b nodegroup.Group) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Kind(), b.Kind()))
	})
	return listing
}

// managedGroups returns those that could be described, even with an error.
func (c *Client) managedGroups(ctx context.Context, cluster string) ([]source, error) {
	sources, err := collect(ctx, eks.NewListNodegroupsPaginator(c.eks, &eks.ListNodegroupsInput{ClusterName: &cluster, MaxResults: aws.Int32(maxRecords)}),
		func(page *eks.ListNodegroupsOutput) (named []source) {
			for _, name := range page.Nodegroups {
				named = append(named, source{managed: &ekstypes.Nodegroup{NodegroupName: &name}})
			}
			return named
		})
	if err != nil {
		return nil, err
	}
	err = each(sources, func(s *source) error {
		name := s.managed.NodegroupName
		s.managed = nil
		answer, err := c.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: name})
		if err == nil {
			s.managed = answer.Nodegroup
		}
		return explain(err)
	})
	return slices.DeleteFunc(sources, func(s source) bool { return s.managed == nil }), err
}

func belongsTo(group *autoscalingtypes.AutoScalingGroup, cluster string) bool {
	return slices.ContainsFunc(group.Tags, func(tag autoscalingtypes.TagDescription) bool {
		key := aws.ToString(tag.Key)
		return key == "kubernetes.io/cluster/"+cluster || key == "k8s.io/cluster-autoscaler/"+cluster ||
			(key == "eks:cluster-name" && aws.ToString(tag.Value) == cluster)
	})
}

func (s *source) describe() {
	size := func(n *int32) int { return int(aws.ToInt32(n)) }
	g := &s.group
	if m := s.managed; m != nil {
		g.Managed = &nodegroup.ManagedGroup{
			Name: aws.ToString(m.NodegroupName), ARN: aws.ToString(m.NodegroupArn), NodeRole: aws.ToString(m.NodeRole),
			Tags: m.Tags, Labels: m.Labels, Windows: strings.HasPrefix(string(m.AmiType), "WINDOWS"),
		}
		if scaling := m.ScalingConfig; scaling != nil {
			g.MinSize, g.MaxSize, g.DesiredSize = size(scaling.MinSize), size(scaling.MaxSize), size(scaling.DesiredSize)
		}
	}
	if a := s.autoScaling; a != nil {
		g.AutoScaling = &nodegroup.AutoScalingGroup{Name: aws.ToString(a.AutoScalingGroupName), Tags: nodegroup.Tags{}}
		g.MinSize, g.MaxSize, g.DesiredSize = size(a.MinSize), size(a.MaxSize), size(a.DesiredCapacity)
		for _, tag := range a.Tags {
			g.AutoScaling.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			if aws.ToString(tag.Key) == nodegroup.TagKey {
				g.AutoScaling.Propagates = aws.ToBool(tag.PropagateAtLaunch)
			}
		}
	}
}

// Apply sets our one tag. It is the only call in this package that writes.
func (c *Client) Apply(ctx context.Context, change nodegroup.Change) error {
	if change.NodegroupARN != "" {
		_, err := c.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &change.NodegroupARN, Tags: nodegroup.Tags{nodegroup.TagKey: change.Value}})
		return explain(err)
	}
	_, err := c.autoScaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []autoscalingtypes.Tag{{
		ResourceId: &change.AutoScalingGroup, ResourceType: aws.String("auto-scaling-group"),
		Key: aws.String(nodegroup.TagKey), Value: &change.Value, PropagateAtLaunch: &change.Propagate,
	}}})
	return explain(err)
}
