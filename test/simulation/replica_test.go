package simulation

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/controllers"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

var (
	silent        = log.IntoContext(context.Background(), logr.Discard())
	unreadMetrics = metrics.New(func() *catalog.Catalog { return builtInCatalog })
)

// tables names a replica's feeds, in their order.
var tables = []string{"NodeClaims", "pools", "Nodes", "events", "policies", "the state", "the catalogue"}

// replica is one process of the real operator.
type replica struct {
	*controllers.Operator
	cache *cluster.Cache
	feeds []watcher
	// lastState is the last good state that it was given.
	lastState string
}

func (w *world) newReplica() *replica {
	c, servers := cluster.NewCache(builtInCatalog), api{w.poolClient, w}
	r := &replica{cache: c, feeds: []watcher{
		&feed[cluster.NodeClaim]{store: w.claims, table: c.Claims},
		&feed[cluster.NodePool]{store: w.pools, table: c.Pools},
		&feed[resolve.Node]{store: w.nodes, table: c.Nodes},
		&feed[resolve.Event]{store: w.events, table: c.Events},
		&feed[policy]{store: w.policies, table: c.Policies},
		&feed[cluster.Document]{store: w.state, table: c.State},
		&feed[cluster.Document]{store: w.catalog, table: c.Catalog},
	}}
	c.Identity.Replace(map[string]string{"kube-system": "this"}, "")
	c.Leases.Replace(nil, "")
	c.State.Subscribe(func(change cluster.Change[cluster.Document]) {
		if change.After != nil && w.goodStates[change.After.Text] != nil {
			r.lastState = change.After.Text
		}
	})
	r.Operator = controllers.New(controllers.Config{
		Cache: c, API: servers, EKS: servers, Clock: w.clock, WebhookEnabled: w.webhookEnabled,
		Recorder: &events.FakeRecorder{}, Metrics: unreadMetrics,
	})
	return r
}

// deliver runs every watch that works.
func (w *world) deliver() {
	for _, r := range []*replica{w.leader, w.standby} {
		standby := r == w.standby
		for i, f := range r.feeds {
			switch {
			case w.watchFaults[watchFault{standby, true, tables[i]}] > 0:
				f.fail()
			case w.watchFaults[watchFault{standby, false, tables[i]}] > 0 && r.cache.Loaded():
			default:
				f.deliver()
			}
		}
	}
}
