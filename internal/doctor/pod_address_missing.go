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
	waiting := filter(f.Pods.Value.Pending, func(pod *Pod) bool {
		return pod.Node != "" && pod.Wants == Wants{} && !pod.HasSandbox && !pod.Deleting &&
			strings.Contains(pod.Events.latestOf(reasonSandboxFailed).Message, noAddress)
	})
	var findings []Finding
	for name, pods := range lo.GroupBy(waiting, func(pod *Pod) string { return pod.Node }) {
		why, todo := whyNoAddress(f, cmp.Or(f.node(name), &Node{}))
		// A new node often has its addresses a moment after its first pods.
		severity := Warning
		if slices.ContainsFunc(pods, func(pod *Pod) bool { return f.Now.Sub(pod.Bound) > PendingLimit }) {
			severity = Error
		}
		message := fmt.Sprintf("The VPC CNI has %s to %s on this node. %s", noAddress, text.Count(len(pods), "Pending pod"), why)
		findings = append(findings, newFinding(severity, "Node/"+name, message, todo, why+todo.Advice, keysOf(pods)...))
	}
	return findings, cmp.Or(f.Pods.Err, f.PodEventsErr)
}

// whyNoAddress names the likeliest cause.
func whyNoAddress(f *Facts, node *Node) (string, Fix) {
	custom, _ := f.cniSwitch(customNetworking)
	prefixes, _ := f.cniSwitch(prefixDelegation)
	taken := takenENIs{trunk: node.PodENI > 0, custom: custom}
	short := f.karpentersShortOf(taken)
	const fullOrCrowded = "Either the subnet is full, or the node takes more pods than it has addresses, because "
	switch event := f.nodeEvent(node.Node, reasonNoENIConfig); {
	case event.Reason != "":
		return "Custom networking has no ENIConfig for it. " + quote("The controller", event.Message), f.createENIConfig()
	case taken.leaveNone(node.InstanceType):
		return noENILeft(node.InstanceType), f.avoidTwoENIs(node)
	case prefixes:
		return "Under prefix delegation, the likely cause is a subnet without a free /28 block, although it may have free addresses.",
			fix("Reserve blocks for prefixes in the subnet, or give the pods a new subnet.", f.listSubnets(node)...)
	case taken.count() > 0 && node.NodePool != "" && len(short) > 0:
		return fullOrCrowded + taken.String() + ", which Karpenter does not allow for.",
			fix("Go on only if the subnet has free addresses.", f.listSubnets(node)...).then(f.reserveENIs(short[0], taken.count()))
	case taken.count() > 0 && node.NodePool == "":
		const advice = "If the subnet has free addresses, lower the max-pods of the node's group, or turn on prefix delegation."
		return fullOrCrowded + taken.String() + ".", fix(advice, f.listSubnets(node)...)
	case custom:
		return "The likely cause is a full subnet: under custom networking, the one that its ENIConfig names.", f.subnetFull(node, "")
	default:
		return "The likely cause is a full subnet.", f.subnetFull(node, "")
	}
}
