package awsfacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	autoscalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/samber/lo"
)

var errByAttributes = errors.New("it chooses its instance types by their attributes")

// launch is one kind of instance that a group can start.
type launch struct {
	instanceType, profile string
	// err says why the type is empty.
	err error
}

// addLaunches finds a group's instance types and instance profiles.
func (c *Client) addLaunches(ctx context.Context, s *source) {
	g := &s.group
	for _, l := range c.launches(ctx, s) {
		switch {
		case l.instanceType != "":
			g.InstanceTypes = append(g.InstanceTypes, l.instanceType)
		case g.WhyUntyped == "":
			g.WhyUntyped = cmp.Or(l.err, errors.New("its launch template names no instance type")).Error()
		}
		g.InstanceProfiles = append(g.InstanceProfiles, l.profile)
	}
	g.InstanceTypes = slices.Compact(slices.Sorted(slices.Values(g.InstanceTypes)))
	g.InstanceProfiles = slices.Compact(slices.Sorted(slices.Values(lo.Compact(g.InstanceProfiles))))
}

func (c *Client) launches(ctx context.Context, s *source) (launches []launch) {
	group, managed := s.autoScaling, s.managed
	mixed := lo.FromPtr(lo.FromPtr(group).MixedInstancesPolicy).LaunchTemplate
	switch {
	case managed != nil && len(managed.InstanceTypes) > 0:
		launches = lo.Map(managed.InstanceTypes, func(name string, _ int) launch { return launch{instanceType: name} })
		// Someone may have added types behind EKS's back.
		for _, override := range lo.FromPtr(mixed).Overrides {
			launches = append(launches, launch{instanceType: aws.ToString(override.InstanceType), err: errByAttributes})
		}
		return launches
	case group == nil && managed.LaunchTemplate != nil:
		template := managed.LaunchTemplate
		return []launch{c.fromTemplate(ctx, &autoscalingtypes.LaunchTemplateSpecification{
			LaunchTemplateId: template.Id, LaunchTemplateName: template.Name, Version: template.Version,
		})}
	case group == nil:
		return nil
	case mixed != nil:
		return c.fromMixedPolicy(ctx, mixed)
	case aws.ToString(group.LaunchConfigurationName) != "":
		return []launch{c.fromConfiguration(ctx, *group.LaunchConfigurationName)}
	default:
		return []launch{c.fromTemplate(ctx, group.LaunchTemplate)}
	}
}

func (c *Client) fromMixedPolicy(ctx context.Context, policy *autoscalingtypes.LaunchTemplate) []launch {
	base := c.fromTemplate(ctx, policy.LaunchTemplateSpecification)
	if len(policy.Overrides) == 0 {
		return []launch{base}
	}
	return lo.Map(policy.Overrides, func(override autoscalingtypes.LaunchTemplateOverrides, _ int) launch {
		l := base
		if override.LaunchTemplateSpecification != nil {
			l = c.fromTemplate(ctx, override.LaunchTemplateSpecification)
		}
		if override.InstanceRequirements != nil {
			l.instanceType, l.err = "", errByAttributes
		}
		l.instanceType = cmp.Or(aws.ToString(override.InstanceType), l.instanceType)
		return l
	})
}

func (c *Client) fromTemplate(ctx context.Context, template *autoscalingtypes.LaunchTemplateSpecification) launch {
	if template == nil {
		return launch{err: errors.New("it has no launch template")}
	}
	version := cmp.Or(aws.ToString(template.Version), "$Default")
	// Auto Scaling gives both the ID and the name, and EC2 refuses to be given both.
	input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: template.LaunchTemplateId, Versions: []string{version}}
	if aws.ToString(template.LaunchTemplateId) == "" {
		input.LaunchTemplateId, input.LaunchTemplateName = nil, template.LaunchTemplateName
	}
	answer, err := c.ec2.DescribeLaunchTemplateVersions(ctx, input)
	if err != nil {
		return launch{err: explain(err)}
	}
	if len(answer.LaunchTemplateVersions) == 0 || answer.LaunchTemplateVersions[0].LaunchTemplateData == nil {
		return launch{err: fmt.Errorf("its launch template has no version %s", version)}
	}
	data := answer.LaunchTemplateVersions[0].LaunchTemplateData
	profile := lo.FromPtr(data.IamInstanceProfile)
	l := launch{instanceType: string(data.InstanceType), profile: cmp.Or(aws.ToString(profile.Name), aws.ToString(profile.Arn))}
	if data.InstanceRequirements != nil {
		l.err = errByAttributes
	}
	return l
}

func (c *Client) fromConfiguration(ctx context.Context, name string) launch {
	input := &autoscaling.DescribeLaunchConfigurationsInput{LaunchConfigurationNames: []string{name}}
	answer, err := c.autoScaling.DescribeLaunchConfigurations(ctx, input)
	if err != nil {
		return launch{err: explain(err)}
	}
	if len(answer.LaunchConfigurations) == 0 {
		return launch{err: fmt.Errorf("its launch configuration %s does not exist", name)}
	}
	found := answer.LaunchConfigurations[0]
	return launch{instanceType: aws.ToString(found.InstanceType), profile: aws.ToString(found.IamInstanceProfile)}
}
