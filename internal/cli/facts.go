package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/eks"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// answerTimeout is how long someone at a terminal waits for the first sign of life from the cluster or from AWS.
const answerTimeout = 10 * time.Second

// clusterFacts is what the operator would know about the cluster, read once.
type clusterFacts struct {
	config *rest.Config
	client *cluster.Client
	cache  *cluster.Cache
	// inputs has the operator's saved state, if any, with what can be seen now.
	inputs plan.Inputs
	// eksTrouble says why EKS could not be asked for the platform.
	eksTrouble error
	// stateElsewhere is set when the operator seems to be in another namespace than we looked in.
	stateElsewhere error
}

// readClusterFacts needs no operator. It fails only if the cluster does not answer; see missing.
func (e *env) readClusterFacts(ctx context.Context) (*clusterFacts, error) {
	return e.inspectCluster(ctx, nil)
}

// inspectCluster is readClusterFacts for a command that needs more of the objects than the cache keeps.
func (e *env) inspectCluster(ctx context.Context, inspect func(runtime.Object)) (*clusterFacts, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	f := &clusterFacts{config: config, cache: cluster.NewCache(catalog.Embedded())}
	if f.client, err = cluster.NewClient(config, e.namespace()); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	f.client.Inspect = inspect
	e.stderr.Progress("Reading the cluster at %s", config.Host)
	defer e.stderr.ProgressDone()

	soon, cancel := e.firstContact(ctx)
	defer cancel()
	minor, err := f.client.ServerMinor(soon)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, err)
	}
	if f.client.Load(ctx, f.cache); ctx.Err() != nil {
		return nil, ctx.Err()
	}

	cat, err := f.cache.CurrentCatalog()
	if err != nil {
		e.warnf("using the built-in catalogue, because the ConfigMap %s cannot be used: %v", cluster.CatalogConfigMap, err)
	}
	saved := f.cache.SavedState()
	if saved.Err != nil && !errors.Is(saved.Err, cluster.ErrNoState) {
		e.warnf("leaving out the ConfigMap %s: %v", cluster.StateConfigMap, saved.Err)
	}
	f.inputs = plan.Inputs{Catalog: cat, State: saved.State, Policies: f.cache.Policies.All()}
	if errors.Is(saved.Err, cluster.ErrNoState) && f.cache.State.Err() == nil && slices.ContainsFunc(f.inputs.Policies, knowsFromState) {
		f.stateElsewhere = fmt.Errorf("the ConfigMap %s is not in the namespace %s; name the operator's with --namespace", cluster.StateConfigMap, e.namespace())
	}
	f.learn(resolve.Sighting{ServerMinor: minor})
	return f, nil
}

// knowsFromState reports whether an operator has given the policy a version that it must have saved somewhere.
func knowsFromState(policy v1alpha1.TrunkCompatibilityPolicy) bool {
	return policy.Status.Controller != nil && policy.Status.Controller.Source != v1alpha1.SourcePinned
}

func (f *clusterFacts) learn(sighting resolve.Sighting) {
	now := time.Now()
	// When the operator last asked is not known. With now, a notice from before an upgrade stays a lower bound.
	sighting.AskedAt, sighting.PreviousAt = now, now
	f.inputs.State = resolve.Learn(f.inputs.State, f.cache.Observations(sighting, now))
}

// askEKS adds the platform version to the facts, if AWS will tell it.
func (e *env) askEKS(ctx context.Context, f *clusterFacts) {
	e.stderr.Progress("Asking EKS for the platform version")
	defer e.stderr.ProgressDone()
	name := e.clusterName
	if name == "" {
		if name, f.eksTrouble = f.client.ClusterName(ctx); f.eksTrouble != nil {
			return
		}
	}
	var platform catalog.Platform
	// The user's default region may have another cluster of this name.
	client := eks.Client{Timeout: answerTimeout, Region: f.cache.Region()}
	if platform, f.eksTrouble = client.Platform(ctx, name, client.Region); f.eksTrouble == nil {
		f.learn(resolve.Sighting{Platform: platform})
	}
}

// missing returns why the pools and their nodes could not be read. A cluster without Karpenter has none to read.
func (f *clusterFacts) missing() error {
	if apierrors.IsNotFound(f.cache.Pools.Err()) {
		return f.cache.Nodes.Err()
	}
	return cmp.Or(f.cache.Pools.Err(), f.cache.Claims.Err(), f.cache.Nodes.Err())
}

// stalled returns the first read that the API server did not finish, or nil.
func (f *clusterFacts) stalled() error {
	c := f.cache
	for _, err := range []error{c.Pools.Err(), c.Claims.Err(), c.Nodes.Err(), c.Policies.Err(), c.Events.Err(), c.State.Err(), c.Catalog.Err()} {
		if errors.Is(err, errStalled) {
			return err
		}
	}
	return nil
}

// gaps lists what else could not be read, and would have sharpened the result.
func (f *clusterFacts) gaps() []error {
	var gaps []error
	for _, err := range []error{f.cache.Policies.Err(), f.cache.Events.Err(), cmp.Or(f.cache.State.Err(), f.cache.Catalog.Err(), f.stateElsewhere)} {
		if err != nil && !apierrors.IsNotFound(err) {
			gaps = append(gaps, err)
		}
	}
	return gaps
}

func (e *env) warnAboutGaps(f *clusterFacts) {
	for _, gap := range f.gaps() {
		e.warnf("the result may differ from the operator's: %v", gap)
	}
}
