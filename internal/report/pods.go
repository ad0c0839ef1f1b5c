package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func podsProtected(policy *plan.Policy, pods plan.PodProtection) metav1.Condition {
	message := Pods(policy, pods)
	switch pods.Gap {
	case plan.NoPodGap:
		return met(v1alpha1.ReasonProtected, "Pods with their own security groups have a node affinity that keeps them off unsupported instance types.")
	case plan.PodsWithoutVersion:
		return unmet(v1alpha1.ReasonVersionUnknown, message)
	case plan.PodWebhookDown:
		return unmet(v1alpha1.ReasonWebhookNotWorking, message)
	case plan.PodsUnlisted:
		return undecided(v1alpha1.ReasonStateUnreadable, message)
	default:
		return unmet(v1alpha1.ReasonUnprotectedPods, message)
	}
}

// Pods says why pods are not protected, and what to do. It is empty if they are, or if the policy does not ask for that.
func Pods(policy *plan.Policy, pods plan.PodProtection) string {
	switch pods.Gap {
	case plan.PodsWithoutVersion:
		return "New pods get no affinity until the controller's version is known. " + FindVersion
	case plan.PodsOnlyAudited:
		return text.Sentences("This policy only audits, so it gives no pod an affinity: set spec.mode to Enforce first.", unprotected(pods))
	case plan.PodWebhookDown:
		return text.Sentences("The pod webhook is not working, so new pods get no affinity. Turn it on (podWebhook.enabled in the chart), "+
			"and check that the API server can reach it. Restart no workload until it works.", unprotected(pods))
	case plan.PodsUnlisted:
		return text.Sentences("It is not known whether the pods have the affinity.", formatIfSet("The operator %s.", pods.Error))
	case plan.PodsUnprotected:
		return text.Sentences(unprotected(pods), cure(policy, pods.Unprotected))
	default:
		return ""
	}
}

func unprotected(pods plan.PodProtection) string {
	n := pods.Count()
	return when(n > 0, fmt.Sprintf("%s with %s own security groups %s the affinity: %s.",
		text.Count(n, "pod"), text.Plural(n, "its", "their"), text.Plural(n, "lacks", "lack"), text.ListOf(pods.Unprotected, Workload)))
}

// Workload names a workload, as in "Deployment shop/web".
func Workload(w plan.UnprotectedWorkload) string {
	return fmt.Sprintf("%s %s/%s", w.Kind, w.Namespace, w.Name)
}

func cure(policy *plan.Policy, workloads []plan.UnprotectedWorkload) string {
	alone, restartable := lo.FilterReject(workloads, func(w plan.UnprotectedWorkload, _ int) bool { return w.LeftAlone })
	var restart string
	if len(restartable) > 0 {
		restart = "A pod gets the affinity only when it is created, so create such pods anew."
	}
	if w, found := lo.Find(restartable, func(w plan.UnprotectedWorkload) bool { return w.Kind == "Deployment" || w.Kind == "StatefulSet" }); found {
		restart = "A pod gets the affinity only when it is created, so restart each workload, as with " +
			text.Command("kubectl", "-n", w.Namespace, "rollout", "restart", strings.ToLower(w.Kind)+"/"+w.Name) + "."
	}
	if len(alone) == 0 {
		return restart
	}
	both := "Set spec.protect to Both, so that the entry protects them." +
		when(policy.Spec.ReplaceNodes == v1alpha1.ReplaceAlways, " Under Both, spec.replaceNodes Always also replaces the nodes of held types.")
	return text.Sentences(restart, fmt.Sprintf("A restart does not help %s: the webhook leaves alone DaemonSets, pods that name their node, and pods that it would leave no type.",
		text.ListOf(alone, Workload)), when(policy.Spec.Protect == v1alpha1.ProtectPods, both))
}

// entryStays says why a pool still has its entry under protect Pods. It is empty for any other pool.
func entryStays(policy *plan.Policy, a plan.PoolAssessment) string {
	if policy == nil || policy.Spec.Protect != v1alpha1.ProtectPods || a.Pool.Entry == nil || a.EntryOff() {
		return ""
	}
	stays := "NodePool " + a.Pool.Name + " keeps its entry"
	switch other, shared := lo.Find(a.Policies, func(p *plan.Policy) bool { return p.Spec.Protect != v1alpha1.ProtectPods }); {
	case a.PodsOnly:
		return stays + ", because render wrote it. Take it out of the manifest to give other pods every type."
	case a.Pool.Rendered():
		return ""
	case shared:
		return fmt.Sprintf("%s, because policy %s has spec.protect %s.", stays, other.Name, other.Spec.Protect)
	case a.NeedsEntry == plan.ForWindows:
		return stays + ", because Windows pods get no affinity."
	case a.NeedsEntry == plan.ForStatic:
		return stays + ", because it has spec.replicas: Karpenter chooses its types without regard to any pod's affinity."
	case a.Pods.Gap != plan.NoPodGap:
		return stays + " until every pod with its own security groups that could use it has the affinity."
	case a.NodeClassUnknown:
		return stays + " until the operator may list and watch EC2NodeClasses, because it may run Windows."
	default:
		return ""
	}
}

// StuckWithoutEntry is the advice for stuck nodes in a pool whose entry is off.
func StuckWithoutEntry(a plan.PoolAssessment) string {
	const then = "The operator deletes no NodeClaim in a pool without an entry, since Karpenter would launch the type again."
	i := slices.IndexFunc(a.Pods.Unprotected, func(w plan.UnprotectedWorkload) bool { return w.Pending != "" })
	switch {
	case i < 0:
		return text.Sentences("Restart any pod that waits for it without the affinity, and then delete the NodeClaim.", then)
	case a.Pods.Unprotected[i].LeftAlone:
		return fmt.Sprintf("The webhook leaves pod %s/%s alone: let it run on a supported type, and then delete the NodeClaim. "+
			"spec.protect Both would close the stuck type, and so replace the pool's healthy nodes of it too, unless spec.replaceNodes is Never.", a.Pods.Unprotected[i].Namespace, a.Pods.Unprotected[i].Pending)
	default:
		return text.Sentences(fmt.Sprintf("Pod %s/%s lacks the affinity:%s restart it, and then delete the NodeClaim.",
			a.Pods.Unprotected[i].Namespace, a.Pods.Unprotected[i].Pending, when(a.Pods.Gap == plan.PodWebhookDown, " once the pod webhook works,")), then)
	}
}

// LeftAlone is the warning for a pod that the affinity would strand.
func LeftAlone(cat *catalog.Catalog, answer plan.PodAdmission) string {
	return fmt.Sprintf("trunkcompat gave this pod no node affinity, because its selectors and NodePools leave it no type that is known to get a trunk ENI. It may stay Pending%s.",
		formatIfSet(" on %s", text.List(Families(cat, answer.Closed), text.Few)))
}
