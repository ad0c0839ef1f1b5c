// Package inputs loads what plan, render and explain work from: files, the cluster, or both.
package inputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/snapshot"
)

// Where a policy comes from, if not from a file.
const (
	OriginCluster = "cluster"
	OriginDefault = "built-in"
)

// Flags say what to load.
type Flags struct {
	Files, policyFiles []string
	controllerVersion  v1alpha1.ControllerVersion
	Offline            bool
	// AsApplied takes the -f files as a change to the cluster: its other policies stay, and its pools are
	// targets too if a policy of theirs changes.
	AsApplied bool
	// karpenterVersion is nil for a command that does not report on Karpenter.
	karpenterVersion *string
}

// AddTo adds all the flags but -f.
func (f *Flags) AddTo(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.policyFiles, "policy", nil, "A `file` with the policies to use, in place of any others")
	command.AddControllerVersion(flags, &f.controllerVersion)
	flags.BoolVar(&f.Offline, "offline", false, "Do not read the cluster, even if there is one")
}

// AddKarpenterTo adds --karpenter-version.
func (f *Flags) AddKarpenterTo(flags *pflag.FlagSet) {
	f.karpenterVersion = new("")
	command.AddKarpenterVersion(flags, f.karpenterVersion)
}

// AddFilesTo adds -f.
func (f *Flags) AddFilesTo(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Files, "filename", "f", nil, "A `file` or folder with NodePools, or - for standard input; may be repeated")
}

// Inputs are the planner, and the pools that a command asks it about.
type Inputs struct {
	Planner *plan.Planner
	Files   []*manifest.File
	Targets []Target
	// Snapshot is nil when no cluster was read, and WhyOffline then says why.
	Snapshot   *snapshot.Snapshot
	WhyOffline error
	Now        time.Time
	// KarpenterFromFlag says that the planner's Karpenter may not be the one that runs.
	KarpenterFromFlag bool

	// origins has the place of each policy that is in a file, by name.
	origins map[string]string
}

// Target is a pool with what runs in it.
type Target struct {
	plan.PoolFacts
	// Source is nil for a pool that is only in the cluster. Edit is nil unless the pool is in both.
	Source *manifest.Pool
	Edit   *plan.Edit
}

// Given is what the flags and files say. It holds for any cluster.
type Given struct {
	// inputs has only the files.
	inputs   Inputs
	flags    Flags
	policies []v1alpha1.TrunkCompatibilityPolicy
}

// Read reads the files.
func Read(ctx context.Context, e *command.Env, flags Flags) (g *Given, err error) {
	g = &Given{flags: flags, inputs: Inputs{origins: map[string]string{}, WhyOffline: command.ErrOffline}}
	g.policies, err = g.inputs.readFiles(ctx, &manifest.Reader{Stdin: e.Stdin}, flags)
	return g, err
}

// Load reads the files and then, as far as it can, the cluster.
func Load(ctx context.Context, e *command.Env, flags Flags) (*Inputs, error) {
	given, err := Read(ctx, e, flags)
	if err != nil {
		return nil, err
	}
	return given.Load(ctx, e, false)
}

