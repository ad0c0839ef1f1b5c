package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const roleHasPolicy = "that the cluster's IAM role has the policy " + controllerPolicy + "."

// windowsAddressMissing finds Windows pods that wait for PrivateIPv4Address although the controller knows their nodes' types.
func windowsAddressMissing(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, pod := range f.Pods.Value.Pending {
		if pod.WindowsAddress && pod.unserved(f.Now) {
			findings = append(findings, windowsPodUnserved(f, pod))
		}
	}
	if !slices.ContainsFunc(f.Pods.Value.Waiting, func(d *Demand) bool { return d.WindowsAddress && !f.someNodeHasRoom(d) }) {
		return findings, cmp.Or(f.Pods.Err, f.Nodes.Err)
	}
	for _, node := range f.Nodes.Value {
		if !node.Windows || node.OtherCompute || node.Deleting || f.policyOf(node.NodePool).CannotServe(node.Node) {
			continue
		}
		if waiting := slices.DeleteFunc(f.waitingFor(node), f.someNodeHasRoom); len(waiting) > 0 {
			findings = append(findings, windowsNodeWithoutAddress(f, node, waiting))
		}
	}
	return findings, cmp.Or(f.Pods.Err, f.Nodes.Err)
}

func windowsNodeWithoutAddress(f *Facts, node *Node, waiting []*Demand) Finding {
	object, pods := "Node/"+node.Name, f.podsOf(waiting)
	if node.PrivateIPv4 > 0 {
		message := fmt.Sprintf("All %d addresses of this %s are taken, and %s waiting for PrivateIPv4Address.",
			node.PrivateIPv4, node.InstanceType, describePods(waiting))
		todo := fix("Add nodes, use a larger type, or set enable-windows-prefix-delegation in the ConfigMap kube-system/amazon-vpc-cni.")
		return newFinding(Warning, object, message, todo, message, pods...)
	}
	lack := fmt.Sprintf("The controller has given this Windows node no PrivateIPv4Address, and %s waiting for one. "+
		"Its type %s is not known to be the cause.", describePods(waiting), node.InstanceType)
	severity, message := Error, text.Sentences(lack, quote("The controller", f.nodeEvent(node.Node, resolve.ReasonUnsupported).Message))
	if f.Now.Sub(node.Created) <= trunkLimit {
		severity, message = Warning, message+" The node may still be starting."
	}
	return newFinding(severity, object, message, f.enableWindows(), message, pods...)
}

func windowsPodUnserved(f *Facts, pod *Pod) Finding {
	said, todo := quote("The controller", pod.Events.latestOf(reasonAddressFailed).Message), f.enableWindows()
	if said != "" {
		todo = fix("The controller gets no address from EC2. Check that the subnet has free addresses, "+
			"or under prefix delegation free /28 blocks, and "+roleHasPolicy, f.listSubnets(f.node(pod.Node))...)
	}
	return pod.finding(Error, text.Sentences(pod.waited(f.Now, "PrivateIPv4Address"), said), todo, todo.Advice)
}

func (f *Facts) enableWindows() Fix {
	return fix(`Check that this ConfigMap has enable-windows-ipam: "true", and `+roleHasPolicy,
		f.kubectl("get", "configmap", "amazon-vpc-cni", "--namespace", "kube-system", "-o", "yaml"))
}
