package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// requireVersion fails unless every policy knows which types it allows, and which pools it means.
func (s *scenario) requireVersion() error {
	const advice = "Pass --controller-version, or set spec.controllerVersion in a policy"
	for _, policy := range s.planner.Policies() {
		switch {
		case policy.SelectorError != nil:
			return fmt.Errorf("policy %s has an invalid nodePoolSelector: %w", policy.Name, policy.SelectorError)
		case policy.Resolved():
		case policy.Controller.Version != "":
			return fmt.Errorf("controller %s is older than %s, the oldest release in the catalogue; use a policy with base None and list the types in include",
				policy.Controller.Version, s.planner.Inputs().Catalog.Releases()[0].Version)
		case s.cluster == nil:
			return fmt.Errorf("the controller's version is unknown, because %s.\n%s", s.offlineClause(), advice)
		default:
			return fmt.Errorf("the controller's version is unknown: no recent node event names it, and %w.\n%s",
				cmp.Or(s.cluster.eksTrouble, errors.New("the platform map has no bound for this EKS platform")), advice)
		}
	}
	return nil
}

// offlineClause says why there are no facts from a cluster.
func (s *scenario) offlineClause() string {
	switch {
	case errors.Is(s.whyOffline, errNoCluster):
		return "no cluster is configured"
	case errors.Is(s.whyOffline, errOffline):
		return s.whyOffline.Error()
	default:
		return fmt.Sprintf("the cluster could not be read (%v)", s.whyOffline)
	}
}

// selecting lists the policies that have a say in a pool.
func (s *scenario) selecting(pool plan.Pool) []*plan.Policy {
	return slices.DeleteFunc(slices.Clone(s.planner.Policies()), func(p *plan.Policy) bool { return pool.Skipped() || !p.Selects(pool) })
}

// requireSomethingToCheck keeps a run that would look at no pool from passing.
func (s *scenario) requireSomethingToCheck() error {
	var reasons []string
	for _, pool := range s.pools {
		reason := s.whyUnchecked(pool)
		if reason == "" {
			return nil
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		return errors.New("the cluster has no NodePool; to check manifests, pass them with -f")
	}
	return fmt.Errorf("there is no NodePool to check:\n  %s", strings.Join(reasons[:min(len(reasons), many)], "\n  "))
}

// onlyOtherProviders reports whether every pool names a node class that is not the AWS provider's, as Auto Mode's pools do.
func (s *scenario) onlyOtherProviders() bool {
	return !slices.ContainsFunc(s.pools, func(p subject) bool { return !p.Pool.Skipped() || p.Pool.NodeClassGroup == "" })
}

// whyUnchecked says why no policy looks at a pool, or "" if one does.
func (s *scenario) whyUnchecked(pool subject) string {
	policies := s.selecting(pool.Pool)
	switch {
	case pool.Pool.NodeClassGroup == "":
		return pool.describe() + " has no spec.template.spec.nodeClassRef.group, so it is not known to use Karpenter's AWS provider"
	case pool.Pool.Skipped():
		return fmt.Sprintf("%s is skipped, because its node class is in the group %q and not the AWS provider's", pool.describe(), pool.Pool.NodeClassGroup)
	case len(policies) == 0:
		return pool.describe() + " matches no policy's nodePoolSelector"
	case !slices.ContainsFunc(policies, func(p *plan.Policy) bool { return !p.Spec.Suspend }):
		return fmt.Sprintf("%s stays as it is, because policy %s is suspended", pool.describe(), policies[0].Name)
	default:
		return ""
	}
}
