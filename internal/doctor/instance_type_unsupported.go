package doctor

import (
	"cmp"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// instanceTypeUnsupported finds nodes that the controller does not know, Karpenter's or not.
func instanceTypeUnsupported(f *Facts) ([]Finding, error) {
	var findings []Finding
	policies := map[string]*plan.Policy{}
	awaited := map[string]bool{}
	for _, claim := range f.Claims.Value {
		awaited[claim.NodeName] = claim.Waiting() && !claim.Deleting
	}
	var doubt error
	for _, node := range f.Nodes.Value {
		if policies[node.NodePool] == nil {
			policies[node.NodePool] = f.judgeOf(node.NodePool)
		}
		switch policy := policies[node.NodePool]; {
		case policy.ProtectsPods() && !awaited[node.Name] && f.podsProtectedIn(node.NodePool):
			// The affinity keeps every pod that needs a trunk off such a node.
		case policy.CannotServe(node.Node):
			findings = append(findings, unsupportedNode(f, policy, node.Node, awaited[node.Name]))
		case doubt == nil && f.awaitsTrunk(node.Node) && policy.Judge(node.InstanceType).InDoubt:
			doubt = fmt.Errorf("nodes of type %s cannot be judged, because %s", node.InstanceType, whyInDoubt(policy))
		}
	}
	return findings, cmp.Or(f.Nodes.Err, f.versionUnknown(), doubt)
}

func unsupportedNode(f *Facts, policy *plan.Policy, node resolve.Node, awaited bool) Finding {
	effect := "It gets no trunk ENI, so no pod with security groups can run on it."
	if node.Windows {
		effect = "It runs Windows and gets no IP addresses, so no pod can run on it."
	}
	replace := "replace the node"
	if awaited {
		effect, replace = effect+" Karpenter goes on waiting for it, and launches no other.", "delete the node's NodeClaim"
	}
	message := fmt.Sprintf("This node is of type %s, which %s. %s", node.InstanceType, whyUnsupported(policy, node.InstanceType), effect)
	if first := f.Planner.Explain(node.InstanceType).First; first != nil && policy.Controller.Known() &&
		first.Version.Compare(policy.Controller.Releases[0].Version) > 0 {
		message += fmt.Sprintf(" Support starts with %s, which EKS installs in its own time.", first.Version)
	}

	todo := fix("Take " + node.InstanceType + " out of the node's group or launch template, and replace the node.")
	_, pool := f.assess(node.NodePool)
	switch _, exists := f.pool(node.NodePool); {
	case pool.PodsOnly && awaited:
		todo = fix(report.StuckWithoutEntry(pool))
	case pool.PodsOnly, pool.Pods.Gap != plan.PodsNotAskedFor && !awaited:
		todo = fix("Other pods may use this node. "+report.Pods(policy, pool.Pods), f.plugin("status"))
	case f.mayLaunch(node.NodePool, node.InstanceType):
		todo = fix(fmt.Sprintf("Keep NodePool %s from launching %s, and then %s. To see what a policy would do:", node.NodePool, node.InstanceType, replace),
			f.plugin("plan"))
	case exists:
		todo = fix(fmt.Sprintf("NodePool %s no longer launches %s, so %s unless that is under way.", node.NodePool, node.InstanceType, replace))
	}
	return Finding{Severity: Error, Object: "Node/" + node.Name, Message: message, Fix: todo, Cause: message + todo.Advice}
}
