// Package status is the command "kubectl trunkcompat status".
package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/fleet"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/snapshot"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Result is what status prints with -o.
type Result struct {
	Policies []policyStatus `json:"policies"`
	// NextSteps are the things to do that concern no single policy.
	NextSteps []string `json:"nextSteps,omitempty"`
}

type policyStatus struct {
	Name      string           `json:"name"`
	Mode      v1alpha1.Mode    `json:"mode"`
	Protect   v1alpha1.Protect `json:"protect"`
	Suspended bool             `json:"suspended"`
	// Reported is false when the plugin has worked the status out, because the operator has stopped or is behind.
	Reported bool `json:"reported"`
	// Skew counts the types that the newest catalogued release supports and this cluster does not. It is null if that is
	// unknown.
	Skew *int `json:"skew"`
	// NewestRelease is that release of the controller.
	NewestRelease string `json:"newestRelease"`
	// Status is the status, as on the policy.
	Status v1alpha1.TrunkCompatibilityPolicyStatus `json:"status"`
	// NextSteps are the things to do about this policy.
	NextSteps []string `json:"nextSteps,omitempty"`

	// controller is as the plugin resolves it.
	controller resolve.Controller
	// onlyAudited says that pools are out of sync because no policy enforces them.
	onlyAudited bool
}

// NewCommand returns the command.
func NewCommand(e *command.Env) *cobra.Command {
	var clusters fleet.Flags
	cmd := &cobra.Command{
		Use:   "status [POLICY...]",
		Short: "Show how each policy stands, and what to do next",
		Long: `Show, for each policy, the controller's version and where it came from, the
skew, each NodePool, the nodes without a trunk, and what to do next.

It exits with 0 whatever it finds. To fail a script on findings, use doctor.`,
		Example: `  kubectl trunkcompat status
  kubectl trunkcompat status --contexts staging,production`,
		RunE: func(cmd *cobra.Command, names []string) error {
			return fleet.Run(cmd.Context(), e, &clusters, func(ctx context.Context, e *command.Env) (fleet.Reading[Result], error) {
				return read(ctx, e, names)
			})
		},
	}
	clusters.AddTo(cmd)
	e.AddFrom(cmd)
	return cmd
}

func read(ctx context.Context, e *command.Env, names []string) (reading fleet.Reading[Result], _ error) {
	s, err := e.Snapshot(ctx)
	if err != nil {
		return reading, err
	}
	result, err := resultOf(ctx, e, s, names)
	return fleet.Reading[Result]{
		Result: result, Print: func() { printStatus(e.Stdout, result, e.Now()) }, Verdict: result.verdict(), Snapshot: s,
		Planner: func() *plan.Planner {
			s.Inputs.Karpenter = s.KarpenterVersion(ctx)
			return s.WithPods(ctx, e.Planner(ctx, s, s.Inputs, ""), s.PodWebhookWorks(ctx))
		},
	}, err
}

