package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func printPlan(out *term.Printer, in *inputs.Inputs, o preview.Result) {
	printLowerBound(out, in, o)
	printRisks(out, in.Planner.Catalog(), o)
	if in.KarpenterFromFlag {
		printExposure(out, in, o)
	}
	out.Printf("\n")
	for _, policy := range o.Policies {
		out.Paragraph("", "", text.Sentences(describePolicy(in, policy), describePods(in, policy)))
	}
	out.Printf("\n")
	printPoolTable(out, o)
	printPoolDetails(out, in.Planner.Catalog(), o)

	changing := lo.CountBy(o.NodePools, preview.Pool.Changes)
	out.Printf("\n%s of %s would change. Nothing was written.\n", text.Number(changing), text.Count(len(o.NodePools), "NodePool"))
	switch {
	case changing == 0:
	case len(in.Files) > 0:
		out.Printf("To put the entry into the files, run kubectl trunkcompat render --in-place with the same inputs.\n")
	case o.Policies[0].Origin != inputs.OriginCluster && len(in.Snapshot.Inputs.Policies) > 0:
		out.Printf("To make it so, apply the policy in place of the cluster's.\n")
	case o.Policies[0].Origin != inputs.OriginCluster:
		out.Printf("To make it so, install the operator and apply a policy, or use kubectl trunkcompat render.\n")
	}
	if changing > 0 && len(in.Files) == 0 && slices.ContainsFunc(in.Planner.Policies(), func(p *plan.Policy) bool { return p.Spec.Mode == v1alpha1.ModeAudit }) {
		out.Printf("A policy in Audit mode was planned as though it enforced. To make it so, set its spec.mode to Enforce.\n")
	}
}

// printLowerBound comes first, since everything after it may be needlessly strict.
func printLowerBound(out *term.Printer, in *inputs.Inputs, o preview.Result) {
	pools := lo.Filter(o.NodePools, func(pool preview.Pool, _ int) bool { return pool.Preview.ClosedInDoubt.Len() > 0 })
	policy, found := lo.Find(in.Planner.Policies(), func(policy *plan.Policy) bool { return policy.Controller.LowerBound() })
	if !found || len(pools) == 0 {
		return
	}
	types := slices.Compact(slices.Sorted(slices.Values(lo.FlatMap(pools, func(pool preview.Pool, _ int) []string { return pool.ClosedInDoubtInstanceTypes }))))
	next := report.FindVersion + " Until then, spec.whenInexact Wait keeps a policy from closing anything."
	switch {
	case policy.Waits():
		next = "Policy " + policy.Name + " has whenInexact Wait, so it changes nothing until the version is known. " + report.FindVersion
	case policy.Controller.BeyondCatalog:
		next = "The catalogue lacks that release: run kubectl trunkcompat catalog update."
	case !policy.Controller.PlatformBound:
		next = report.FindVersion
	}
	out.Printf("%s\n", out.Warn("The controller's version is only a lower bound"))
	out.Paragraph("  ", "  ", fmt.Sprintf("Going by %s or later would close %s that the controller may well support, in %s: %s.",
		policy.Controller.Version, text.Count(len(types), "instance type"), text.Count(len(pools), "NodePool"), report.Examples(in.Planner.Catalog(), types)))
	out.Paragraph("  ", "  ", next)
	out.Printf("\n")
}

// describePods tells what a policy that protects pods would find of them.
func describePods(in *inputs.Inputs, summary preview.Policy) string {
	policy := in.Planner.Policy(summary.Name)
	if !policy.ProtectsPods() || policy.Waits() {
		return ""
	}
	gives := "It gives new pods with their own security groups a node affinity"
	if scan := in.Planner.Pods(); scan.Assumed || scan.Basis == "" {
		gives += ", provided that the pod webhook is on"
	}
	switch {
	case summary.Pods != nil:
		return text.Sentences(gives+".", cmp.Or(summary.Pods.Message, "No such pod lacks it."))
	case policy.Spec.Protect == v1alpha1.ProtectPods:
		return gives + ". The pods were not read, so this plan shows the entries that stay until all such pods have it."
	default:
		return gives + "."
	}
}

// printRisks tells what could hurt.
func printRisks(out *term.Printer, cat *catalog.Catalog, o preview.Result) {
	var risks []string
	for _, pool := range o.NodePools {
		risks = append(risks, pool.Disruptions()...)
	}
	for _, pool := range o.NodePools {
		if pool.State == v1alpha1.PoolBlocked {
			risks = append(risks, "Blocked: "+pool.Message)
		}
	}
	for _, pool := range o.NodePools {
		risks = append(risks, pool.Cautions(cat)...)
	}
	switch {
	case len(risks) > 0:
		out.Printf("%s\n", out.Bad("What could hurt"))
		for _, risk := range risks {
			out.Paragraph("  - ", "    ", risk)
		}
	case o.NodesChecked:
		out.Printf("%s\n", out.Good("No node would be replaced, and no NodePool would be Blocked."))
	default:
		out.Printf("No NodePool would be Blocked. Running nodes were not checked.\n")
	}
}

