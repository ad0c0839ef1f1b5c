package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// duty is something that a node does with its role.
type duty struct {
	what    string
	actions []string
	// policy is AWS's managed policy for it, if there is one.
	policy string
}

var (
	joining = duty{"join the cluster", []string{"ec2:DescribeInstances"}, "AmazonEKSWorkerNodePolicy"}
	pulling = duty{"pull images from ECR", []string{
		"ecr:BatchGetImage", "ecr:GetAuthorizationToken", "ecr:GetDownloadUrlForLayer",
	}, "AmazonEC2ContainerRegistryPullOnly"}
	cniIPv4 = duty{"run the VPC CNI", []string{
		"ec2:AssignPrivateIpAddresses", "ec2:AttachNetworkInterface", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface",
		"ec2:DescribeInstanceTypes", "ec2:DescribeNetworkInterfaces", "ec2:DetachNetworkInterface",
		"ec2:ModifyNetworkInterfaceAttribute", "ec2:UnassignPrivateIpAddresses",
	}, "AmazonEKS_CNI_Policy"}
	cniIPv6 = duty{"run the VPC CNI", []string{"ec2:AssignIpv6Addresses", "ec2:DescribeInstanceTypes", "ec2:DescribeNetworkInterfaces"}, ""}
)

// NodeRoleActions lists every action that a node role may need.
func NodeRoleActions() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(joining.actions, pulling.actions, cniIPv4.actions, cniIPv6.actions))))
}

// nodeRolePermissions finds node roles that cannot join, run the CNI or pull images.
func nodeRolePermissions(f *Facts) ([]Finding, error) {
	cni := cniIPv4
	ipv6, familyUnknown := f.cniSwitch(enableIPv6)
	if ipv6 {
		cni = cniIPv6
	}
	// A cluster without the VPC CNI has another, which is not ours to judge.
	cniElsewhere := f.CNIHasRole.Value || IsNotInstalled(f.CNI.Err)
	cniUnknown := cmp.Or(familyUnknown, f.CNIHasRole.Err)

	var findings []Finding
	unread := f.NodeRoles.Err
	for _, role := range f.NodeRoles.Value {
		duties := []duty{joining, pulling}
		switch {
		case cniElsewhere:
		case cniUnknown == nil:
			duties = append(duties, cni)
		case len(lo.Intersect(cni.actions, role.Denied)) > 0:
			const doubt = "role %s lacks some of the VPC CNI's actions, and whether aws-node needs them is unknown: %w"
			unread = cmp.Or(unread, fmt.Errorf(doubt, role.Name, cniUnknown))
		}
		for _, d := range duties {
			unread = cmp.Or(unread, role.undecided(d.actions))
		}
		switch failed := slices.DeleteFunc(duties, func(d duty) bool { return len(lo.Intersect(d.actions, role.Denied)) == 0 }); {
		case len(failed) == 0:
		case roleShownByNodes(f, role):
			unread = cmp.Or(unread, role.outweighed(lo.Intersect(failed[0].actions, role.Denied)))
		default:
			findings = append(findings, deniedNodeRole(role, failed))
		}
	}
	return findings, unread
}

// roleShownByNodes reports whether the role's newest node has a trunk, for which it had to join, pull the VPC CNI and run it.
func roleShownByNodes(f *Facts, role Role) bool {
	return f.newestHasTrunk(func(node *Node) bool {
		class, group := f.indexed().pools[node.NodePool].Pool.NodeClass, node.Labels["eks.amazonaws.com/nodegroup"]
		return slices.Contains(role.UsedBy, "EC2NodeClass/"+class) || slices.Contains(role.UsedBy, "Nodegroup/"+group)
	})
}

func deniedNodeRole(role Role, failed []duty) Finding {
	todo := fix("Grant those actions. If the role has them, look for a boundary or an SCP that denies them.")
	var clauses []string
	for _, d := range failed {
		clauses = append(clauses, fmt.Sprintf("%s (%s)", d.what, strings.Join(lo.Intersect(d.actions, role.Denied), ", ")))
		if d.policy != "" {
			todo.Commands = append(todo.Commands, role.attach(d.policy))
		}
	}
	message := fmt.Sprintf("The nodes of %s have this role, which is denied what they need to %s.",
		text.List(role.UsedBy, text.Few), strings.Join(clauses, ", and to "))
	return newFinding(Error, "IAMRole/"+role.Name, message, todo, standsAlone)
}
