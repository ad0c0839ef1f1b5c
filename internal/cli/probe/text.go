package probe

import (
	"fmt"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

const (
	auditLogAdvice = "The version is also in the API server's audit log: see docs/day-one.md"
	roleAdvice     = "The ClusterRole in config/probe/role.yaml has the rights that the probe needs."
)

func (p *prober) printVersion(result Result) {
	out := p.Stdout
	out.Printf("The cluster runs VPC Resource Controller %s.\n", out.Bold(text.Escape(result.Version)))
	if len(result.Leftovers) > 0 {
		out.Paragraph("", "", describeLeftovers("Deleted", result.Leftovers))
	}
	out.Printf("\n%s\n", out.Bold("Next"))
	out.Paragraph("  - ", "    ", "If the operator is running, it learns this version from the same notice, and remembers it.")
	out.Paragraph("  - ", "    ", "The notice lasts about an hour. Until then plan finds it too, as does an operator that you install:")
	out.Verbatim("      " + p.plugin("plan") + "\n")
	out.Paragraph("  - ", "    ", "After that, probe again or pass the version:")
	out.Verbatim("      " + p.plugin("plan", "--controller-version", result.Version) + "\n")
}

// plugin returns one of our commands for this cluster.
func (p *prober) plugin(words ...string) string {
	return text.PluginCommand(p.KubectlWords(), p.PluginFlags(), words...)
}

func (p *prober) printDryRun(manifest []byte, leftovers []string, passed bool) {
	out := p.Stdout
	out.Paragraph("", "", "The probe would create this Node, wait for the controller's notice about it, and delete it:")
	out.Verbatim("\n" + string(manifest) + "\n")
	if len(leftovers) > 0 {
		out.Paragraph("", "", describeLeftovers("It would also delete", leftovers))
	}
	if passed {
		out.Paragraph("", "", "You have the rights, and the API server would accept the Node. Nothing was changed.")
	}
}

func describeLeftovers(verb string, nodes []string) string {
	return fmt.Sprintf("%s %s of earlier probes: %s.", verb, text.Count(len(nodes), "Node"), text.List(nodes, text.Many))
}

func noAnswer(timeout time.Duration) error {
	return fmt.Errorf("no VPC Resource Controller answered within %s.\n"+
		"It runs in the control plane of EKS, so check that this is an EKS cluster, or wait longer with --timeout.\n%s",
		timeout, auditLogAdvice)
}

func nodesLost(count int) error {
	return fmt.Errorf("something deleted the probe's Node %s before a VPC Resource Controller answered.\n"+
		"On EKS, the cloud controller deletes Nodes that have no instance. Try again.\n%s", text.Count(count, "time"), auditLogAdvice)
}

func unreadableNotice(message string) error {
	return fmt.Errorf("the controller answered, but trunkcompat cannot take a version such as v1.7.15 from its notice: %q.\n"+
		"The operator ignores this notice too. Ask AWS Support which release the cluster runs, "+
		"and give that as --controller-version and as the policy's spec.controllerVersion", message)
}
