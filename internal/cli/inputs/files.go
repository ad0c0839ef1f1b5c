package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// readFiles reads -f and --policy, and returns the policies in the latter or else in the former.
func (in *Inputs) readFiles(ctx context.Context, reader *manifest.Reader, flags Flags) ([]v1alpha1.TrunkCompatibilityPolicy, error) {
	var err error
	if in.Files, err = reader.Read(flags.Files...); err != nil {
		return nil, err
	}
	hasWork := func(f *manifest.File) bool { return len(f.Pools) > 0 || (flags.AsApplied && len(f.Policies) > 0) }
	if len(flags.Files) > 0 && !slices.ContainsFunc(in.Files, hasWork) {
		return nil, fmt.Errorf("%s: no NodePool found; -f takes manifests with apiVersion karpenter.sh/v1 and kind NodePool, "+
			"or a folder of .yaml, .yml and .json files", command.DescribePaths(flags.Files))
	}
	policyFiles := in.Files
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
			if first, twice := in.origins[policy.Name]; err == nil && twice {
				err = found.At("").Errorf("policy %s is already at %s; choose one with --policy", policy.Name, first)
			}
			in.origins[policy.Name] = found.At("").String()
			policies, problems = append(policies, policy), append(problems, err)
		}
	}
	if len(policies) == 0 && len(flags.policyFiles) > 0 {
		return nil, fmt.Errorf("%s: no %s found", command.DescribePaths(flags.policyFiles), v1alpha1.Kind)
	}
	return policies, errors.Join(problems...)
}

// appliedPolicies returns the policies in the -f files as the cluster would have them after an apply.
func (in *Inputs) appliedPolicies(ctx context.Context, e *command.Env) (policies []v1alpha1.TrunkCompatibilityPolicy, _ error) {
	for _, file := range in.Files {
		for _, found := range file.Policies {
			policy, kept, err := found.DecodeOver(ctx, in.Snapshot.StoredPolicy(found.Name))
			if len(kept) > 0 {
				settings := lo.Map(kept, func(s manifest.Setting, _ int) string { return s.Field + " " + s.Value })
				e.Warnf("%s: policy %s keeps its stored %s, since kubectl apply leaves alone what the file has never set",
					found.At(""), found.Name, text.List(settings, len(settings)))
			}
			if err != nil {
				return nil, err
			}
			policies = append(policies, policy)
		}
	}
	return policies, nil
}

// findTargets takes the pools in the files, each with the nodes of its namesake in the cluster, or else the cluster's.
func (in *Inputs) findTargets(e *command.Env) error {
	stored := map[string]plan.PoolFacts{}
	if in.Snapshot != nil {
		for _, facts := range in.Snapshot.Cache.AllFacts() {
			stored[facts.Pool.Name] = facts
			if len(in.Files) == 0 {
				in.Targets = append(in.Targets, Target{PoolFacts: facts})
			}
		}
	}
	for _, file := range in.Files {
		for _, source := range file.Pools {
			pool, err := nodepool.Parse(source.JSON)
			if err != nil {
				return source.At("").Errorf("%v", err)
			}
			if err := cmp.Or(source.RequireWhole(), in.requireLabels(source)); err != nil {
				return err
			}
			target := Target{PoolFacts: stored[pool.Name], Source: source}
			if _, exists := stored[pool.Name]; exists {
				target.Stored, target.Edit = new(target.Pool), in.Snapshot.Edit(pool.Name, templateOf(source))
			}
			target.Pool = pool.Pool
			in.Targets = append(in.Targets, target)
			for _, warning := range source.Warnings {
				e.Warnf("%v", warning)
			}
		}
	}
	return nil
}

func templateOf(source *manifest.Pool) plan.Template {
	var object unstructured.Unstructured
	_ = utiljson.Unmarshal(source.JSON, &object.Object) // it has been parsed as a NodePool already
	template := nodepool.DecodeTemplate(&object)
	if template.Placeholders = slices.Clone(source.Placeholders); source.UnknownTemplateLabels {
		template.Placeholders = append(template.Placeholders, "spec.template.metadata.labels")
	}
	return template
}

// requireLabels fails if a placeholder leaves open which policies select a pool.
func (in *Inputs) requireLabels(pool *manifest.Pool) error {
	for _, policy := range in.Planner.Policies() {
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
