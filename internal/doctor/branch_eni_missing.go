package doctor

import (
	"cmp"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// branchENIMissing finds pods that have a node, and have waited too long for their branch ENI.
func branchENIMissing(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, pod := range f.Pods.Value.Pending {
		if pod.Branches > 0 && pod.unserved(f.Now) {
			why, todo, cause := whyNoBranch(f, pod)
			message := fmt.Sprintf("This pod in namespace %s has waited %s on node %s for its branch ENI. %s", pod.Namespace, text.Age(pod.Bound, f.Now), pod.Node, why)
			findings = append(findings, pod.finding(Error, message, todo, cause+todo.Advice))
		}
	}
	return findings, f.Pods.Err
}

// whyNoBranch also returns what pods must share, beside the advice, to have one cause.
func whyNoBranch(f *Facts, pod *Pod) (why string, todo Fix, cause string) {
	event, node := pod.Events.latestOf(reasonBranchFailed, reasonAnnotationFailed), f.node(pod.Node)
	said, restart := quote("The controller", event.Message), f.deletePod(pod)
	switch code := event.errorCode(); {
	case event.Reason == reasonAnnotationFailed:
		return said, fix("The API server refused the controller's patch. Look for whatever else mutates pods, or checks them, on UPDATE: "+
			"a webhook or an admission policy. Exempt the user eks:vpc-resource-controller from it, and then delete the pod.",
			f.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies")), ""
	case code == codeUnauthorized:
		return said, f.grantControllerPolicy(), ""
	case code == codeSubnetFull:
		return said, f.subnetFull(node, "Then delete the pod."), ""
	case code != "":
		return said, fix("EC2 refused the branch ENI. Check the security groups that the pod's SecurityGroupPolicy names, and the account's limits. Then delete the pod.",
			f.kubectl("get", "securitygrouppolicies", "--namespace", pod.Namespace, "-o", "yaml")), code
	case event.Reason != "":
		return said, fix("Delete the pod, since the controller's record of it may be stale. If the next one waits too, replace the node.", restart), ""
	case node == nil && f.Nodes.Err == nil:
		return "That node no longer exists.", fix("Delete the pod.", restart), ""
	case node == nil || f.PodEventsErr != nil:
		return "The cause is unknown, because " + cmp.Or(f.PodEventsErr, f.Nodes.Err).Error() + ".",
			fix("Read the pod's events. If the controller reports no failure there, replace the node.", f.describePod(pod)), ""
	case node.PodENI == 0:
		return "That node has no trunk ENI.", fix("Delete the pod, and let the scheduler choose the node of the next one.", restart), ""
	case f.Pods.Value.ByNode[pod.Node].LastServed.After(pod.Bound):
		return "The controller reports no failure, and has served later pods on that node.", fix("Delete the pod, so that the controller starts afresh.", restart), ""
	default:
		why := "The controller reports no failure, so it has most likely forgotten the node's trunk. That follows when a CNINode is deleted or edited."
		if features, known := f.cniFeatures(node); known && !f.asksForTrunk(node) {
			why += " " + features
		}
		return why, f.replaceNode(node, "Replace the node, since its new pods will wait too."), pod.Node
	}
}
