package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

func newPlanCommand(e *env) *cobra.Command {
	var flags scenarioFlags
	var check bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a policy would change, without changing anything",
		Long: `Show what a policy would do to each NodePool: the nodes that Karpenter would
replace, the pools that would be refused, and the families that would be blocked.

It only reads, and needs nothing installed. It uses the policies from --policy, or
else those among the -f files, or else the cluster's, or else one with the defaults.
A policy in Audit mode is planned as though it enforced.`,
		Example: `  # What would the default policy do to this cluster?
  kubectl trunkcompat plan

  # What would it do to these manifests? This needs no cluster.
  kubectl trunkcompat plan -f nodepools/ --controller-version v1.7.15`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return e.plan(cmd.Context(), flags, check) },
	}
	flags.addFilesTo(cmd.Flags())
	flags.addTo(cmd.Flags())
	cmd.Flags().BoolVar(&check, "check", false, "Exit with 1 if a pool would change or be refused")
	return cmd
}

func (e *env) plan(ctx context.Context, flags scenarioFlags, check bool) error {
	if flags.offline && len(flags.files) == 0 {
		return errors.New("--offline needs manifests to plan for; pass them with -f")
	}
	s, err := e.loadScenario(ctx, flags, len(flags.files) == 0)
	if errors.Is(err, errNoCluster) {
		return fmt.Errorf("%w.\nTo plan without one, pass -f FILE and --controller-version", err)
	}
	if err != nil {
		return err
	}
	if len(s.pools) == 0 && s.cluster.cache.KarpenterMissing() {
		return errors.New("the cluster does not serve karpenter.sh/v1; install Karpenter v1.0 or later, or pass manifests with -f")
	}
	if err := s.requireVersion(); err != nil {
		return err
	}
	if err := s.requireSomethingToCheck(); err != nil && (check || len(s.pools) == 0) {
		return err
	} else if err != nil {
		e.warnf("no NodePool was planned: %s", s.whyUnchecked(s.pools[0]))
	}

	result := s.newOutlook()
	var podsByNode map[string]int
	if s.cluster != nil {
		e.stderr.Progress("Reading pods")
		podsByNode, err = countPodENIPods(ctx, s.cluster.config)
		if e.stderr.ProgressDone(); err != nil {
			e.warnf("cannot tell which pools host pod-eni pods: %v", err)
		}
	}
	for _, pool := range s.pools {
		o := e.foreseeWrite(s, pool)
		o.Message = cmp.Or(s.heldUnderAudit(pool, o), o.Message)
		if podsByNode != nil {
			o.PodENIPodCount = new(0)
			for _, node := range pool.Nodes {
				*o.PodENIPodCount += podsByNode[node.Name]
			}
		}
		result.NodePools = append(result.NodePools, o)
	}
	slices.SortStableFunc(result.NodePools, func(a, b poolOutlook) int {
		return cmp.Or(len(b.ReplacedNodes)-len(a.ReplacedNodes), len(b.NodesInDoubt)-len(a.NodesInDoubt),
			urgency(a.State)-urgency(b.State), cmp.Compare(a.Name, b.Name))
	})

	e.warnAbout(s)
	if err := e.print(result, func() { printPlan(e.stdout, s, result) }); err != nil {
		return err
	}
	if check && slices.ContainsFunc(result.NodePools, poolOutlook.isFinding) {
		return errFindings
	}
	return nil
}

// foreseeWrite tells what the operator makes of a pool that is written as it stands, be that in a file or in
// the cluster. Of a rendered list it tells the worse case, since the webhook may be off or down.
func (e *env) foreseeWrite(s *scenario, pool subject) poolOutlook {
	before := cmp.Or(pool.Stored, &pool.Pool).Entry
	admitted := s.foresee(pool, before, s.planner.Admit(pool.PoolFacts, true, s.now))
	if !pool.Pool.Rendered() {
		return admitted
	}
	stored := pool.PoolFacts
	stored.Stored = nil
	unadmitted := s.foresee(pool, before, s.planner.Decide(stored, s.now))
	if len(unadmitted.ReplacedNodes) <= len(admitted.ReplacedNodes) {
		return admitted
	}
	e.warnf("%s has a rendered list that lacks the type of a running node, which only a working webhook would spare; render it again", pool.describe())
	return unadmitted
}

// heldUnderAudit replaces the planner's advice on a held type, which works only for a policy that enforces.
func (s *scenario) heldUnderAudit(pool subject, o poolOutlook) string {
	policies := s.selecting(pool.Pool)
	i := slices.IndexFunc(policies, func(p *plan.Policy) bool { return s.audits(p.Name) })
	if o.State != v1alpha1.PoolHeld || i < 0 {
		return ""
	}
	return fmt.Sprintf("NodePool %s could still launch %s, which running nodes use. Policy %s only audits, so the operator closes no type for it until spec.mode is Enforce.",
		o.Name, term.List(o.HeldInstanceTypes, few), policies[i].Name)
}

// warnAbout tells what a plan or a rendered file cannot be trusted for.
func (e *env) warnAbout(s *scenario) {
	if s.cluster == nil {
		e.warnf("could not check running nodes, because %v. Karpenter replaces any node whose type the entry blocks.", s.offlineClause())
	}
	for _, policy := range s.planner.Policies() {
		if policy.Controller.BeyondCatalog {
			e.warnf("controller %s is newer than the catalogue, so the types that came after %s stay blocked; see kubectl trunkcompat catalog update",
				policy.Controller.Version, s.planner.Inputs().Catalog.Newest().Version)
			break
		}
	}
}
