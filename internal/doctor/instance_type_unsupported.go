package doctor

import (
	"cmp"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
)

// instanceTypeUnsupported finds nodes that the controller does not know, Karpenter's or not.
func instanceTypeUnsupported(f *Facts) ([]Finding, error) {
	var findings []Finding
	policies := map[string]*plan.Policy{}
	var doubt error
	for i := range f.Nodes.Value {
		node := &f.Nodes.Value[i]
		if policies[node.NodePool] == nil {
			policies[node.NodePool] = f.judgeOf(node.NodePool)
		}
		claim, _ := f.claimOf(node.Name)
		switch policy, awaited := policies[node.NodePool], claim.Waiting() && !claim.Deleting; {
		case policy.ProtectsPods() && !awaited && f.podsProtectedIn(node.NodePool):
			// The affinity keeps every pod that needs a trunk off such a node.
		case policy.CannotServe(node.Node):
			findings = append(findings, unsupportedNode(f, policy, node, claim, awaited))
		case doubt == nil && f.awaitsTrunk(node.Node):
			doubt = f.inDoubt(node.Node)
		}
	}
	return findings, cmp.Or(f.Nodes.Err, f.versionUnknown(), doubt)
}

func unsupportedNode(f *Facts, policy *plan.Policy, node *Node, claim plan.Claim, awaited bool) Finding {
	finding := Finding{Severity: Error, Object: "Node/" + node.Name}
	effect := "It gets no trunk ENI, so no pod with security groups can run on it."
	if node.Windows {
		effect = "It runs Windows and gets no IP addresses, so no pod can run on it."
	}
	switch {
	case awaited:
		effect += " Karpenter goes on waiting for it, and launches no other."
		finding.Fix, finding.Pods = freeClaim(f, claim), f.podsOf(f.strandedBy(node))
	case claim.Name != "" && !node.Windows:
		// Karpenter launches other nodes for such pods, so none waits for this one.
		finding.Severity, finding.Fix = Warning, retireNode(f, policy, node)
	default:
		finding.Fix, finding.Pods = retireNode(f, policy, node), f.podsOf(f.strandedBy(node))
	}
	finding.Message = fmt.Sprintf("This node is of type %s %s", f.unsupportedType(policy, node.InstanceType), effect)
	finding.Cause = finding.Message + finding.Fix.Advice
	return finding
}

// retireNode is the advice for an unsupported node that Karpenter does not wait for.
func retireNode(f *Facts, policy *plan.Policy, node *Node) Fix {
	_, pool := f.assess(node.NodePool)
	switch _, exists := f.pool(node.NodePool); {
	case pool.PodsOnly, pool.Pods.Gap != plan.PodsNotAskedFor:
		return fix("Other pods may use this node. "+report.Pods(policy, pool.Pods), f.plugin("status"))
	case f.mayLaunch(node.NodePool, node.InstanceType):
		return fix(fmt.Sprintf("NodePool %s can launch %s again.", node.NodePool, node.InstanceType)).then(f.protectPool(node.NodePool))
	case exists:
		return fix(fmt.Sprintf("NodePool %s no longer launches %s, so Karpenter replaces the node as its disruption budgets allow.", node.NodePool, node.InstanceType))
	default:
		return fix("Take " + node.InstanceType + " out of the node's group or launch template, and replace the node.")
	}
}