// Load adds the cluster, as far as it can be read. It fails without one only if needsCluster.
func (g *Given) Load(ctx context.Context, e *command.Env, needsCluster bool) (*Inputs, error) {
	in := new(g.inputs)
	if !g.flags.Offline {
		if err := in.readCluster(ctx, e); err != nil {
			return nil, err
		}
	}
	given := plan.Inputs{Catalog: catalog.Embedded()}
	if in.Snapshot != nil {
		given = in.Snapshot.Inputs
	} else if needsCluster || ctx.Err() != nil {
		return nil, in.WhyOffline
	}
	given.Karpenter = lo.FromPtr(g.flags.karpenterVersion)
	if in.KarpenterFromFlag = given.Karpenter != ""; !in.KarpenterFromFlag && g.flags.karpenterVersion != nil && in.Snapshot != nil {
		given.Karpenter = in.Snapshot.KarpenterVersion(ctx)
	}
	given.State = given.State.Under(g.flags.controllerVersion)
	policies := g.policies
	switch {
	case g.flags.AsApplied && len(g.flags.policyFiles) == 0 && in.Snapshot != nil:
		var err error
		if policies, err = in.appliedPolicies(ctx, e); err != nil {
			return nil, err
		}
		name := func(policy v1alpha1.TrunkCompatibilityPolicy) string { return policy.Name }
		given.Policies = lo.UniqBy(slices.Concat(policies, given.Policies), name)
	case len(policies) > 0:
		given.Policies = policies
	}
	in.Planner, in.Now = e.Planner(ctx, in.Snapshot, given, g.flags.controllerVersion), e.Now()
	if err := in.findTargets(e); err != nil || !g.flags.AsApplied || len(in.Files) == 0 || in.Snapshot == nil {
		return in, err
	}
	in.addAffectedPools(policies)
	return in, nil
}

// addAffectedPools adds the cluster's other pools that a changed policy selects, before or after the change.
func (in *Inputs) addAffectedPools(policies []v1alpha1.TrunkCompatibilityPolicy) {
	before := plan.New(in.Snapshot.Inputs)
	var changed []*plan.Policy
	for _, policy := range policies {
		if old := before.Policy(policy.Name); old == nil || !equality.Semantic.DeepEqual(old.Spec, policy.Spec.WithDefaults()) {
			changed = append(changed, lo.Compact([]*plan.Policy{old, in.Planner.Policy(policy.Name)})...)
		}
	}
	inFiles := lo.KeyBy(in.Targets, func(t Target) string { return t.Pool.Name })
	for _, facts := range in.Snapshot.Cache.AllFacts() {
		if !lo.HasKey(inFiles, facts.Pool.Name) && lo.SomeBy(changed, func(p *plan.Policy) bool { return p.Selects(facts.Pool) }) {
			in.Targets = append(in.Targets, Target{PoolFacts: facts})
		}
	}
}

// readCluster takes a snapshot, if the pools and what runs in them can be read. It fails if the cluster
// answers only in part: a result without its policies or nodes would differ from one run to the next.
func (in *Inputs) readCluster(ctx context.Context, e *command.Env) error {
	s, err := e.Snapshot(ctx)
	if err == nil {
		if stall := s.Stalled(); stall != nil {
			return fmt.Errorf("%w.\nTry again, or work from files with --offline", stall)
		}
		err = s.Missing()
	}
	if in.WhyOffline = err; err == nil {
		in.Snapshot = s
		e.WarnAboutGaps(s)
	}
	return nil
}

// Origin says where a policy comes from: a file and line, OriginCluster or OriginDefault.
func (in *Inputs) Origin(policy *plan.Policy) string {
	if policy.Default {
		return OriginDefault
	}
	return cmp.Or(in.origins[policy.Name], OriginCluster)
}

// TargetFacts lists the targets as the planner takes them.
func (in *Inputs) TargetFacts() []plan.PoolFacts {
	return lo.Map(in.Targets, func(t Target, _ int) plan.PoolFacts { return t.PoolFacts })
}

// WithOtherPools adds the cluster's remaining pools to some planned ones, since a pod can use any of them.
func (in *Inputs) WithOtherPools(planned []plan.PoolFacts) []plan.PoolFacts {
	if in.Snapshot == nil {
		return planned
	}
	return lo.UniqBy(slices.Concat(planned, in.Snapshot.Cache.AllFacts()), func(f plan.PoolFacts) string { return f.Pool.Name })
}

// Describe names the pool, after its place if it is in a file.
func (t Target) Describe() string {
	if t.Source == nil {
		return "NodePool " + t.Pool.Name
	}
	return fmt.Sprintf("%s: NodePool %s", t.Source.At(""), t.Pool.Name)
}
