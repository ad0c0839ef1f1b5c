// Package doctor is the command "kubectl trunkcompat doctor".
package doctor

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
)

// NewCommand returns the command.
func NewCommand(e *command.Env) *cobra.Command {
	var version command.VersionFlag
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say why pods or nodes are stuck, and how to fix it",
		Long: `Say why pods stay Pending or nodes never become useful: the cause, the object and the fix.

It only reads, and needs nothing installed. AWS credentials are optional. A check that
lacks a credential, a permission or a CRD is skipped, with the reason.

It exits with 0 without findings, 1 with findings, and 2 if no check could run, or
if it found nothing while the API server left a request unanswered.`,
		Example: `  kubectl trunkcompat doctor
  kubectl trunkcompat doctor -o json | jq -r '.findings[].object'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), e, version) },
	}
	version.AddTo(cmd.Flags())
	return cmd
}

func run(ctx context.Context, e *command.Env, flag command.VersionFlag) error {
	version, err := flag.Parse()
	if err != nil {
		return err
	}
	s, err := e.Snapshot(ctx)
	if err != nil {
		return err
	}
	e.WarnAboutGaps(s)
	facts := s.DoctorFacts(ctx, e.Planner(ctx, s, s.Inputs, version))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	facts.Kubectl, facts.PluginFlags = e.KubectlWords(), e.PluginFlags()
	report := doctor.Examine(facts)
	unanswered := s.Unanswered()
	if err := e.Print(report, func() { printDiagnosis(e.Stdout, facts, report, unanswered == "") }); err != nil {
		return err
	}
	switch {
	case len(report.Findings) > 0:
		return command.ErrFindings
	case unanswered != "":
		return fmt.Errorf("the API server did not answer for %s, so a fault may have been missed", unanswered)
	case len(report.Passed) == 0:
		return fmt.Errorf("no check could run: %s", report.Skipped[0].Reason)
	default:
		return nil
	}
}
