package awsfacts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/trunkcompat/trunkcompat/internal/aws/awsconfig"
)

// ClusterRole returns the ARN of the role with which EKS runs the controller. host is the cluster's API server.
func (c *Client) ClusterRole(ctx context.Context, cluster, host string) (string, error) {
	answer, err := c.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &cluster})
	if err != nil {
		return "", explain(err)
	}
	if answer.Cluster == nil || aws.ToString(answer.Cluster.RoleArn) == "" {
		return "", errors.New("eks:DescribeCluster named no role")
	}
	return *answer.Cluster.RoleArn, awsconfig.CheckEndpoint(host, aws.ToString(answer.Cluster.Endpoint))
}

// RoleARN returns the ARN of a role, which has a path that its name does not show.
func (c *Client) RoleARN(ctx context.Context, nameOrARN string) (string, error) {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN, nil
	}
	answer, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: aws.String(path.Base(nameOrARN))})
	if err != nil {
		return "", explain(err)
	}
	if answer.Role == nil {
		return "", fmt.Errorf("iam:GetRole did not describe %s", nameOrARN)
	}
	return aws.ToString(answer.Role.Arn), nil
}

// ProfileRole returns the ARN of the role in an instance profile.
func (c *Client) ProfileRole(ctx context.Context, nameOrARN string) (string, error) {
	name := path.Base(nameOrARN)
	answer, err := c.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return "", explain(err)
	}
	if answer.InstanceProfile == nil || len(answer.InstanceProfile.Roles) == 0 {
		return "", fmt.Errorf("the instance profile %s has no role", name)
	}
	return aws.ToString(answer.InstanceProfile.Roles[0].Arn), nil
}

// Simulate asks IAM which of some actions a role is denied. A refusal for want of context, or no
// verdict at all, leaves an action undecided. So does an organization's, since IAM does not say what context that lacked.
func (c *Client) Simulate(ctx context.Context, roleARN string, actions []string) (denied, undecided []string, err error) {
	question := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &roleARN, ActionNames: actions, ContextEntries: []iamtypes.ContextEntry{{
		ContextKeyName: new("aws:RequestedRegion"), ContextKeyType: iamtypes.ContextKeyTypeEnumString, ContextKeyValues: []string{c.Region},
	}}}
	results, err := collect(ctx, iam.NewSimulatePrincipalPolicyPaginator(c.iam, question),
		func(page *iam.SimulatePrincipalPolicyOutput) []iamtypes.EvaluationResult {
			return page.EvaluationResults
		})
	if err != nil {
		return nil, nil, err
	}
	for _, action := range actions {
		i := slices.IndexFunc(results, func(r iamtypes.EvaluationResult) bool {
			return strings.EqualFold(aws.ToString(r.EvalActionName), action)
		})
		switch {
		case i >= 0 && results[i].EvalDecision == iamtypes.PolicyEvaluationDecisionTypeAllowed:
		case i < 0 || len(results[i].MissingContextValues) > 0 || refusedByOrganization(results[i]):
			undecided = append(undecided, action)
		default:
			denied = append(denied, action)
		}
	}
	return denied, undecided, nil
}

func refusedByOrganization(result iamtypes.EvaluationResult) bool {
	return result.OrganizationsDecisionDetail != nil && !result.OrganizationsDecisionDetail.AllowedByOrganizations
}

// HasPodIdentity reports whether EKS Pod Identity gives a ServiceAccount a role.
func (c *Client) HasPodIdentity(ctx context.Context, cluster, namespace, serviceAccount string) (bool, error) {
	input := &eks.ListPodIdentityAssociationsInput{ClusterName: &cluster, Namespace: &namespace, ServiceAccount: &serviceAccount}
	associations, err := collect(ctx, eks.NewListPodIdentityAssociationsPaginator(c.eks, input),
		func(page *eks.ListPodIdentityAssociationsOutput) []ekstypes.PodIdentityAssociationSummary {
			return page.Associations
		})
	return len(associations) > 0, err
}
