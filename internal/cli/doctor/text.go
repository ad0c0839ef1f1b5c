package doctor

import (
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// namesPerCause is how many further objects are listed under a finding.
const namesPerCause = 5

func printDiagnosis(out *term.Printer, facts *doctor.Facts, found doctor.Report, answered bool) {
	controller := "version unknown"
	if c := facts.Planner.Baseline().Controller; c.Version != "" {
		controller = report.Controller(c, facts.Planner.Inputs().Version != "")
		if !c.Exact && !c.Between && c.Known() {
			controller += ". Types in doubt are not reported. " + report.FindVersion
		}
	}
	out.Field("Controller", controller)
	out.Field("Examined", describeExamined(facts))

	for _, group := range found.Groups() {
		printFindings(out, group)
	}
	printSkipped(out, found.Skipped)
	if len(found.Passed) > 0 {
		out.Printf("\n%s\n", out.Bold("Passed"))
		out.Paragraph("  ", "  ", strings.Join(found.Passed, ", "))
	}
	out.Printf("\n%s\n", diagnosisSummary(out, found, answered))
}

func describeExamined(f *doctor.Facts) string {
	var parts []string
	add := func(count int, noun string, err error) {
		if err == nil || count > 0 {
			parts = append(parts, text.Count(count, noun))
		}
	}
	add(len(f.Nodes.Value), "node", f.Nodes.Err)
	add(f.Pods.Value.Count, "pod", f.Pods.Err)
	add(len(f.Pools.Value), "NodePool", f.Pools.Err)
	add(len(f.Claims.Value), "NodeClaim", f.Claims.Err)
	add(len(f.NodeGroups.Value), "node group", f.NodeGroups.Err)
	add(len(f.NodeRoles.Value), "node role", f.NodeRoles.Err)
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

// printFindings tells the first of some findings with one cause, and names the others.
func printFindings(out *term.Printer, group []doctor.Finding) {
	first := group[0]
	severity := out.Warn(string(first.Severity))
	if first.Severity == doctor.Error {
		severity = out.Bad(string(first.Severity))
	}
	out.Printf("\n%s  %s  %s\n", severity, first.Check, out.Bold(text.Escape(first.Object)))
	out.Paragraph("  ", "  ", first.Message)
	out.Paragraph("  Fix: ", "       ", first.Fix.Advice)
	for _, command := range first.Fix.Commands {
		out.Printf("         %s\n", command)
	}
	if len(group) == 1 {
		return
	}
	var others []string
	for _, finding := range group[1:] {
		_, name, _ := strings.Cut(finding.Object, "/")
		others = append(others, name)
	}
	list := text.List(others, namesPerCause)
	if len(others) > namesPerCause {
		list += " (-o json has them all)"
	}
	out.Paragraph("  Same cause: ", "       ", list)
}

// printSkipped tells each reason once.
func printSkipped(out *term.Printer, skipped []doctor.Skip) {
	if len(skipped) == 0 {
		return
	}
	out.Printf("\n%s\n", out.Bold("Skipped, wholly or in part"))
	for _, group := range lo.PartitionBy(skipped, func(skip doctor.Skip) string { return skip.Reason }) {
		checks := lo.Map(group, func(skip doctor.Skip, _ int) string { return skip.Check })
		out.Paragraph("  ", "    ", strings.Join(checks, ", ")+": "+group[0].Reason)
	}
}

func diagnosisSummary(out *term.Printer, found doctor.Report, answered bool) string {
	counts := lo.CountValuesBy(found.Findings, func(f doctor.Finding) doctor.Severity { return f.Severity })
	var parts []string
	for _, severity := range []doctor.Severity{doctor.Error, doctor.Warning} {
		if counts[severity] > 0 {
			parts = append(parts, text.Count(counts[severity], string(severity)))
		}
	}
	verdict := strings.Join(parts, " and ") + "."
	switch {
	case counts[doctor.Error] > 0:
		verdict = out.Bad(verdict)
	case counts[doctor.Warning] > 0:
		verdict = out.Warn(verdict)
	case !answered:
		verdict = out.Bad("The cluster was read only in part.")
	case len(found.Passed) > 0:
		verdict = out.Good("No findings.")
	default:
		verdict = out.Bad("Nothing was checked.")
	}
	return verdict + " " + text.Count(len(found.Passed), "check") + " passed, " + text.Number(len(found.Skipped)) + " skipped."
}
