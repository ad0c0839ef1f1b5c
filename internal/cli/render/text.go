package render

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func blockedPools(o preview.Result) []string {
	return lo.FilterMap(o.NodePools, func(p preview.Pool, _ int) (string, bool) {
		return place(p) + p.Message, p.State == v1alpha1.PoolBlocked
	})
}

func place(p preview.Pool) string { return fmt.Sprintf("%s:%d: ", p.File, p.Line) }

func warn(e *command.Env, in *inputs.Inputs, result preview.Result) {
	in.Warn(e)
	for i, pool := range in.Targets {
		o := result.NodePools[i]
		if reason := in.Exemption(pool); reason != "" && (o.State != plan.NotSelected || pool.Pool.Skipped()) {
			e.Warnf("%s", reason)
		}
		if in.Snapshot != nil && pool.Stored == nil && o.Change != plan.ChangeNone {
			e.Warnf("%s is not in the cluster %s, so no running nodes were checked for it", pool.Describe(), in.Snapshot.Host)
		}
		for _, sentence := range append(o.Disruptions(e.Stdout.Limit(text.Few)), o.Cautions(in.Planner.Catalog())...) {
			e.Warnf("%s%s", place(o), sentence)
		}
		if o.State == v1alpha1.PoolHeld {
			e.Warnf("%s%s", place(o), o.Message)
		}
	}
}

func printCheck(out *term.Printer, o preview.Result) {
	stale := 0
	for _, pool := range o.NodePools {
		if pool.Change != plan.ChangeNone {
			stale++
			out.Printf("%s\n", text.Escape(fmt.Sprintf("%sNodePool %s %s", place(pool), pool.Name, map[plan.Change]string{
				plan.ChangeAdd:    "lacks the entry",
				plan.ChangeUpdate: "has an entry that is out of date",
				plan.ChangeRemove: "has an entry that has to go",
			}[pool.Change])))
		}
	}
	blocked := blockedPools(o)
	for _, line := range blocked {
		out.Printf("%s\n", text.Escape(line))
	}
	switch {
	case stale > 0:
		out.Printf("To update %s, run this again with --in-place instead of --check.\n", text.Plural(stale, "it", "them"))
	case len(blocked) == 0:
		printUpToDate(out, o)
	}
}

func printWritten(out *term.Printer, o preview.Result) {
	if !o.FailsCheck() {
		printUpToDate(out, o)
	}
	for _, pool := range o.NodePools {
		if pool.Change != plan.ChangeNone {
			verb := map[plan.Change]string{plan.ChangeAdd: "added", plan.ChangeUpdate: "updated", plan.ChangeRemove: "removed"}[pool.Change]
			out.Printf("%s: %s the entry of NodePool %s, which can launch %s\n",
				text.Escape(pool.File), verb, text.Escape(pool.Name), text.Count(pool.LaunchableInstanceTypeCount, "instance type"))
		}
	}
}

func printUpToDate(out *term.Printer, o preview.Result) {
	checked := lo.CountBy(o.NodePools, func(p preview.Pool) bool { return p.State != plan.NotSelected && p.State != v1alpha1.PoolSkipped })
	var rest string
	if others := len(o.NodePools) - checked; others > 0 {
		rest = "; no policy applies to " + text.Number(others) + " more"
	}
	out.Printf("%s %s up to date%s.\n", text.Count(checked, "NodePool"), text.Plural(checked, "is", "are"), rest)
}
