package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

type renderFlags struct {
	scenarioFlags
	inPlace, check bool
}

func newRenderCommand(e *env) *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Put the entry into NodePool manifests, keeping every other byte",
		Long: `Print the given manifests with the entry in each selected NodePool, and every other
byte as it was. This is for Terraform, and for teams that want the list in Git.

It chooses policies as plan does. If it can read the cluster, the types that running
nodes use stay launchable; otherwise it warns that it could not check them. If an
entry would break a pool, or any input is bad, it writes nothing.`,
		Example: `  # Update the files, for a commit.
  kubectl trunkcompat render -f nodepools/ --controller-version v1.7.15 --in-place

  # Fail in CI when they are out of date.
  kubectl trunkcompat render -f nodepools/ --controller-version v1.7.15 --check

  # Render a chart's output.
  helm template ./chart | kubectl trunkcompat render -f - | kubectl apply -f -`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return e.render(cmd.Context(), flags) },
	}
	flags.addFilesTo(cmd.Flags())
	flags.addTo(cmd.Flags())
	cmd.Flags().BoolVarP(&flags.inPlace, "in-place", "i", false, "Replace the files instead of printing them")
	cmd.Flags().BoolVar(&flags.check, "check", false, "Write nothing, and exit with 1 if a file would change or a pool be refused")
	return cmd
}

func (f renderFlags) validate() error {
	switch {
	case len(f.files) == 0:
		return errors.New("name the manifests with -f FILE, -f FOLDER or -f -")
	case f.inPlace && f.check:
		return errors.New("--check writes nothing, so it does not go with --in-place")
	case f.inPlace && slices.Contains(f.files, "-"):
		return errors.New("--in-place cannot write to standard input; name a file, or leave it out")
	default:
		return nil
	}
}

func (e *env) render(ctx context.Context, flags renderFlags) error {
	if err := flags.validate(); err != nil {
		return err
	}
	s, err := e.loadScenario(ctx, flags.scenarioFlags, false)
	if err != nil {
		return err
	}
	// As a filter in a pipeline, render must let through pools that can never have an entry.
	if passThrough := !flags.check && !flags.inPlace && s.onlyOtherProviders(); !passThrough {
		if err := cmp.Or(s.requireVersion(), s.requireSomethingToCheck()); err != nil {
			return err
		}
	}
	result, edited, err := s.render()
	if err != nil {
		return err
	}
	if refusals := result.refusals(); len(refusals) > 0 && !flags.check {
		return fmt.Errorf("%s\nNothing was written", strings.Join(refusals, "\n"))
	}
	e.warnAboutRendering(s, result)

	switch {
	case flags.check:
		err := e.print(result, func() { printCheck(e.stdout, result) })
		if err == nil && slices.ContainsFunc(result.NodePools, poolOutlook.isFinding) {
			return errFindings
		}
		return err
	case flags.inPlace:
		if err := manifest.WriteInPlace(edited); err != nil {
			return err
		}
		return e.print(result, func() { printWritten(e.stdout, result) })
	case e.output == outputJSON && slices.ContainsFunc(s.files, func(f *manifest.File) bool { return !f.IsJSON() }):
		return errors.New("render keeps each file's own format, so it cannot print YAML as JSON; -o json goes with --check or --in-place")
	default:
		_, err := e.stdout.Write(manifest.Join(edited))
		return err
	}
}

// render edits the files in memory. The outlook has a pool for each of s.pools, in their order.
func (s *scenario) render() (outlook, []*manifest.Edited, error) {
	decisions := make([]plan.Decision, len(s.pools))
	entries := map[*manifest.Pool]*requirements.Entry{}
	for i, pool := range s.pools {
		d := s.planner.Render(pool.PoolFacts, s.now)
		// Most pools get the same thousand types, so they share one list.
		if i > 0 && d.Entry.Equal(decisions[i-1].Entry) {
			d.Entry = decisions[i-1].Entry
		}
		if decisions[i] = d; d.Changes || s.whyUnchecked(pool) == "" {
			entries[pool.source] = d.Entry
		}
	}

	var files []*manifest.Edited
	var problems []error
	rewritten := map[*manifest.Pool]bool{}
	for _, file := range s.files {
		edited, err := file.Edit(entries)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		files = append(files, edited)
		for _, pool := range edited.Changed {
			rewritten[pool] = true
		}
	}
	if len(problems) > 0 {
		return outlook{}, nil, errors.Join(problems...)
	}

	result := s.newOutlook()
	for i, pool := range s.pools {
		o := s.foresee(pool, pool.Pool.Entry, decisions[i])
		// The same types, but the entry has moved to the end or lost the operator's annotations.
		if rewritten[pool.source] && o.Change == changeNone {
			o.Change = changeUpdate
		}
		result.NodePools = append(result.NodePools, o)
	}
	return result, files, nil
}

