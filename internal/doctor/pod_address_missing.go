package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// noAddress is in the kubelet's event when the VPC CNI has no address for a pod.
const noAddress = "failed to assign an IP address"

// podAddressMissing finds nodes on which the VPC CNI has no address for ordinary pods. A pod with a branch ENI
// gets the same event while it waits for that.
func podAddressMissing(f *Facts) ([]Finding, error) {
	waiting := lo.Filter(f.Pods.Value.Pending, func(pod *Pod, _ int) bool {
		return pod.Node != "" && pod.Wants == Wants{} && !pod.HasSandbox && !pod.Deleting &&
			strings.Contains(pod.Events.latestOf(reasonSandboxFailed).Message, noAddress)
	})
	var findings []Finding
	for name, pods := range lo.GroupBy(waiting, func(pod *Pod) string { return pod.Node }) {
		why, todo := whyNoAddress(f, cmp.Or(f.node(name), &Node{}))
		findings = append(findings, Finding{
			// A new node often has its addresses a moment after its first pods.
			Severity: lo.Ternary(slices.ContainsFunc(pods, func(pod *Pod) bool { return f.Now.Sub(pod.Bound) > PendingLimit }), Error, Warning),
			Object:   "Node/" + name,
			Message:  fmt.Sprintf("The VPC CNI has %s to %s on this node. %s", noAddress, text.Count(len(pods), "Pending pod"), why),
			Fix:      todo,
			Pods:     keysOf(pods),
			Cause:    why + todo.Advice,
		})
	}
	return findings, cmp.Or(f.Pods.Err, f.PodEventsErr)
}

// whyNoAddress names the likeliest cause.
func whyNoAddress(f *Facts, node *Node) (string, Fix) {
	custom, _ := f.cniSwitch(customNetworking)
	prefixes, _ := f.cniSwitch(prefixDelegation)
	taken := takenENIs{trunk: node.PodENI > 0, custom: custom}
	short := f.karpentersShortOf(taken)
	switch event := f.nodeEvent(node.Node, reasonNoENIConfig); {
	case event.Reason != "":
		return "Custom networking has no ENIConfig for it. " + quote("The controller", event.Message), f.createENIConfig()
	case taken.leaveNone(node.InstanceType):
		return noENILeft(node.InstanceType), f.avoidTwoENIs(node)
	case prefixes:
		return "Under prefix delegation, the likely cause is a subnet without a free /28 block, although it may have free addresses.",
			fix("Reserve blocks for prefixes in the subnet, or give the pods a new subnet.", f.listSubnets(node)...)
	case taken.count() > 0 && node.NodePool != "" && len(short) > 0:
		return fmt.Sprintf("Either the subnet is full, or the node takes more pods than it has addresses, because %s, which Karpenter does not allow for.", taken),
			fix("Go on only if the subnet has free addresses.", f.listSubnets(node)...).then(f.reserveENIs(short[0], taken.count()))
	case taken.count() > 0 && node.NodePool == "":
		return fmt.Sprintf("Either the subnet is full, or the node takes more pods than it has addresses, because %s.", taken),
			fix("If the subnet has free addresses, lower the max-pods of the node's group, or turn on prefix delegation.", f.listSubnets(node)...)
	default:
		return "The likely cause is a full subnet" + lo.Ternary(custom, ": under custom networking, the one that its ENIConfig names.", "."), f.subnetFull(node, "")
	}
}
