package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

func printPlan(out *term.Printer, s *scenario, o outlook) {
	printRisks(out, o)
	out.Printf("\n")
	for _, policy := range o.Policies {
		out.Paragraph("", "", s.describePolicy(policy))
	}
	out.Printf("\n")
	printPoolTable(out, o)
	printPoolDetails(out, s.planner, o)

	changing := 0
	for _, pool := range o.NodePools {
		if pool.Change != changeNone {
			changing++
		}
	}
	out.Printf("\n%s of %s would change. Nothing was written.\n", term.Number(changing), term.Count(len(o.NodePools), "NodePool"))
	switch {
	case changing == 0:
	case len(s.files) > 0:
		out.Printf("To put the entry into the files, run kubectl trunkcompat render --in-place with the same inputs.\n")
	case o.Policies[0].Origin != originCluster && len(s.cluster.inputs.Policies) > 0:
		out.Printf("To make it so, apply the policy in place of the cluster's.\n")
	case o.Policies[0].Origin != originCluster:
		out.Printf("To make it so, install the operator and apply a policy, or use kubectl trunkcompat render.\n")
	}
	if changing > 0 && len(s.files) == 0 && slices.ContainsFunc(o.Policies, func(p policySummary) bool { return s.audits(p.Name) }) {
		out.Printf("A policy in Audit mode was planned as though it enforced. To make it so, set its spec.mode to Enforce.\n")
	}
}

// printRisks leads with what could hurt.
func printRisks(out *term.Printer, o outlook) {
	var risks []string
	for _, pool := range o.NodePools {
		risks = append(risks, pool.disruptions()...)
	}
	for _, pool := range o.NodePools {
		if pool.State == v1alpha1.PoolBlocked {
			risks = append(risks, "Refused: "+pool.Message)
		}
	}
	switch {
	case len(risks) > 0:
		out.Printf("%s\n", out.Bad("What could hurt"))
		for _, risk := range risks {
			out.Paragraph("  - ", "    ", risk)
		}
	case o.NodesChecked:
		out.Printf("%s\n", out.Good("No node would be replaced, and no NodePool would be refused."))
	default:
		out.Printf("No NodePool would be refused. Running nodes were not checked.\n")
	}
}

// disruptions has a sentence for each way in which the change would take nodes away.
func (p poolOutlook) disruptions() []string {
	var sentences []string
	for _, nodes := range byCause(p.ReplacedNodes) {
		why := ""
		switch first := nodes[0]; {
		case first.ManifestKey != "":
			why = ", because the manifest requires another " + first.ManifestKey
		case first.ManifestField != "":
			why = ", because the manifest changes " + first.ManifestField
		}
		sentences = append(sentences, fmt.Sprintf("Karpenter would replace %s in NodePool %s%s: %s.", term.Count(len(nodes), "node"), p.Name, why, listClaims(nodes)))
	}
	for _, nodes := range byCause(p.NodesInDoubt) {
		sentences = append(sentences, fmt.Sprintf("Karpenter may replace %s in NodePool %s, depending on the manifest's %s: %s.",
			term.Count(len(nodes), "node"), p.Name, nodes[0].cause(), listClaims(nodes)))
	}
	if n := len(p.DeletedNodeClaims); n > 0 {
		sentences = append(sentences, fmt.Sprintf("The operator would delete %s in NodePool %s, unless one of its unfinished pods has karpenter.sh/do-not-disrupt: %s.",
			term.Count(n, "stuck NodeClaim"), p.Name, listClaims(p.DeletedNodeClaims)))
	}
	return sentences
}

func (c claimSummary) cause() string { return cmp.Or(c.ManifestKey, c.ManifestField) }

func byCause(claims []claimSummary) (groups [][]claimSummary) {
	for _, claim := range claims {
		if i := slices.IndexFunc(groups, func(group []claimSummary) bool { return group[0].cause() == claim.cause() }); i >= 0 {
			groups[i] = append(groups[i], claim)
		} else {
			groups = append(groups, []claimSummary{claim})
		}
	}
	return groups
}

func listClaims(claims []claimSummary) string {
	var names []string
	for _, claim := range claims {
		names = append(names, fmt.Sprintf("%s (%s)", cmp.Or(claim.Node, claim.NodeClaim), claim.InstanceType))
	}
	return term.List(names, few)
}

func (s *scenario) describePolicy(policy policySummary) string {
	text := fmt.Sprintf("%s allows %s", describeOrigin(policy), term.Count(policy.AllowedInstanceTypeCount, "instance type"))
	if policy.Controller != nil {
		text += " under controller " + describeController(*policy.Controller, s.versionGiven)
	}
	if s.planner.Policy(policy.Name).Spec.Suspend {
		return text + ". It is suspended, so it changes nothing."
	}
	return text + "."
}

