// Package plan is the command "kubectl trunkcompat plan".
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// NewCommand returns the command.
func NewCommand(e *command.Env) *cobra.Command {
	var flags inputs.Flags
	var check bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a policy would change, without changing anything",
		Long: `Show what a policy would do to each NodePool: the nodes that Karpenter would
replace, the pools that would be Blocked, and the families that would be closed.

It only reads, and needs nothing installed. It uses the policies from --policy, or
else those among the -f files, or else the cluster's, or else one with the defaults.
A policy in Audit mode is planned as though it enforced.`,
		Example: `  # What would the default policy do to this cluster?
  kubectl trunkcompat plan

  # What would it do to these manifests? This needs no cluster.
  kubectl trunkcompat plan -f nodepools/ --controller-version v1.7.15

  # What would an upgrade of Karpenter expose?
  kubectl trunkcompat plan --karpenter-version v1.15.3`,
		Args: command.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), e, flags, check) },
	}
	flags.AddFilesTo(cmd.Flags())
	flags.AddTo(cmd.Flags())
	flags.AddKarpenterTo(cmd.Flags())
	cmd.Flags().BoolVar(&check, "check", false, "Exit with 1 if a pool would change or be Blocked")
	return cmd
}

func run(ctx context.Context, e *command.Env, flags inputs.Flags, check bool) error {
	if flags.Offline && len(flags.Files) == 0 {
		return errors.New("--offline needs manifests to plan for; pass them with -f")
	}
	in, err := inputs.Load(ctx, e, flags, len(flags.Files) == 0)
	if errors.Is(err, command.ErrNoCluster) {
		return fmt.Errorf("%w.\nTo plan without one, pass -f FILE and --controller-version; kubectl trunkcompat probe finds a cluster's version", err)
	}
	if err != nil {
		return err
	}
	if len(in.Targets) == 0 && in.Snapshot.Cache.KarpenterMissing() {
		return errors.New("the cluster does not serve karpenter.sh/v1; install Karpenter v1.0 or later, or pass manifests with -f")
	}
	// That a policy waits is worth a plan, which shows what it waits to avoid.
	if err := in.RequireVersion(); err != nil && (check || !errors.Is(err, inputs.ErrWaiting)) {
		return err
	}
	if err := in.RequireTarget(); err != nil && (check || len(in.Targets) == 0) {
		return err
	} else if err != nil {
		e.Warnf("no NodePool was planned: %s", in.Exemption(in.Targets[0]))
	}

	result := previewAll(e, in, readPods(ctx, e, in))
	in.Warn(e)
	if err := e.Print(result, func() { printPlan(e.Stdout, in, result) }); err != nil {
		return err
	}
	if check && result.FailsCheck() {
		return command.ErrFindings
	}
	return nil
}

// readPods counts the pod-eni pods by node, and makes the planner the one that the operator would have once it has
// seen them. It returns nil if they cannot be read.
func readPods(ctx context.Context, e *command.Env, in *inputs.Inputs) map[string]int {
	if in.Snapshot == nil {
		return nil
	}
	pools := lo.UniqBy(slices.AppendSeq(in.TargetFacts(), in.Snapshot.Cache.EachPool), func(f plan.PoolFacts) string { return f.Pool.Name })
	scanner := in.Planner.NewPodScanner(pools)
	podsByNode, err := in.Snapshot.CountPodENIPods(ctx, scanner)
	if err != nil {
		e.Warnf("cannot tell which pools host pod-eni pods: %v", err)
		return nil
	}
	scan := scanner.Result(true, nil)
	scan.Assumed = !in.Snapshot.PodWebhookWorks(ctx)
	in.Planner = in.Planner.WithPods(scan).AsIfSaved(in.TargetFacts(), in.Now)
	return podsByNode
}

// previewAll previews every target, the riskiest first.
func previewAll(e *command.Env, in *inputs.Inputs, podsByNode map[string]int) preview.Result {
	result := preview.NewResult(in)
	for _, target := range in.Targets {
		v := in.Planner.Preview(target.PoolFacts, target.Edit, in.Now)
		if v.NeedsWebhook {
			e.Warnf("%s has a rendered list that lacks the type of a running node, which only a working webhook would spare; render it again", target.Describe())
		}
		pool := preview.NewPool(in, target, v)
		if podsByNode != nil {
			pool.PodENIPodCount = new(0)
			for _, node := range target.Nodes {
				*pool.PodENIPodCount += podsByNode[node.Name]
			}
		}
		result.NodePools = append(result.NodePools, pool)
	}
	slices.SortStableFunc(result.NodePools, func(a, b preview.Pool) int {
		return cmp.Or(len(b.ReplacedNodes)-len(a.ReplacedNodes), len(b.NodesInDoubt)-len(a.NodesInDoubt),
			plan.CompareStates(a.State, b.State), cmp.Compare(a.Name, b.Name))
	})
	return result
}
