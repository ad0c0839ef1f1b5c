package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// readFiles reads -f and --policy, and returns the policies in the latter or else in the former.
func (s *scenario) readFiles(ctx context.Context, reader *manifest.Reader, flags scenarioFlags) ([]v1alpha1.TrunkCompatibilityPolicy, error) {
	var err error
	if s.files, err = reader.Read(flags.files...); err != nil {
		return nil, err
	}
	if len(flags.files) > 0 && !slices.ContainsFunc(s.files, func(f *manifest.File) bool { return len(f.Pools) > 0 }) {
		return nil, fmt.Errorf("%s: no NodePool found; -f takes manifests with apiVersion karpenter.sh/v1 and kind NodePool, or a folder of .yaml, .yml and .json files",
			describePaths(flags.files))
	}
	policyFiles := s.files
	if len(flags.policyFiles) > 0 {
		if policyFiles, err = reader.Read(flags.policyFiles...); err != nil {
			return nil, err
		}
	}

	var policies []v1alpha1.TrunkCompatibilityPolicy
	var problems []error
	for _, file := range policyFiles {
		for _, found := range file.Policies {
			policy, err := found.Decode(ctx)
			if first, twice := s.origins[policy.Name]; err == nil && twice {
				err = found.At("").Errorf("policy %s is already at %s; choose one with --policy", policy.Name, first)
			}
			s.origins[policy.Name] = found.At("").String()
			policies, problems = append(policies, policy), append(problems, err)
		}
	}
	if len(policies) == 0 && len(flags.policyFiles) > 0 {
		return nil, fmt.Errorf("%s: no %s found", describePaths(flags.policyFiles), v1alpha1.Kind)
	}
	return policies, errors.Join(problems...)
}

func describePaths(paths []string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = manifest.StdinName
	}
	return term.List(names, few)
}

// findPools takes the pools in the files, each with the nodes of its namesake in the cluster, or else the cluster's.
func (e *env) findPools(s *scenario) error {
	stored := map[string]plan.PoolFacts{}
	if s.cluster != nil {
		for _, facts := range s.cluster.cache.AllFacts() {
			stored[facts.Pool.Name] = facts
			if len(s.files) == 0 {
				s.pools = append(s.pools, subject{PoolFacts: facts})
			}
		}
	}
	for _, file := range s.files {
		for _, source := range file.Pools {
			pool, err := cluster.ParseNodePool(source.JSON)
			if err != nil {
				return source.At("").Errorf("%v", err)
			}
			if err := cmp.Or(source.RequireWhole(), s.requireLabels(source)); err != nil {
				return err
			}
			facts, exists := stored[pool.Name]
			if exists {
				facts.Stored = new(facts.Pool)
			}
			facts.Pool = pool.Pool
			s.pools = append(s.pools, subject{facts, source})
			for _, warning := range source.Warnings {
				e.warnf("%v", warning)
			}
		}
	}
	return nil
}

// requireLabels fails if a placeholder leaves open which policies select a pool.
func (s *scenario) requireLabels(pool *manifest.Pool) error {
	for _, policy := range s.planner.Policies() {
		selector := policy.Spec.NodePoolSelector
		keys := slices.Sorted(maps.Keys(selector.MatchLabels))
		for _, expression := range selector.MatchExpressions {
			if len(expression.Values) > 0 {
				keys = append(keys, expression.Key)
			}
		}
		for _, key := range keys {
			if err := pool.RequireLabel(key); err != nil {
				return err
			}
		}
	}
	return nil
}
