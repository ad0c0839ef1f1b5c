// Package cache keeps the facts that planning needs, in tables that know when they are failing.
package cache

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Cache is every fact that planning needs.
type Cache struct {
	Policies *Table[v1alpha1.TrunkCompatibilityPolicy]
	Pools    *Table[nodepool.NodePool]
	Claims   *Table[kube.NodeClaim]
	Nodes    *Table[resolve.Node]
	Events   *Table[resolve.Event]
	// State and Catalog each hold one row, under their ConfigMap's name, or none.
	State, Catalog *Table[kube.Document]
	// Identity holds the UID of the namespace kube-system, which tells this cluster from every other.
	Identity *Table[string]
	// Leases are by namespace.
	Leases *Table[kube.Lease]

	builtIn         *catalog.Catalog
	memo            memo
	specsGeneration atomic.Uint64
}

// New returns an empty cache. The ConfigMap's catalogue adds to builtIn.
func New(builtIn *catalog.Catalog) *Cache {
	c := &Cache{
		Policies: newTable[v1alpha1.TrunkCompatibilityPolicy](nil),
		Pools:    newTable[nodepool.NodePool](nil),
		Claims:   newTable(func(claim kube.NodeClaim) string { return claim.NodePool }),
		Nodes:    newTable(func(node resolve.Node) string { return node.NodePool }),
		Events:   newTable[resolve.Event](nil),
		State:    newTable[kube.Document](nil),
		Catalog:  newTable[kube.Document](nil),
		Identity: newTable[string](nil),
		Leases:   newTable[kube.Lease](nil),
		builtIn:  builtIn,
	}
	c.onSpecs(func() { c.specsGeneration.Add(1) })
	// A standby plans only when its webhook is called, and must still remember the last good state.
	c.State.Subscribe(func(Change[kube.Document]) { c.SavedState() })
	c.Identity.Subscribe(func(Change[string]) { c.SavedState() })
	return c
}

// Errs returns the error of each table that planning depends on, or nil for one that is current.
func (c *Cache) Errs() []error {
	_, identityErr := c.identity()
	return []error{c.Policies.Err(), c.Pools.Err(), c.Claims.Err(), c.Nodes.Err(), c.Events.Err(), c.State.Err(), c.Catalog.Err(), identityErr}
}

// identity returns the cluster's UID. Without the permission that is "", and every state is believed.
func (c *Cache) identity() (string, error) {
	err := c.Identity.Err()
	if uid, known := c.Identity.Get(metav1.NamespaceSystem); known || apierrors.IsForbidden(err) {
		return uid, nil
	}
	return "", err
}

// Loaded reports whether the first attempt to load every table has ended, well or not.
func (c *Cache) Loaded() bool {
	return !slices.ContainsFunc(append(c.Errs(), c.Leases.Err()), func(err error) bool { return errors.Is(err, ErrNotLoaded) })
}

// WaitUntilLoaded returns once Loaded is true, or the context has ended.
func (c *Cache) WaitUntilLoaded(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return c.Loaded(), nil })
}

// KarpenterMissing reports whether the cluster lacks Karpenter's CRDs.
func (c *Cache) KarpenterMissing() bool {
	return apierrors.IsNotFound(c.Pools.Err()) || apierrors.IsNotFound(c.Claims.Err())
}

// Recognize makes up for a lost annotation from the saved state.
func (c *Cache) Recognize(pool plan.Pool) plan.Pool {
	if !pool.Rendered() {
		return pool
	}
	return pool.Recognize(c.SavedState().State.Entries)
}

// Facts joins a pool with its cached NodeClaims and Nodes.
func (c *Cache) Facts(pool plan.Pool) plan.PoolFacts {
	return c.FactsWith(pool, c.Claims.InPool(pool.Name))
}

// FactsWith joins a pool with NodeClaims that were just read.
func (c *Cache) FactsWith(pool plan.Pool, claims []kube.NodeClaim) plan.PoolFacts {
	f := plan.PoolFacts{Pool: c.Recognize(pool), Nodes: c.Nodes.InPool(pool.Name), Claims: make([]plan.Claim, len(claims))}
	for i, claim := range claims {
		f.Claims[i] = claim.Claim
		f.Claims[i].Node, _ = c.Nodes.Get(claim.NodeName)
		if node := f.Claims[i].Node; node.Name != "" && node.NodePool != pool.Name {
			// Karpenter copies its labels to a Node only as it registers it.
			f.Nodes = append(f.Nodes, node)
		}
	}
	return f
}

// AllFacts returns the facts of every pool, by name.
func (c *Cache) AllFacts() []plan.PoolFacts {
	pools := c.Pools.All()
	slices.SortFunc(pools, func(a, b nodepool.NodePool) int { return strings.Compare(a.Name, b.Name) })
	return lo.Map(pools, func(pool nodepool.NodePool, _ int) plan.PoolFacts { return c.Facts(pool.Pool) })
}

// Observations returns what resolve.Learn can learn from.
func (c *Cache) Observations(platform resolve.PlatformObservation, now time.Time) resolve.Observations {
	uid, _ := c.identity()
	return resolve.Observations{Cluster: uid, Nodes: c.Nodes.All(), Events: c.Events.All(), Platform: platform, Now: now}
}

// Region returns the region of the cluster's nodes, or "".
func (c *Cache) Region() string {
	node, _ := lo.Find(c.Nodes.All(), func(node resolve.Node) bool { return node.Region != "" && !node.OtherCompute })
	return node.Region
}
