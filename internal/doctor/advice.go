package doctor

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

const restartsCNI = "The command restarts aws-node on every node. To make it last, " +
	"set the variable in the env values of the VPC CNI's add-on or chart."

// then joins two steps of a fix.
func (f Fix) then(next Fix) Fix {
	return fix(text.Sentences(f.Advice, next.Advice), slices.Concat(f.Commands, next.Commands)...)
}

// fixOf gives the planner's steps in words, with their commands for this cluster.
func (f *Facts) fixOf(steps []plan.NextStep) Fix {
	todo := fix(report.AdviceWithoutCommands(f.Planner.Catalog(), steps))
	for _, step := range steps {
		if f.PoliciesErr != nil && (step.Kind == plan.CreatePolicy || step.Kind == plan.RenderNow) {
			return fix("Check that an enforcing policy selects the pool. The policies were not read: " + f.PoliciesErr.Error() + ".")
		}
		commands := lo.Map(step.Commands(), func(words plan.Command, _ int) string {
			if words[0] == plan.Plugin {
				return f.plugin(words[1:]...)
			}
			return f.kubectl(words...)
		})
		if step.Kind == plan.RenderNow {
			commands = []string{strings.Join(commands, " | ")}
		}
		todo.Commands = lo.Union(todo.Commands, commands)
	}
	return todo
}

// fixPool starts with what keeps the pool from being protected.
func (f *Facts) fixPool(pool *plan.PoolAssessment, steps []plan.NextStep) Fix {
	return fix(report.PoolCause(f.Planner.Catalog(), pool)).then(f.fixOf(steps))
}

// replaceNode adds the way to replace a node to some advice.
func (f *Facts) replaceNode(node *Node, advice string) Fix {
	if claim := f.claimOf(node.Name); claim.Name != "" {
		step := plan.NextStep{Kind: plan.DeleteNodeClaim, Claim: claim}
		if f.abandoned(claim) {
			step.Kind = plan.DeleteAbandoned
		}
		return fix(advice).then(f.fixOf([]plan.NextStep{step}))
	}
	drain := f.kubectl("drain", node.Name, "--ignore-daemonsets")
	return fix(advice+" The command evicts its pods; terminate its instance afterwards.", drain)
}

// restartPod adds the way to get a fresh pod to some advice.
func (f *Facts) restartPod(pod *Pod, advice string) Fix {
	if pod.Bare {
		return fix(warnOfBarePods(advice, pod), f.kubectl("get", "pod", pod.Name, "--namespace", pod.Namespace, "-o", "yaml"))
	}
	return fix(advice, f.kubectl("delete", "pod", pod.Name, "--namespace", pod.Namespace))
}

// warnOfBarePods adds to the advice to delete some pods, if one of them would not come back.
func warnOfBarePods(advice string, pods ...*Pod) string {
	if slices.ContainsFunc(pods, func(pod *Pod) bool { return pod.Bare }) {
		return advice + " Nothing would create a pod without an owner again, so keep its manifest."
	}
	return advice
}

// movePods gets a node's waiting pods to other nodes, and leaves its running ones alone.
func (f *Facts) movePods(node *Node, pods ...*Pod) Fix {
	todo := fix("Cordon the node, which evicts nothing, and delete each waiting pod, so that the next one goes elsewhere.",
		f.kubectl("cordon", node.Name))
	var moved []*Pod
	for _, pod := range pods {
		if !pod.Workload.TiedToNode() {
			moved, todo.Commands = append(moved, pod), append(todo.Commands, f.restartPod(pod, "").Commands...)
		}
	}
	todo.Advice = warnOfBarePods(todo.Advice, moved...)
	if len(moved) < len(pods) {
		todo.Advice += " A DaemonSet's pod cannot go elsewhere."
	}
	return todo
}

// steerPods opens the workloads of the pods that wait for a node, to give them an affinity by hand.
func (f *Facts) steerPods(node *Node, pool *plan.PoolAssessment) (todo Fix) {
	for _, d := range f.strandedBy(node) {
		todo.Commands = append(todo.Commands, f.editWorkloads(d)...)
	}
	if todo.Commands = lo.Uniq(todo.Commands); len(todo.Commands) > 0 {
		todo.Advice = "To free the pods now, edit their workload: require a node affinity, on the label " +
			instancetype.KeyFamily + " or " + instancetype.KeyName + ", that rules out " +
			f.families(slices.Concat(pool.Exposure.Unsupported.All(), []string{node.InstanceType})) + ". " +
			"That restarts the workload's pods, and replaces no node. A StatefulSet's Pending pod must then be deleted."
	}
	return todo
}

// editWorkloads keeps its answer, since many nodes may hold up the same pods.
func (f *Facts) editWorkloads(d *Demand) []string {
	return remember(f.indexed().edits, d, func() (commands []string) {
		for _, w := range lo.UniqMap(d.Pods, func(pod *Pod, _ int) plan.Workload { return pod.Workload }) {
			if w.Kind == "Deployment" || w.Kind == plan.KindStatefulSet {
				commands = append(commands, f.kubectl("edit", strings.ToLower(w.Kind)+"/"+w.Name, "--namespace", w.Namespace))
			}
		}
		return commands
	})
}

func (f *Facts) createENIConfig() Fix {
	return fix("Create the ENIConfig that the node's label or annotation names, or correct that name.", f.kubectl("get", "eniconfigs"))
}

func (f *Facts) subnetFull(node *Node, then string) Fix {
	return fix(text.Sentences("Free some addresses in the subnet, or add a subnet.", then), f.listSubnets(node)...)
}

// listSubnets returns the command that shows the free addresses in a node's zone, if that is known.
func (f *Facts) listSubnets(node *Node) []string {
	if node == nil || node.Region == "" || !node.Labels.Has(corev1.LabelTopologyZone) {
		return nil
	}
	inZone := "--filters=Name=availability-zone,Values=" + node.Labels[corev1.LabelTopologyZone]
	const query = "--query=Subnets[].[SubnetId,VpcId,AvailableIpAddressCount]"
	return []string{text.Command("aws", "ec2", "describe-subnets", "--region="+node.Region, inZone, query, "--output=text")}
}
