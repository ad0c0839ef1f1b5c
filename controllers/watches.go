package controllers

import (
	"reflect"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func onAny[F any](table *cluster.Table[F], wake func()) {
	table.Subscribe(func(cluster.Change[F]) { wake() })
}

// onHealth wakes when a table begins or ceases to fail.
func onHealth[F any](table *cluster.Table[F], wake func()) {
	table.Subscribe(func(c cluster.Change[F]) {
		if c.Before == nil && c.After == nil {
			wake()
		}
	})
}

// onInputs wakes when anything changes that a planner is made from.
func (o *Operator) onInputs(wake func()) {
	o.config.Cache.Policies.Subscribe(func(c cluster.Change[v1alpha1.TrunkCompatibilityPolicy]) {
		if c.Before == nil || c.After == nil || c.Before.UID != c.After.UID || c.Before.Generation != c.After.Generation {
			wake()
		}
	})
	var generation atomic.Uint64
	generation.Store(o.config.Cache.SavedState().Generation)
	onAny(o.config.Cache.State, func() {
		if now := o.config.Cache.SavedState().Generation; generation.Swap(now) != now {
			wake()
		}
	})
	onHealth(o.config.Cache.State, wake)
	onAny(o.config.Cache.Identity, wake)
	onAny(o.config.Cache.Catalog, wake)
	onHealth(o.config.Cache.Pools, wake)
	onHealth(o.config.Cache.Claims, wake)
	onHealth(o.config.Cache.Nodes, wake)
	onHealth(o.config.Cache.Events, wake)
}

// onPoolFacts wakes when anything changes that is decided about. A pool's status is not among that.
func (o *Operator) onPoolFacts(wake func()) {
	o.config.Cache.Pools.Subscribe(func(c cluster.Change[cluster.NodePool]) {
		if c.Before == nil || c.After == nil || !reflect.DeepEqual(c.Before.Pool, c.After.Pool) {
			wake()
		}
	})
	onAny(o.config.Cache.Claims, wake)
	onAny(o.config.Cache.Nodes, wake)
}

func (o *Operator) watchForPlatform(wake func()) {
	o.onInputs(wake)
	wake()
}

func (o *Operator) watchForState(wake func()) {
	o.onInputs(wake)
	o.onPoolFacts(wake)
	onAny(o.config.Cache.State, wake)
	onAny(o.config.Cache.Events, wake)
	o.board.sighting.subscribe(wake)
	o.board.olderOperator.subscribe(wake)
	wake()
}

func (o *Operator) watchForStatus(wake func()) {
	o.onInputs(wake)
	o.onPoolFacts(wake)
	onAny(o.config.Cache.Policies, wake)
	for _, trouble := range []*signal{
		&o.board.eksTrouble.signal, &o.board.saveTrouble.signal, &o.board.webhookTrouble.signal,
		&o.board.poolTroubles.signal, &o.board.deletionTroubles.signal, &o.board.olderOperator.signal,
	} {
		trouble.subscribe(wake)
	}
	wake()
}

func (o *Operator) watchPools(q queue) {
	wake := func(pool string) {
		if pool != "" {
			q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: pool}})
		}
	}
	wakeAll := func() {
		for _, name := range o.config.Cache.Pools.Names() {
			wake(name)
		}
	}
	o.onInputs(wakeAll)
	onRows(o.config.Cache.Pools, func(pool cluster.NodePool) { wake(pool.Name) })
	onRows(o.config.Cache.Claims, func(claim cluster.NodeClaim) { wake(claim.NodePool) })
	onRows(o.config.Cache.Nodes, func(node resolve.Node) { wake(node.NodePool) })
	wakeAll()
}

func onRows[F any](table *cluster.Table[F], changed func(F)) {
	table.Subscribe(func(c cluster.Change[F]) {
		for _, row := range []*F{c.Before, c.After} {
			if row != nil {
				changed(*row)
			}
		}
	})
}
