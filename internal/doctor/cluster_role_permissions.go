package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const controllerPolicy = "AmazonEKSVPCResourceController"

// ClusterRoleActions are what the controller needs for a trunk, and is granted without conditions.
func ClusterRoleActions() []string {
	return []string{"ec2:AttachNetworkInterface", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface"}
}

// clusterRolePermissions finds a cluster role that cannot create trunk ENIs. The controller's events
// show that without AWS, for an hour.
func clusterRolePermissions(f *Facts) ([]Finding, error) {
	role, todo := f.ClusterRole.Value, f.grantControllerPolicy()
	if slices.ContainsFunc(f.Claims.Value, func(claim plan.Claim) bool { return claim.Waiting() && f.trunkDenied(claim.Node) }) {
		todo = todo.then(fix(keepClaim))
	}
	var findings []Finding
	for _, node := range f.Nodes.Value {
		if f.trunkDenied(node.Node) {
			const message = "AWS denied the VPC Resource Controller a trunk ENI for this node (UnauthorizedOperation): " +
				"the cluster role lacks the permission."
			findings = append(findings, newFinding(Error, "Node/"+node.Name, message, todo, message, f.podsOf(f.strandedBy(node))...))
		}
	}
	// A lack of events shows nothing, since they expire. A trunk on the newest node does.
	working := f.newestHasTrunk(func(*Node) bool { return true })
	used, useUnknown := f.usesPodENI()
	if used && len(role.Denied) > 0 {
		if len(findings) == 0 && working {
			return nil, role.outweighed(role.Denied)
		}
		message := fmt.Sprintf("The cluster role is denied %s, so no new node gets a trunk ENI.", strings.Join(role.Denied, ", "))
		waiting := f.podsOf(f.Pods.Value.waitingForBranches())
		findings = append(findings, newFinding(Error, "IAMRole/"+role.Name, message, todo, standsAlone, waiting...))
	}

	unasked := cmp.Or(f.ClusterRole.Err, role.undecided(ClusterRoleActions()))
	switch {
	case len(findings) > 0:
		return findings, nil
	case len(role.Denied) > 0:
		return nil, useUnknown
	case unasked == nil, !used && useUnknown == nil, working:
		return nil, nil
	default:
		return nil, unasked
	}
}

// newestHasTrunk reports whether, among some nodes, the newest that should have a trunk has one.
func (f *Facts) newestHasTrunk(counts func(*Node) bool) bool {
	var newest *Node
	for _, node := range f.Nodes.Value {
		expected := node.PodENI > 0 || f.expectsTrunk(node)
		if expected && (newest == nil || node.Created.After(newest.Created)) && counts(node) {
			newest = node
		}
	}
	return newest != nil && newest.PodENI > 0
}

// trunkDenied reports whether a node still lacks a trunk that AWS denied it.
func (f *Facts) trunkDenied(node resolve.Node) bool {
	return node.PodENI == 0 && strings.Contains(f.nodeEvent(node, reasonTrunkFailed).Message, codeUnauthorized)
}

func (f *Facts) grantControllerPolicy() Fix {
	todo := fix("Attach the policy " + controllerPolicy + " to the cluster's IAM role.")
	if role := f.ClusterRole.Value; role.Name != "" {
		return todo.then(fix("If it has that, look for a boundary or an SCP that denies it.", role.attach(controllerPolicy)))
	}
	return todo
}

// attach returns the command that gives the role one of AWS's managed policies.
func (r Role) attach(policy string) string {
	partition := "aws"
	if parts := strings.Split(r.ARN, ":"); len(parts) > 1 {
		partition = parts[1]
	}
	return text.Command("aws", "iam", "attach-role-policy", "--role-name="+r.Name, "--policy-arn=arn:"+partition+":iam::aws:policy/"+policy)
}

// undecided names those of some actions on which the simulator gave no verdict, or returns nil.
func (r Role) undecided(actions []string) error {
	if open := lo.Intersect(actions, r.Undecided); len(open) > 0 {
		return fmt.Errorf("whether role %s may call %s depends on conditions that the simulator cannot know, "+
			"in the role's policies or its organization's", r.Name, text.List(open, text.Few))
	}
	return nil
}

// outweighed keeps a check from passing on the word of a node, since the role may have changed after its launch.
func (r Role) outweighed(denied []string) error {
	return fmt.Errorf("IAM's simulator denies role %s %s, but the newest node that depends on the role has a trunk; "+
		"check the role if it has changed since", r.Name, text.List(denied, text.Few))
}
