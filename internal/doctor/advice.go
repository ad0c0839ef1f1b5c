package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// then joins two steps of a fix.
func (f Fix) then(next Fix) Fix {
	return fix(text.Sentences(f.Advice, next.Advice), slices.Concat(f.Commands, next.Commands)...)
}

// protectPool says what would keep a pool from launching unsupported types, in the mode that its policy is in.
func (f *Facts) protectPool(name string) Fix {
	facts, exists := f.poolFacts(name)
	policy, found := f.assess(name)
	switch {
	case !exists:
		return fix("Keep NodePool " + name + " from launching unsupported types.")
	case f.PoliciesErr != nil:
		return fix("Check that an enforcing policy selects the pool. The policies were not read: " + f.PoliciesErr.Error() + ".")
	case policy != nil:
		said := report.Pool(f.Planner.Catalog(), policy, found, report.WriteProblem{})
		switch {
		case found.State == v1alpha1.PoolBlocked:
			return fix(said, f.kubectl("edit", "nodepool", name))
		case !policy.Enforces && !facts.Pool.Rendered():
			return fix("Policy "+policy.Name+" only audits. Set spec.mode to Enforce; the command shows what that would do.", f.plugin("plan"))
		default:
			return fix(said, f.plugin("status"))
		}
	case len(f.Planner.Selecting(facts.Pool)) == 0:
		return fix("No policy selects the pool. Select it with one, unless a taint keeps out all pods with security groups.",
			f.kubectl("get", "trunkcompat", "-o", "custom-columns=NAME:.metadata.name,SELECTOR:.spec.nodePoolSelector"))
	default:
		return fix("Select it with a TrunkCompatibilityPolicy, unless a taint keeps out all pods with security groups. The command shows what one would do.", f.plugin("plan"))
	}
}

// closeType is protectPool for an outage: where some commands close the type at once, it gives those.
func (f *Facts) closeType(poolName, instanceType string) Fix {
	const readPlan = "Read the plan before that, since Karpenter may then replace healthy nodes."
	first := fmt.Sprintf("First keep NodePool %s from launching %s.", poolName, instanceType)
	facts, exists := f.poolFacts(poolName)
	policy, found := f.assess(poolName)
	patch := func(spec string) string {
		return f.kubectl("patch", "trunkcompat", policy.Name, "--type=merge", "-p", `{"spec":{`+spec+`}}`)
	}
	switch {
	case !exists:
		return fix(first)
	case policy == nil && len(f.Planner.Selecting(facts.Pool)) > 0 && f.PoliciesErr == nil:
		return fix(first).then(f.renderNow(facts, instanceType))
	case policy == nil || found.State == v1alpha1.PoolBlocked || !policy.Resolved():
		return fix(first).then(f.protectPool(poolName))
	case policy.Judge(instanceType).Rule == resolve.RuleIncluded:
		return fix(first+" Take it out of the policy's spec.instanceTypes.include.", f.kubectl("edit", "trunkcompat", policy.Name))
	case lo.ContainsBy(found.Held, func(h plan.Hold) bool { return h.InstanceType == instanceType }):
		return fix(first).then(fix(f.protectPool(poolName).Advice, f.kubectl("edit", "trunkcompat", policy.Name)))
	case policy.Spec.Suspend && policy.Enforces:
		return fix(first+" Its policy is suspended. The patch resumes it for all its pools. "+readPlan, f.plugin("plan"), patch(`"suspend":false`))
	case !policy.Enforces && !policy.Spec.Suspend && !facts.Pool.Rendered():
		return fix(first+" Its policy only audits. The patch enforces it in all its pools. "+readPlan, f.plugin("plan"), patch(`"mode":"Enforce"`))
	default:
		return fix(first).then(f.protectPool(poolName))
	}
}

// renderNow puts the default policy's entry into a pool, which needs no operator.
func (f *Facts) renderNow(facts plan.PoolFacts, instanceType string) Fix {
	name, preview := facts.Pool.Name, f.Planner.PreviewRender(facts, nil, f.Now)
	if preview.Decision.Entry.Matches(instanceType) {
		return fix(report.Preview(f.Planner.Catalog(), preview), f.kubectl("edit", "nodepool", name))
	}
	advice := "The first command closes its unsupported types, until your next deploy: a policy does that for good."
	if n := len(preview.Replaced); n > 0 {
		advice += fmt.Sprintf(" Karpenter then replaces %s of that type too.", text.Count(n, "healthy node"))
	}
	return fix(advice, strings.Join([]string{f.kubectl("get", "nodepool", name, "-o", "yaml"), f.plugin("render", "-f", "-"), f.kubectl("replace", "-f", "-")}, " | "))
}

// replaceNode adds the way to replace a node to some advice.
func (f *Facts) replaceNode(node *Node, advice string) Fix {
	if claim, found := f.claimOf(node.Name); found {
		return fix(advice).then(f.deleteClaim(claim))
	}
	return fix(advice+" The command evicts its pods; terminate its instance afterwards.", f.kubectl("drain", node.Name, "--ignore-daemonsets"))
}

func (f *Facts) deleteClaim(claim plan.Claim) Fix {
	marked := lo.Ternary(claim.DoNotDisrupt || claim.Node.DoNotDisrupt, ", which someone has marked do-not-disrupt", "")
	return fix("Deleting the NodeClaim drains its node"+marked+".", f.kubectl("delete", "nodeclaim", claim.Name))
}

// restartPod adds the way to get a fresh pod to some advice.
func (f *Facts) restartPod(pod *Pod, advice string) Fix {
	if pod.Bare {
		return fix(advice+" Nothing would create this one again, so keep its manifest.", f.kubectl("get", "pod", pod.Name, "--namespace", pod.Namespace, "-o", "yaml"))
	}
	return fix(advice, f.deletePod(pod))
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
	return []string{text.Command("aws", "ec2", "describe-subnets", "--region="+node.Region, "--filters=Name=availability-zone,Values="+node.Labels[corev1.LabelTopologyZone],
		"--query=Subnets[].[SubnetId,VpcId,AvailableIpAddressCount]", "--output=text")}
}
