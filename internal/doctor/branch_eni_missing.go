package doctor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/samber/lo"
)

const (
	// eventLifetime is how long the API server keeps an event.
	eventLifetime = time.Hour
	// manyNodes are unlikely to have lost their trunks each by itself.
	manyNodes = 3
)

// silence is how many nodes have pods that wait without a failure, and when the controller last served any pod.
type silence struct {
	nodes      int
	lastServed time.Time
}

// branchENIMissing finds a pod that has waited on its node for over two minutes for its branch ENI. If the
// controller's event has expired, it lists the possible causes.
//
// Never delete or edit a CNINode to cure this: the controller would forget the node's trunk.
func branchENIMissing(f *Facts) ([]Finding, error) {
	var findings []Finding
	waiting := filter(f.Pods.Value.Pending, func(pod *Pod) bool { return pod.Branches > 0 && pod.unserved(f.Now) })
	unheard := filter(waiting, func(pod *Pod) bool {
		return pod.Events.latestOf(reasonBranchFailed, reasonAnnotationFailed).Reason == ""
	})
	silent := silence{
		nodes:      len(lo.UniqBy(unheard, func(pod *Pod) string { return pod.Node })),
		lastServed: lo.LatestBy(lo.Values(f.Pods.Value.ByNode), func(used Usage) time.Time { return used.LastServed }).LastServed,
	}
	for _, pod := range waiting {
		why, todo, cause := whyNoBranch(f, pod, silent)
		findings = append(findings, pod.finding(Error, pod.waited(f.Now, "branch ENI")+" "+why, todo, cause+todo.Advice))
	}
	return findings, f.Pods.Err
}

// whyNoBranch also returns what pods must share, beside the advice, to have one cause.
func whyNoBranch(f *Facts, pod *Pod, silent silence) (why string, todo Fix, cause string) {
	const ifAgain = "If that waits too, and the controller says nothing, replace the node."
	const onlyThisNode = "Replace the node only if the next pod runs elsewhere, since the controller then works."
	event, node := pod.Events.latestOf(reasonBranchFailed, reasonAnnotationFailed), f.node(pod.Node)
	said, thenDelete := quote("The controller", event.Message), warnOfBarePods("Then delete the pod.", pod)
	switch code := event.errorCode(); {
	case event.Reason == reasonAnnotationFailed:
		return said, fix("The API server refused the controller's patch. Look for whatever else mutates pods, or checks them, on UPDATE: "+
			"a webhook or an admission policy. Exempt the user eks:vpc-resource-controller from it. "+thenDelete,
			f.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies")), ""
	case code == codeUnauthorized:
		return said, f.grantControllerPolicy(), ""
	case code == codeSubnetFull:
		return said, f.subnetFull(node, thenDelete), ""
	case code != "":
		return said, fix("EC2 refused the branch ENI. Check the security groups that the pod's SecurityGroupPolicy names, "+
			"and the account's limits. "+thenDelete,
			f.kubectl("get", "securitygrouppolicies", "--namespace", pod.Namespace, "-o", "yaml")), code
	case event.Reason != "":
		return said, f.restartPod(pod, "That names no error of EC2. Delete the pod, so that the controller starts afresh. "+ifAgain), ""
	case node == nil && f.Nodes.Err == nil:
		return "That node no longer exists.", f.restartPod(pod, "Delete the pod."), ""
	case node == nil || f.PodEventsErr != nil:
		return "The cause is unknown, because " + cmp.Or(f.PodEventsErr, f.Nodes.Err).Error() + ".",
			fix("Read the pod's events. If the controller reports no failure there, replace the node.", f.describePod(pod)), ""
	case node.PodENI == 0:
		return "That node has no trunk ENI.",
			f.restartPod(pod, "Delete the pod, and let the scheduler choose the node of the next one."), ""
	case f.Pods.Value.ByNode[pod.Node].LastServed.After(pod.Bound):
		why = "The controller reports no failure, and has served later pods on that node. " +
			"So it has missed this one, or given up on it."
		return why, f.restartPod(pod, "Delete the pod, so that the controller starts afresh."), ""
	case f.Now.Sub(pod.Bound) > eventLifetime:
		why = "Any event about it has expired, so the cause is unknown."
		return why, f.restartPod(pod, "Delete the pod, and run doctor on the next one. "+ifAgain), ""
	case silent.nodes >= manyNodes && !silent.lastServed.After(pod.Bound):
		why = fmt.Sprintf("Pods wait on %d nodes without a word from the controller, and it has served no pod since.", silent.nodes)
		todo = fix("Replace no node yet. The command shows whether the controller answers; if it does not, ask AWS Support.",
			f.plugin("probe"))
		return why + " " + possibleCauses("the controller is down", "it has forgotten each of those nodes' trunks"), todo, ""
	default:
		why = "The controller reports no failure, and has served no pod on that node since. " + possibleCauses(
			"it has forgotten the node's trunk, as it does when a CNINode is deleted or edited", "it is down or slow", "it has missed this pod")
		if features, known := f.cniFeatures(node); known && !f.asksForTrunk(node) {
			why += " " + features
		}
		return why, f.movePods(node, pod).then(f.replaceNode(node, onlyThisNode)), pod.Node
	}
}