func describeOrigin(policy policySummary) string {
	switch policy.Origin {
	case originDefault:
		return "The default policy"
	case originCluster:
		return "The cluster's policy " + policy.Name
	default:
		return fmt.Sprintf("Policy %s (%s)", policy.Name, policy.Origin)
	}
}

// describeController says which version it is, where that comes from, and whether it is exact.
func describeController(c controllerSummary, given bool) string {
	source := map[v1alpha1.VersionSource]string{
		v1alpha1.SourcePinned:           "pinned by the policy",
		v1alpha1.SourceNodeEvent:        "from its own node event",
		v1alpha1.SourcePlatformVersion:  "from the EKS platform version",
		v1alpha1.SourceEarlierNodeEvent: "from a node event on an earlier platform",
	}[c.Source]
	if given {
		source = "from --controller-version"
	}
	if c.Exact {
		return fmt.Sprintf("%s (exact, %s)", c.Version, source)
	}
	return fmt.Sprintf("%s (a lower bound, %s)", c.Version, source)
}

func printPoolTable(out *term.Printer, o outlook) {
	rows := [][]string{{"NODEPOOL", "ENTRY", "STATE AFTER", "LAUNCHABLE TYPES"}}
	if o.NodePools[0].PodENIPodCount != nil {
		rows[0] = append(rows[0], "POD-ENI PODS")
	}
	if o.NodePools[0].File != "" {
		rows[0] = append(rows[0], "FILE")
	}
	for _, pool := range o.NodePools {
		entry, types := strings.ToLower(string(pool.Change)), term.Number(pool.LaunchableInstanceTypeCount)
		if pool.Change == changeNone {
			entry = "no change"
		}
		if n := len(pool.BlockedInstanceTypes); n > 0 {
			types += " (" + term.Number(n) + " blocked)"
		}
		if n := len(pool.OpenedInstanceTypes); n > 0 {
			types += " (" + term.Number(n) + " opened)"
		}
		if pool.uncounted {
			types = "-"
		}
		row := []string{term.Escape(pool.Name), entry, styleState(out, pool.State), types}
		if pool.PodENIPodCount != nil {
			row = append(row, term.Number(*pool.PodENIPodCount))
		}
		if pool.File != "" {
			row = append(row, fmt.Sprintf("%s:%d", term.Escape(pool.File), pool.Line))
		}
		rows = append(rows, row)
	}
	out.Table(rows)
}

func styleState(out *term.Printer, state v1alpha1.NodePoolState) string {
	text := term.Escape(string(state))
	switch state {
	case v1alpha1.PoolProtected:
		return out.Good(text)
	case v1alpha1.PoolBlocked, v1alpha1.PoolDrifted:
		return out.Bad(text)
	case v1alpha1.PoolHeld, v1alpha1.PoolUnknown:
		return out.Warn(text)
	default:
		return text
	}
}

// printPoolDetails prints each pool's details, once for all the pools that have the same.
func printPoolDetails(out *term.Printer, planner *plan.Planner, o outlook) {
	type group struct{ pools, details []string }
	var groups []group
	for _, pool := range o.NodePools {
		details := pool.details(planner)
		if i := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.details, details) }); i >= 0 {
			groups[i].pools = append(groups[i].pools, pool.Name)
		} else if len(details) > 0 {
			groups = append(groups, group{[]string{pool.Name}, details})
		}
	}
	for _, g := range groups {
		out.Printf("\n%s\n", out.Bold(term.List(g.pools, many)))
		for _, detail := range g.details {
			out.Paragraph("  ", "    ", detail)
		}
	}
}

func (p poolOutlook) details(planner *plan.Planner) []string {
	var details []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			details = append(details, label+": "+strings.Join(names, ", "))
		}
	}
	if p.Message != "" && p.State != v1alpha1.PoolBlocked {
		details = append(details, p.Message)
	}
	if len(p.OffendingNodes) > 0 {
		var nodes []string
		for _, node := range p.OffendingNodes {
			nodes = append(nodes, fmt.Sprintf("%s (%s, %s)", node.Name, node.InstanceType, node.Reason))
		}
		details = append(details, "Offending nodes: "+term.List(nodes, few))
	}
	add("Blocks", planner.Families(p.BlockedInstanceTypes))
	add("Opens", planner.Families(p.OpenedInstanceTypes))
	add("Could not check that an allowed type fits", p.UncheckedKeys)
	return details
}
