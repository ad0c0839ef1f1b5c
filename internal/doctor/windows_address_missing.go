package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// windowsAddressMissing finds Windows pods that wait for PrivateIPv4Address although the controller knows their nodes' types.
func windowsAddressMissing(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, pod := range f.Pods.Value.Pending {
		if pod.WindowsAddress && pod.unserved(f.Now) {
			findings = append(findings, windowsPodUnserved(f, pod))
		}
	}
	starved := lo.Filter(f.Pods.Value.Waiting, func(d *Demand, _ int) bool { return d.WindowsAddress && !f.someNodeHasRoom(d) })
	if len(starved) == 0 {
		return findings, cmp.Or(f.Pods.Err, f.Nodes.Err)
	}
	for i := range f.Nodes.Value {
		node := &f.Nodes.Value[i]
		if !node.Windows || node.OtherCompute || node.Deleting || f.policyOf(node.NodePool).CannotServe(node.Node) {
			continue
		}
		if waiting := slices.DeleteFunc(f.waitingFor(node), func(d *Demand) bool { return !slices.Contains(starved, d) }); len(waiting) > 0 {
			findings = append(findings, windowsNodeWithoutAddress(f, node, waiting))
		}
	}
	return findings, cmp.Or(f.Pods.Err, f.Nodes.Err)
}

func windowsNodeWithoutAddress(f *Facts, node *Node, waiting []*Demand) Finding {
	finding := Finding{Severity: Error, Object: "Node/" + node.Name, Pods: f.podsOf(waiting)}
	if node.PrivateIPv4 > 0 {
		finding.Severity = Warning
		finding.Message = fmt.Sprintf("All %d addresses of this %s are taken, and %s waiting for PrivateIPv4Address.", node.PrivateIPv4, node.InstanceType, describePods(waiting))
		finding.Fix = fix("Add nodes, use a larger type, or set enable-windows-prefix-delegation in the ConfigMap kube-system/amazon-vpc-cni.")
	} else {
		finding.Message = text.Sentences(fmt.Sprintf("The controller has given this Windows node no PrivateIPv4Address, and %s waiting for one. Its type %s is not known to be the cause.",
			describePods(waiting), node.InstanceType), quote("The controller", f.nodeEvent(node.Node, resolve.ReasonUnsupported).Message))
		if finding.Fix = f.enableWindows(); f.Now.Sub(node.Created) <= trunkLimit {
			finding.Severity, finding.Message = Warning, finding.Message+" The node may still be starting."
		}
	}
	finding.Cause = finding.Message
	return finding
}

func windowsPodUnserved(f *Facts, pod *Pod) Finding {
	said, todo := quote("The controller", pod.Events.latestOf(reasonAddressFailed).Message), f.enableWindows()
	if said != "" {
		todo = fix("The controller gets no address from EC2. Check that the subnet has free addresses, or under prefix delegation free /28 blocks, and that the cluster's IAM role has the policy "+
			controllerPolicy+".", f.listSubnets(f.node(pod.Node))...)
	}
	message := fmt.Sprintf("This pod in namespace %s has waited %s on node %s for its PrivateIPv4Address.", pod.Namespace, text.Age(pod.Bound, f.Now), pod.Node)
	return pod.finding(Error, text.Sentences(message, said), todo, todo.Advice)
}

func (f *Facts) enableWindows() Fix {
	return fix(`Check that this ConfigMap has enable-windows-ipam: "true", and that the cluster's IAM role has the policy `+controllerPolicy+".",
		f.kubectl("get", "configmap", "amazon-vpc-cni", "--namespace", "kube-system", "-o", "yaml"))
}