func resultOf(ctx context.Context, e *command.Env, facts *snapshot.Snapshot, names []string) (Result, error) {
	result := Result{Policies: []policyStatus{}}
	unattended := false
	const preview = "To see what a policy would do, run kubectl trunkcompat plan. If a pod is Pending, run kubectl trunkcompat doctor."
	switch err := facts.Cache.Policies.Err(); {
	case apierrors.IsNotFound(err):
		result.NextSteps = []string{"trunkcompat is not installed in this cluster. " + preview}
	case err != nil:
		return result, err
	case len(facts.Inputs.Policies) == 0:
		result.NextSteps = []string{"There is no TrunkCompatibilityPolicy, so the operator protects no NodePool. " + preview}
	default:
		if step, err := operatorStep(ctx, e, facts.Cluster); err != nil {
			e.Warnf("cannot tell whether the operator is running, so its report may be out of date: %v", err)
		} else if step != "" {
			result.NextSteps, unattended = []string{step}, true
		}
	}

	if len(facts.Inputs.Policies) > 0 {
		facts.Inputs.Karpenter = facts.KarpenterVersion(ctx)
	}
	planner := plan.New(facts.Inputs)
	for _, name := range names {
		if planner.Policy(name) == nil {
			return result, fmt.Errorf("there is no policy %q; kubectl get trunkcompat lists them", name)
		}
	}
	if unattended || !lo.EveryBy(facts.Inputs.Policies, reported) {
		// Without the operator there is no webhook either, so the pods that it has missed matter most.
		planner = facts.WithPods(ctx, planner, !unattended && facts.PodWebhookWorks(ctx))
	}
	reporter := report.NewReporter(facts.Inputs, report.Problems{KarpenterMissing: facts.Cache.KarpenterMissing()}, e.Now())
	for summary := range planner.Summarize(facts.Cache.AllFacts(), e.Now()) {
		if len(names) > 0 && !slices.Contains(names, summary.Policy.Name) {
			continue
		}
		status, err := statusOf(facts, reporter, summary, unattended)
		if err != nil {
			return result, err
		}
		result.Policies = append(result.Policies, status)
	}
	if slices.ContainsFunc(result.Policies, func(s policyStatus) bool { return !s.Reported }) {
		e.WarnAboutGaps(facts)
	}
	return result, nil
}

func reported(policy v1alpha1.TrunkCompatibilityPolicy) bool {
	return policy.Status.ObservedGeneration == policy.Generation
}

// operatorStep says so if the operator has stopped or is gone. It is empty if it runs.
func operatorStep(ctx context.Context, e *command.Env, cluster *snapshot.Cluster) (string, error) {
	switch lease, held, err := cluster.Leader(ctx); {
	case held || err != nil:
		return "", err
	case lease.Namespace != "":
		return fmt.Sprintf("The operator has had no leader for %s, so nothing keeps the entries current. Look at its pods: %s",
			text.Age(lease.Renewed, e.Now()), e.Kubectl("get", "pods", "-n", lease.Namespace)), nil
	}
	if deployment, err := cluster.ReadyDeployment(ctx); deployment != "" || err != nil {
		return "", err
	}
	return "No Lease or ready Deployment shows a running operator. Without one, nothing keeps the entries current.", nil
}

// statusOf prefers the operator's own report, which knows of failed writes and of AWS. If no operator runs, that
// report may look better than things are, so it is used only if the pools cannot be read.
func statusOf(facts *snapshot.Snapshot, reporter *report.Reporter, summary plan.Summary, unattended bool) (policyStatus, error) {
	policy, object := summary.Policy, summary.Policy.Object
	stale := unattended && facts.Missing() == nil
	s := policyStatus{
		Name: policy.Name, Mode: policy.Spec.Mode, Protect: policy.Spec.Protect, Suspended: policy.Spec.Suspend,
		Reported: reported(*object) && !stale, Status: object.Status,
		controller: policy.Controller, Skew: policy.Support.Skew(), NewestRelease: facts.Inputs.Catalog.Newest().Version.String(),
	}
	if unanswered := facts.Unanswered(); unanswered != "" {
		s.NextSteps = append(s.NextSteps,
			"The API server did not answer for "+unanswered+", so this report may be out of date or incomplete. Run status again.")
	}
	if !s.Reported {
		if err := facts.Missing(); err != nil {
			return s, fmt.Errorf("the operator has not reported on policy %s, and the plugin %w", policy.Name, err)
		}
		s.Status = reporter.Status(object, summary)
		s.NextSteps = append(s.NextSteps,
			"The operator has not reported on things as they stand, so the plugin worked this out. Check that the operator is running.")
	}
	if s.Suspended {
		s.NextSteps = append(s.NextSteps, "The policy is suspended, so its entries are frozen. Set spec.suspend to false to resume.")
	}
	s.NextSteps = append(s.NextSteps, report.Messages(s.Status)...)
	drifted := summary.In(v1alpha1.PoolDrifted)
	s.onlyAudited = len(drifted) > 0 && lo.EveryBy(drifted, func(pool *plan.PoolAssessment) bool { return pool.Policy.Preview })
	return s, nil
}