func (o outlook) refusals() []string {
	var lines []string
	for _, pool := range o.NodePools {
		if pool.State == v1alpha1.PoolBlocked {
			lines = append(lines, pool.place()+pool.Message)
		}
	}
	return lines
}

func (p poolOutlook) place() string { return fmt.Sprintf("%s:%d: ", p.File, p.Line) }

func (e *env) warnAboutRendering(s *scenario, result outlook) {
	e.warnAbout(s)
	for i, pool := range s.pools {
		o := result.NodePools[i]
		if reason := s.whyUnchecked(pool); reason != "" && (o.State != stateNotSelected || pool.Pool.Skipped()) {
			e.warnf("%s", reason)
		}
		if s.cluster != nil && pool.Stored == nil && o.Change != changeNone {
			e.warnf("%s is not in the cluster %s, so no running nodes were checked for it", pool.describe(), s.cluster.config.Host)
		}
		if len(o.UncheckedKeys) > 0 && o.Change != changeNone {
			e.warnf("%s has requirements that the names of types do not show, so check that an allowed type fits %s", pool.describe(), strings.Join(o.UncheckedKeys, ", "))
		}
		for _, sentence := range o.disruptions() {
			e.warnf("%s%s", o.place(), sentence)
		}
		if o.State == v1alpha1.PoolHeld {
			e.warnf("%s%s", o.place(), o.Message)
		}
	}
}

func printCheck(out *term.Printer, o outlook) {
	stale := 0
	for _, pool := range o.NodePools {
		if pool.Change != changeNone {
			stale++
			out.Printf("%s\n", term.Escape(fmt.Sprintf("%sNodePool %s %s", pool.place(), pool.Name, map[change]string{
				changeAdd: "lacks the entry", changeUpdate: "has an entry that is out of date", changeRemove: "has an entry that has to go",
			}[pool.Change])))
		}
	}
	refusals := o.refusals()
	for _, line := range refusals {
		out.Printf("%s\n", term.Escape(line))
	}
	switch {
	case stale > 0:
		out.Printf("To update %s, run this again with --in-place instead of --check.\n", term.Plural(stale, "it", "them"))
	case len(refusals) == 0:
		printUpToDate(out, o)
	}
}

func printWritten(out *term.Printer, o outlook) {
	if !slices.ContainsFunc(o.NodePools, poolOutlook.isFinding) {
		printUpToDate(out, o)
	}
	for _, pool := range o.NodePools {
		if pool.Change != changeNone {
			verb := map[change]string{changeAdd: "added", changeUpdate: "updated", changeRemove: "removed"}[pool.Change]
			out.Printf("%s: %s the entry of NodePool %s, which can launch %s\n",
				term.Escape(pool.File), verb, term.Escape(pool.Name), term.Count(pool.LaunchableInstanceTypeCount, "instance type"))
		}
	}
}

func printUpToDate(out *term.Printer, o outlook) {
	checked := 0
	for _, pool := range o.NodePools {
		if pool.State != stateNotSelected && pool.State != v1alpha1.PoolSkipped {
			checked++
		}
	}
	out.Printf("%s %s up to date", term.Count(checked, "NodePool"), term.Plural(checked, "is", "are"))
	if others := len(o.NodePools) - checked; others > 0 {
		out.Printf("; no policy applies to %s more", term.Number(others))
	}
	out.Printf(".\n")
}
