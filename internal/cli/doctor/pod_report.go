package doctor

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func (d diagnosis) printPodReport(out *term.Printer, podReport doctor.PodReport) {
	pod := d.facts.Followed.Pods[0]
	where := lo.Ternary(pod.Node == "", "without a node", "on node "+text.Escape(pod.Node))
	if pod.Phase != corev1.PodPending {
		out.Printf("%s is not Pending. It is %s, %s.\n\n", out.Bold("Pod "+text.Escape(pod.Key())), text.Escape(string(pod.Phase)), where)
		printWishes(out, podReport.Pod)
		return
	}
	out.Printf("%s has been Pending for %s, %s.\n", out.Bold("Pod "+text.Escape(pod.Key())), text.Age(pod.Created, d.facts.Now), where)
	if d.printIncidents(out); len(d.incidents) == 0 {
		out.Printf("%s\n", out.Warn(lo.Ternary(d.facts.Now.Sub(pod.Created) > doctor.PendingLimit,
			"No check has found the cause.", "No check has found a cause, and a healthy pod can take two minutes.")))
	}

	out.Printf("\n")
	printWishes(out, podReport.Pod)
	words := podReport.Pod.LatestEvents
	for _, said := range [][2]string{{"Scheduler", words.Scheduler}, {"Karpenter", words.Karpenter}, {"Controller", words.Controller}, {"Kubelet", words.Kubelet}} {
		if said[1] != "" && lo.NoneBy(d.Findings, func(f doctor.Finding) bool { return strings.Contains(f.Message, said[1]) }) {
			out.Field(said[0], `"`+said[1]+`"`)
		}
	}
	if pod.Node == "" {
		d.printPools(out, podReport.NodePools)
		d.printNodes(out, podReport.Nodes)
	}
	if len(d.incidents) == 0 || d.Findings[0].Check == doctor.Unexplained || out.Verbose {
		printSkipped(out, d.Skipped)
	}
}

func printWishes(out *term.Printer, pod doctor.PodSummary) {
	wants := "nothing of the VPC Resource Controller"
	if pod.BranchENIs > 0 {
		wants = text.Count(pod.BranchENIs, "branch ENI") + " (pod-eni)"
	} else if pod.WindowsAddress {
		wants = "a Windows address (PrivateIPv4Address)"
	}
	out.Field("Asks for", wants+lo.Ternary(pod.Served, ", which it has got", ""))
	terms, rest := term.Some(out, pod.NodeTerms, text.Few)
	for i, term := range terms {
		out.Field(lo.Ternary(i == 0, "Selects", "Or selects"), doctor.DescribeTerm(term))
	}
	if rest != "" {
		out.Printf("%s\n", rest)
	}
	if len(pod.Hardware) > 0 {
		out.Field("Needs", doctor.DescribeTerm(pod.Hardware))
	}
	if pod.HasAffinity {
		out.Field("Affinity", "trunkcompat's keeps it off unsupported types")
	}
}

func (d diagnosis) printPools(out *term.Printer, pools []doctor.PoolVerdict) {
	if err := d.facts.Pools.Err; err != nil {
		out.Printf("\nNo NodePool was read: %s.\n", text.Escape(err.Error()))
		return
	}
	able := lo.CountBy(pools, func(pool doctor.PoolVerdict) bool { return pool.CanLaunch })
	out.Printf("\n%s\n", out.Bold(fmt.Sprintf("%s of %s could launch a node for it", text.Number(able), text.Count(len(pools), "NodePool"))))
	var lines []string
	for _, same := range lo.PartitionBy(pools, func(pool doctor.PoolVerdict) string { return pool.Reason }) {
		lines = append(lines, out.List(lo.Map(same, func(pool doctor.PoolVerdict, _ int) string { return pool.Name }), text.Few)+": "+same[0].Reason)
	}
	out.Bullets(lines, someIncidents)
}

func (d diagnosis) printNodes(out *term.Printer, groups []doctor.NodeVerdict) {
	if err := d.facts.Nodes.Err; err != nil {
		out.Printf("\nNo node was read: %s.\n", text.Escape(err.Error()))
		return
	}
	able := lo.SumBy(groups, func(group doctor.NodeVerdict) int { return lo.Ternary(group.CanTake, len(group.Names), 0) })
	out.Printf("\n%s\n", out.Bold(fmt.Sprintf("%s of %s could take it", text.Number(able), text.Count(len(d.facts.Nodes.Value), "node"))))
	out.Bullets(lo.Map(groups, func(group doctor.NodeVerdict, _ int) string { return out.List(group.Names, 1) + ": " + group.Reason }), len(groups))
}
