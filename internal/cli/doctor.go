package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/doctor/gather"
)

func newDoctorCommand(e *env) *cobra.Command {
	var version versionFlag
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
		RunE: func(cmd *cobra.Command, _ []string) error { return e.doctor(cmd.Context(), version) },
	}
	version.addTo(cmd.Flags())
	return cmd
}

func (e *env) doctor(ctx context.Context, flag versionFlag) error {
	version, err := flag.parse()
	if err != nil {
		return err
	}
	facts, err := e.gatherForDoctor(ctx, version)
	if err != nil {
		return err
	}
	report := doctor.Examine(facts)
	unanswered := e.stalls.unanswered()
	if err := e.print(report, func() { printDiagnosis(e.stdout, facts, report, unanswered == "") }); err != nil {
		return err
	}
	switch {
	case len(report.Findings) > 0:
		return errFindings
	case unanswered != "":
		return fmt.Errorf("the API server did not answer for %s, so a fault may have been missed", unanswered)
	case len(report.Passed) == 0:
		return fmt.Errorf("no check could run: %s", report.Skipped[0].Reason)
	default:
		return nil
	}
}

func (e *env) gatherForDoctor(ctx context.Context, version v1alpha1.ControllerVersion) (*doctor.Facts, error) {
	defer e.stderr.ProgressDone()
	gatherer := gather.New(e.stderr.Progress)
	read, err := e.inspectCluster(ctx, gatherer.Inspect)
	if err != nil {
		return nil, err
	}
	facts := &doctor.Facts{Now: time.Now(), Kubectl: e.kubectlWords(), DefaultPolicy: len(read.inputs.Policies) == 0, GivenVersion: version}
	facts.PluginFlags = givenFlags([2]string{"--namespace", *e.kube.Namespace}, [2]string{"--cluster-name", e.clusterName})
	e.warnAboutGaps(read)
	facts.Planner = e.plannerFor(ctx, read, version)
	facts.WhyNoVersion = read.eksTrouble
	if err := gatherer.Kubernetes(ctx, read.config, read.client, read.cache, facts); err != nil {
		return nil, err
	}
	name := doctor.Fact[string]{Value: e.clusterName}
	if name.Value == "" {
		name.Value, name.Err = read.client.ClusterName(ctx)
	}
	gatherer.AWS(ctx, name, read.cache.Region(), facts)
	return facts, ctx.Err()
}
