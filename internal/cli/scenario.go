package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// Where a policy comes from, if not from a file.
const (
	originCluster = "cluster"
	originDefault = "built-in"
)

// scenarioFlags say what plan, render and explain are to work from.
type scenarioFlags struct {
	files, policyFiles []string
	controllerVersion  versionFlag
	offline            bool
}

func (f *scenarioFlags) addTo(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.policyFiles, "policy", nil, "A `file` with the policies to use, in place of any others")
	f.controllerVersion.addTo(flags)
	flags.BoolVar(&f.offline, "offline", false, "Do not read the cluster, even if there is one")
}

func (f *scenarioFlags) addFilesTo(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "A `file` or folder with NodePools, or - for standard input; may be repeated")
}

// scenario is the planner and the pools that a command asks it about.
type scenario struct {
	planner *plan.Planner
	// origins says, by name, where each policy but the built-in one comes from.
	origins map[string]string
	// versionGiven says that --controller-version stands in for every policy's pin.
	versionGiven bool
	files        []*manifest.File
	pools        []subject
	// cluster is nil when none was read, and whyOffline then says why.
	cluster    *clusterFacts
	whyOffline error
	stored     *storedTemplates
	now        time.Time
}

// subject is a pool with what runs in it.
type subject struct {
	plan.PoolFacts
	// source is nil for a pool that is only in the cluster.
	source *manifest.Pool
}

var errOffline = errors.New("--offline is set")

// loadScenario reads the files and then, as far as it can, the cluster. It fails without a cluster only if needsCluster.
func (e *env) loadScenario(ctx context.Context, flags scenarioFlags, needsCluster bool) (*scenario, error) {
	version, err := flags.controllerVersion.parse()
	if err != nil {
		return nil, err
	}
	s := &scenario{origins: map[string]string{}, versionGiven: version != "", whyOffline: errOffline, stored: newStoredTemplates()}
	policies, err := s.readFiles(ctx, &manifest.Reader{Stdin: e.stdin}, flags)
	if err != nil {
		return nil, err
	}
	if !flags.offline {
		if err := e.readPools(ctx, s); err != nil {
			return nil, err
		}
	}
	if s.cluster == nil && (needsCluster || ctx.Err() != nil) {
		return nil, s.whyOffline
	}

	inputs := plan.Inputs{Catalog: catalog.Embedded()}
	if s.cluster != nil {
		inputs = s.cluster.inputs
	}
	inputs.IgnoreMode = true
	if len(policies) == 0 {
		policies = inputs.Policies
		for i := range policies {
			s.origins[policies[i].Name] = originCluster
		}
	}
	inputs.Policies = policiesOrDefault(policies, version)
	if otherNotice(inputs.State, version) != "" {
		// The operator forgets its evidence when the version changes, so a look at another version must too.
		inputs.State.Proven, inputs.State.Rejected = nil, nil
	}
	s.planner, s.now = e.newPlanner(ctx, s.cluster, inputs), time.Now()
	return s, e.findPools(s)
}

// readPools gives the scenario a cluster, if its pools and what runs in them can be read. It fails if the cluster
// answers only in part: a result without its policies or nodes would differ from one run to the next.
func (e *env) readPools(ctx context.Context, s *scenario) error {
	var inspect func(runtime.Object)
	if len(s.files) > 0 {
		inspect = s.stored.inspect
	}
	facts, err := e.inspectCluster(ctx, inspect)
	if err == nil {
		if stall := facts.stalled(); stall != nil {
			return fmt.Errorf("%w.\nTry again, or work from files with --offline", stall)
		}
		err = facts.missing()
	}
	if s.whyOffline = err; err == nil {
		s.cluster = facts
		e.warnAboutGaps(facts)
	}
	return nil
}

// audits reports whether a policy is in Audit mode, which the planner has been told to ignore.
func (s *scenario) audits(name string) bool {
	return slices.ContainsFunc(s.planner.Inputs().Policies, func(p v1alpha1.TrunkCompatibilityPolicy) bool {
		return p.Name == name && p.Spec.Mode == v1alpha1.ModeAudit
	})
}

// describe names the pool, after its place if it is in a file.
func (p subject) describe() string {
	if p.source == nil {
		return "NodePool " + p.Pool.Name
	}
	return fmt.Sprintf("%s: NodePool %s", p.source.At(""), p.Pool.Name)
}
