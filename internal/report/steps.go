package report

import (
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// FindVersion is the advice wherever the controller's version is unknown, or only a lower bound.
const FindVersion = "To find the version, run kubectl trunkcompat probe."

const readPlan = "Read the plan first, since Karpenter may then replace healthy nodes."

// advice has the words of each step. A name in braces stands for the step's object of that kind.
var advice = [plan.StepKinds]string{
	plan.CreatePolicy: "Select the pool with a TrunkCompatibilityPolicy, unless a taint keeps out all pods with security groups. " +
		"kubectl trunkcompat plan shows what one would do.",
	plan.SelectPool: "No enforcing policy selects the pool. " +
		"Select it with one, unless a taint keeps out all pods with security groups.",
	plan.Enforce: "The operator changes nothing while {policy} only audits. " +
		"Set spec.mode to Enforce, which reaches all its pools.",
	plan.AllowWrites: "The operator is installed read-only, so it protects nothing. To change that, set readOnly to false in the chart.",
	plan.Resume: "The operator opens no type while {policy} is suspended. " +
		"Set spec.suspend to false, which reaches all its pools.",
	plan.CorrectSelector: "Its entry is frozen until the selector of {policy} is corrected.",
	plan.RepairInput:     "Its entry is frozen: see the NodePoolsInSync condition.",
	plan.FindVersion:     "The operator waits until {policy} knows the controller's version. " + FindVersion,
	plan.AwaitOperator:   "The operator has yet to write its entry.",
	plan.RenderNow:       "The first command closes its unsupported types, until your next deploy: a policy does that for good.",
	plan.RenderAgain: "Its entry is in its manifest: run kubectl trunkcompat render on that again, and deploy it. " +
		"Karpenter replaces the nodes of any type that this closes.",

	plan.WidenPool: "Widen the requirements of NodePool {pool} to allowed types. If it is not for pods with their own security groups, " +
		"taint it so that none can use it, and leave it out of spec.nodePoolSelector instead; " +
		"Karpenter then replaces its nodes, for the taint.",
	plan.ShortenRequirements: "Merge or remove one of its requirements.",
	plan.UpdateSpecs: "Some types have no specs in the catalogue; " +
		"kubectl trunkcompat catalog update --specs would settle whether they fit.",
	plan.OfferAllowedType: "If that is no shortage of capacity, give the pool a zone or a family in which an allowed type is on offer.",

	plan.RemoveInclude: "Take {types} out of spec.instanceTypes.include in {policy}, or correct the controller's version if that is wrong.",
	plan.ReplaceNodes:  "To close {types}, set spec.replaceNodes to Always in {policy}; Karpenter will then replace those nodes.",
	plan.ExcludeHeld:   "To close {types}, add that to spec.instanceTypes.exclude in {policy}; Karpenter will then replace those nodes.",
	plan.AddExclude: "Even replaceNodes Always spares the nodes of a pool that has had spec.protect Pods. " +
		"To replace them, set spec.protect to Both and list {types} in spec.instanceTypes.exclude in {policy}.",
	plan.CorrectVersion: "A node with a trunk is never replaced for lack of support. If the controller does support {types}, " +
		"correct spec.controllerVersion or use spec.instanceTypes.include in {policy}; if not, use exclude, " +
		"and Karpenter will then replace those nodes.",
	plan.RetireBackstopNodes: "Karpenter launched {types} when it found no allowed type, so even replaceNodes Always spares those nodes. " +
		"Once an allowed type is on offer, delete their NodeClaims.",
	plan.FindExactVersion: "The controller may well support {types}. " + FindVersion,
	plan.UpdateCatalog:    "The controller may well support {types}. To find out, run kubectl trunkcompat catalog update.",
	plan.VouchForType: "The controller may well support {types}, but no release has the table of its build. " +
		"If you know that it does, add that to spec.instanceTypes.include in {policy}.",

	plan.RemoveExclude: "If a closed type is wanted, take it out of spec.instanceTypes.exclude in {policy}.",
	plan.AddInclude:    "If a closed type is wanted, add it to spec.instanceTypes.include in {policy}.",
	plan.ProtectBothThenInclude: "To open such a type to the pods that need no trunk, set spec.protect to Both in {policy}, " +
		"add the type to spec.instanceTypes.include, and restart the workloads that the status then names.",
	plan.ProtectOnlyPods: "To open such types to the pods that need no trunk, set spec.protect to Pods in {policy}.",
	plan.SelectWithProtectPods: "To open such types to the pods that need no trunk, " +
		"select the pool with a policy that has spec.protect Pods.",

	plan.UseDefaults: "To free stuck pods without replacing healthy nodes, move {policy} to the defaults: {command}",
	plan.ProtectBoth: "To keep new pods with their own security groups off such types, set spec.protect to Both in {policy}.",
	plan.KeepEntry: "Set spec.protect to Both in {policy}, so that the entry protects them. " +
		"Under Both, spec.replaceNodes Always also replaces the nodes of held types.",
	plan.EnablePodWebhook: "The pod webhook is not working, so new pods get no affinity. Turn it on (podWebhook.enabled in the chart), " +
		"and check that the API server can reach it. Restart no workload until it works.",
	plan.ProvidePodWebhook: "The pod webhook is not working. No pod needs it now, but pods will if a NodePool comes to hold an " +
		"unsupported type. Turn it on (podWebhook.enabled in the chart), and check that the API server can reach it.",
	plan.RestartWorkloads: "A pod gets the affinity only when it is created, so restart {workloads}{example}.",
	plan.RestartOutdated:  "An affinity never changes, so restart {workloads}{example}.",
	plan.RestartIsFutile: "A restart does not help {workloads}: the webhook leaves alone a pod that it could harm, " +
		"such as a DaemonSet's, one with a scheduling gate, " +
		"one with both a hard spread and a node selector, or one that it would leave no type.",
	plan.RestartPods:        "Restart each Pending pod that lacks the affinity: {pods}{example}.",
	plan.RestartWaitingPods: "With the pod webhook working, restart any pod that waits for the node without the affinity.",
	plan.RestartAfterwards: "Running nodes keep {types} open, so deleting the NodeClaim would only bring another. " +
		"Once a policy acts on the pool, a restart frees a waiting pod. By default the operator does that for ReplicaSets and StatefulSets. " +
		"Until then, only a node affinity of the pod's own can keep it to supported types.",
	plan.MovePods: "The webhook gives no affinity to {pods}: let each run on a supported type.",
	plan.WidenPods: "Widen the node selector or the NodePools of {pods} to a supported type; " +
		"kubectl trunkcompat doctor has the details.",

	plan.CloseType:          "First keep NodePool {pool} from launching {types}.",
	plan.OtherwiseCloseType: "That replaces no node. Otherwise keep NodePool {pool} from launching {types}.",
	plan.TypeIsClosed:       "Its NodePool no longer launches this type, so the next node will work.",
	plan.DeleteNodeClaim:    "To free the pods, delete the NodeClaim, which drains its node{mark}: {command}",
	plan.DeleteAbandoned:    "To stop paying for it, delete the NodeClaim, which drains its node{mark}: {command}",
	plan.AutomateRecovery: "To have the operator free such pods without evicting any, " +
		"set spec.stuckNodeClaims.action to Recover in {policy}.",
	plan.AwaitRecovery:    "A running operator sees to this by itself within a minute, and evicts nothing.",
	plan.AwaitDeletion:    "The operator does that by itself, unless karpenter.sh/do-not-disrupt forbids it.",
	plan.AwaitReplacement: "NodePool {pool} no longer launches {types}, so Karpenter replaces such nodes as its disruption budgets allow.",
	plan.RunDoctor:        "The type is not known to be unsupported, so the cause may be another: run kubectl trunkcompat doctor.",
}

// Advice words some steps.
func Advice(cat *catalog.Catalog, steps []plan.NextStep) string {
	return text.Sentences(lo.Map(steps, func(step plan.NextStep, _ int) string { return describeStep(cat, step, step.Commands()) })...)
}

// AdviceWithoutCommands is for a caller that prints the commands itself, with the flags that name the cluster.
func AdviceWithoutCommands(cat *catalog.Catalog, steps []plan.NextStep) string {
	return text.Sentences(lo.Map(steps, func(step plan.NextStep, _ int) string { return describeStep(cat, step, nil) })...)
}

func describeStep(cat *catalog.Catalog, step plan.NextStep, commands []plan.Command) string {
	var command string
	if len(commands) > 0 {
		command = text.Command(append([]string{"kubectl"}, commands[0]...)...)
	}
	has := func(kind string) bool {
		return lo.SomeBy(step.Workloads, func(w plan.UnprotectedWorkload) bool { return w.Kind == kind })
	}
	restarts := step.Kind == plan.RestartPods || step.Kind == plan.RestartWorkloads || step.Kind == plan.RestartOutdated
	mayDeleteBarePod := (restarts && has(plan.KindPod)) || step.Kind == plan.RestartWaitingPods // which names no pod
	replaces := "Karpenter then replaces " + text.Count(step.Replaced, "healthy node") + " of that type too."
	return text.Sentences(strings.NewReplacer(
		"{pool}", step.Pool,
		"{policy}", policyName(step.Policy),
		"{types}", text.List(Families(cat, step.Types), text.Few),
		"{workloads}", text.ListOf(step.Workloads, Workload),
		"{pods}", text.ListOf(step.Workloads, func(w plan.UnprotectedWorkload) string { return w.Namespace + "/" + w.Pending }),
		"{example}", formatIfSet(", as with %s", command),
		": {command}", formatIfSet(": `%s`", command)+".",
		"{mark}", when(step.Claim.DoNotDisrupt || step.Claim.Node.DoNotDisrupt, " although someone has marked it do-not-disrupt"),
	).Replace(advice[step.Kind]), when(step.MayReplaceNodes(), readPlan), when(step.Replaced > 0, replaces),
		when(mayDeleteBarePod, "Nothing creates a pod without an owner again, so save its manifest before you delete it."),
		when(has(plan.KindJob) && step.Kind == plan.RestartPods, "A Job counts a deleted pod as a failure."),
		when(has(plan.KindJob) && step.Kind == plan.RestartWorkloads, "A Job's running pod can be left to finish."))
}

func policyName(policy *plan.Policy) string {
	if policy == nil || policy.Default || policy.Name == "" {
		return "the policy"
	}
	return "policy " + policy.Name
}