// printExposure tells what a release of Karpenter would do to the pools as they stand, before any change of ours.
func printExposure(out *term.Printer, in *inputs.Inputs, o preview.Result) {
	cat, karpenter := in.Planner.Catalog(), "Karpenter "+in.Planner.Karpenter().Version
	var lines []string
	for _, pool := range o.NodePools {
		e := pool.Preview.Exposure
		if e.Unsupported.Len() > 0 {
			lines = append(lines, fmt.Sprintf("NodePool %s %s.", pool.Name, report.CanLaunch(cat, e.Unsupported, "would get no trunk")))
		}
		if e.InDoubt.Len() > 0 {
			lines = append(lines, fmt.Sprintf("NodePool %s %s.", pool.Name, report.CanLaunch(cat, e.InDoubt, "the controller may not support")))
		}
		switch e.Blind {
		case plan.ControllerUnknown:
			lines = append(lines, fmt.Sprintf("Cannot tell for NodePool %s, because the controller's version is unknown. %s", pool.Name, report.FindVersion))
		case plan.KarpenterNewer:
			lines = append(lines, fmt.Sprintf("NodePool %s may gain types that the catalogue lacks, because that release is newer. Run kubectl trunkcompat catalog update.", pool.Name))
		}
	}
	if len(lines) == 0 {
		out.Printf("\n%s\n", out.Good(karpenter+" would expose no NodePool, as they stand now."))
		return
	}
	out.Printf("\n%s\n", out.Bad("What "+karpenter+" would expose, as the NodePools stand now"))
	for _, line := range lines {
		out.Paragraph("  - ", "    ", line)
	}
}

func describePolicy(in *inputs.Inputs, policy preview.Policy) string {
	sentence := fmt.Sprintf("%s allows %s", policy.Describe(), text.Count(policy.AllowedInstanceTypeCount, "instance type"))
	if in.Planner.Policy(policy.Name).Waits() && policy.AllowedInstanceTypeCount == 0 {
		sentence = policy.Describe() + " waits for a better version than " + policy.DescribeController(in)
	} else if policy.Controller != nil {
		sentence += " under controller " + policy.DescribeController(in)
	}
	if in.Planner.Policy(policy.Name).Spec.Suspend {
		sentence += ". It is suspended, so it changes nothing"
	}
	if policy.Karpenter != nil {
		sentence += lo.Ternary(in.KarpenterFromFlag, ". Karpenter would be ", ". Karpenter is ") + report.Karpenter(*policy.Karpenter)
	}
	return sentence + "."
}

func printPoolTable(out *term.Printer, o preview.Result) {
	rows := [][]string{{"NODEPOOL", "ENTRY", "STATE AFTER", "LAUNCHABLE TYPES"}}
	if o.NodePools[0].PodENIPodCount != nil {
		rows[0] = append(rows[0], "POD-ENI PODS")
	}
	if o.NodePools[0].File != "" {
		rows[0] = append(rows[0], "FILE")
	}
	for _, pool := range o.NodePools {
		entry, types := strings.ToLower(string(pool.Change)), text.Number(pool.LaunchableInstanceTypeCount)
		if pool.Change == plan.ChangeNone {
			entry = "no change"
		}
		if n := pool.WithoutSpecsCount; n > 0 {
			types += ", perhaps " + text.Number(n) + " more"
		}
		if n := len(pool.Preview.Closed.Known); n > 0 {
			types += " (" + text.Number(n) + " closed)"
		}
		if n := len(pool.Preview.Opened.Known); n > 0 {
			types += " (" + text.Number(n) + " opened)"
		}
		if pool.Uncounted {
			types = "-"
		}
		row := []string{text.Escape(pool.Name), entry, out.State(pool.State), types}
		if pool.PodENIPodCount != nil {
			row = append(row, text.Number(*pool.PodENIPodCount))
		}
		if pool.File != "" {
			row = append(row, fmt.Sprintf("%s:%d", text.Escape(pool.File), pool.Line))
		}
		rows = append(rows, row)
	}
	out.Table(rows)
}

// printPoolDetails prints each pool's details, once for all the pools that have the same.
func printPoolDetails(out *term.Printer, cat *catalog.Catalog, o preview.Result) {
	for _, pools := range lo.PartitionBy(o.NodePools, func(pool preview.Pool) string { return strings.Join(detailsOf(cat, pool), "\n") }) {
		for i, detail := range detailsOf(cat, pools[0]) {
			if i == 0 {
				out.Printf("\n%s\n", out.Bold(text.List(lo.Map(pools, func(pool preview.Pool, _ int) string { return pool.Name }), text.Many)))
			}
			out.Paragraph("  ", "    ", detail)
		}
	}
}

func detailsOf(cat *catalog.Catalog, p preview.Pool) []string {
	var details []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			details = append(details, label+": "+strings.Join(names, ", "))
		}
	}
	if p.Message != "" && p.State != v1alpha1.PoolBlocked && !slices.Contains(p.Cautions(cat), p.Message) {
		details = append(details, p.Message)
	}
	if len(p.OffendingNodes) > 0 {
		details = append(details, "Offending nodes: "+text.ListOf(p.OffendingNodes, func(node v1alpha1.OffendingNode) string {
			return fmt.Sprintf("%s (%s, %s)", node.Name, node.InstanceType, node.Reason)
		}))
	}
	add("Closes", append(report.Families(cat, p.Preview.Closed.Known), p.Preview.ClosedFamilies...))
	add("Closes types without specs, which may not fit anyway", report.Families(cat, p.Preview.Closed.WithoutSpecs))
	add("Opens", report.Families(cat, p.OpenedInstanceTypes))
	return details
}
