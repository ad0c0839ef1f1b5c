package preview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Disruptions has a sentence for each way in which the change would take nodes away, with some of their names.
func (p Pool) Disruptions(names int) []string {
	sentences := p.Replacements(names)
	if n := len(p.DeletedNodeClaims); n > 0 && p.drains() {
		sentences = append(sentences, fmt.Sprintf("The operator would delete %s in NodePool %s, unless one of its unfinished pods has "+
			"karpenter.sh/do-not-disrupt: %s.", text.Count(n, "stuck NodeClaim"), p.Name, listClaims(p.DeletedNodeClaims, names)))
	}
	return sentences
}

// Replacements has a sentence for each reason for which Karpenter would or might replace running nodes.
func (p Pool) Replacements(names int) (sentences []string) {
	for _, nodes := range lo.PartitionBy(p.ReplacedNodes, Node.cause) {
		why := ""
		switch first := nodes[0]; {
		case first.ManifestKey != "":
			why = ", because the manifest requires another " + first.ManifestKey
		case first.ManifestField != "":
			why = ", because the manifest changes " + first.ManifestField
		}
		sentences = append(sentences, fmt.Sprintf("Karpenter would replace %s in NodePool %s%s: %s.",
			text.Count(len(nodes), "node"), p.Name, why, listClaims(nodes, names)))
	}
	for _, nodes := range lo.PartitionBy(p.NodesInDoubt, Node.cause) {
		sentences = append(sentences, fmt.Sprintf("Karpenter may replace %s in NodePool %s, depending on the manifest's %s: %s.",
			text.Count(len(nodes), "node"), p.Name, nodes[0].cause(), listClaims(nodes, names)))
	}
	return sentences
}

func (c Node) cause() string { return cmp.Or(c.ManifestKey, c.ManifestField) }

func listClaims(claims []Node, names int) string {
	return text.List(lo.Map(claims, func(claim Node, _ int) string {
		return fmt.Sprintf("%s (%s)", cmp.Or(claim.Node, claim.NodeClaim), claim.InstanceType)
	}), names)
}

// Describe names the policy and where it comes from.
func (policy Policy) Describe() string {
	switch policy.Origin {
	case inputs.OriginDefault:
		return "The default policy"
	case inputs.OriginCluster:
		return "The cluster's policy " + policy.Name
	default:
		return fmt.Sprintf("Policy %s (%s)", policy.Name, policy.Origin)
	}
}

// DescribeController says which version the policy goes by, and where that comes from.
func (policy Policy) DescribeController(in *inputs.Inputs) string {
	return report.Controller(in.Planner.Policy(policy.Name).Controller, in.Planner.Inputs().Version != "")
}

// Starvation tells of an entry that leaves the pool nothing to launch, and that no operator would mend.
func (p Pool) Starvation(cat *catalog.Catalog) []string {
	if p.Preview.Actual.Drift != plan.DriftStarved {
		return nil
	}
	return []string{report.Pool(cat, p.Preview.Actual, report.WriteProblem{})}
}

// Cautions has a sentence for each way in which the pool could be hurt without losing a node.
func (p Pool) Cautions(cat *catalog.Catalog) []string {
	sentences := p.Starvation(cat)
	if len(p.IncludedUnsupportedInstanceTypes) > 0 {
		sentences = append(sentences, report.Included(cat, p.Preview.After))
	}
	if len(p.IdleReservations) > 0 {
		sentences = append(sentences, fmt.Sprintf("NodePool %s has reserved capacity for %s, which the entry closes, "+
			"so the reservation would lie idle.", p.Name, text.List(p.IdleReservations, text.Few)))
	}
	if len(p.UncheckedKeys) > 0 && p.Changes() {
		sentences = append(sentences, fmt.Sprintf("Could not check that an allowed type fits NodePool %s's %s. Make sure that one does.",
			p.Name, strings.Join(p.UncheckedKeys, ", ")))
	}
	return sentences
}
