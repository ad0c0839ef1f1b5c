// Package controllers puts the reconcilers and the webhook together. Each of them reads facts from the cache,
// asks the planner, and writes; none decides anything.
package controllers

import (
	"sync"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	"github.com/trunkcompat/trunkcompat/controllers/health"
	"github.com/trunkcompat/trunkcompat/controllers/nodeclaim"
	"github.com/trunkcompat/trunkcompat/controllers/nodepool"
	"github.com/trunkcompat/trunkcompat/controllers/platform"
	"github.com/trunkcompat/trunkcompat/controllers/pods"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/controllers/status"
	"github.com/trunkcompat/trunkcompat/controllers/webhook"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	poolapi "github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
)

// Clients has each part's uncached access to the cluster and to AWS.
type Clients struct {
	EKS       platform.EKS
	Platform  platform.API
	State     state.API
	NodePool  nodepool.API
	NodeClaim nodeclaim.API
	Pods      pods.API
	Status    status.API
	Webhook   webhook.API
}

// NewClients returns the real clients.
func NewClients(api *kube.Client, eks platform.EKS) Clients {
	type poolClient = poolapi.Client
	both := struct {
		*kube.Client
		poolClient
	}{api, poolapi.NewClient(api)}
	return Clients{EKS: eks, Platform: api, State: api, NodePool: both, NodeClaim: both, Pods: api, Status: api, Webhook: both}
}

// Settings are the manager's flags that the reconcilers depend on.
type Settings struct {
	// Namespace is that of the operator's Lease.
	Namespace string
	// ClusterName is discovered if empty.
	ClusterName    string
	WebhookEnabled bool
}

// Operator is one replica. The reconcilers run on the leader only; the webhooks run everywhere.
type Operator struct {
	Platform   *platform.Reconciler
	State      *state.Reconciler
	NodePool   *nodepool.Reconciler
	NodeClaim  *nodeclaim.Reconciler
	Pods       *pods.Reconciler
	Probe      *webhook.Probe
	Status     *status.Reconciler
	Webhook    *webhook.Handler
	PodWebhook *webhook.PodHandler
	Store      *state.Store

	cache *cache.Cache
	// resume takes over the last leader's problems.
	resume func()
}

// New wires the parts of an operator together.
func New(c *cache.Cache, clients Clients, recorder events.EventRecorder, m *metrics.Metrics, now clock.PassiveClock, settings Settings) *Operator {
	h := &health.Health{}
	store := &state.Store{Cache: c, API: clients.State, Clock: now, Namespace: settings.Namespace, SaveError: &h.SaveError}
	o := &Operator{Store: store, cache: c}
	o.Platform = &platform.Reconciler{
		Cache: c, API: clients.Platform, EKS: clients.EKS, EKSError: &h.EKSError, Metrics: m, Clock: now, StandsAside: store.StandsAside,
		ClusterName: settings.ClusterName,
	}
	o.State = &state.Reconciler{Store: store, Platform: &o.Platform.Observed, Health: h}
	o.NodePool = &nodepool.Reconciler{
		Cache: c, API: clients.NodePool, Store: store, Health: h, Recorder: recorder, Metrics: m, Clock: now, WebhookEnabled: settings.WebhookEnabled,
	}
	o.NodeClaim = &nodeclaim.Reconciler{Cache: c, API: clients.NodeClaim, Store: store, Errors: &h.DeletionErrors, Recorder: recorder, Metrics: m, Clock: now}
	o.Pods = &pods.Reconciler{Cache: c, API: clients.Pods, Store: store, Scan: &h.Pods, Clock: now, WebhookEnabled: settings.WebhookEnabled}
	o.PodWebhook = &webhook.PodHandler{Cache: c}
	o.Probe = &webhook.Probe{Cache: c, API: clients.Webhook, Store: store, Down: &h.WebhookDown}
	o.Status = &status.Reconciler{Cache: c, API: clients.Status, Store: store, Health: h, Metrics: m, Clock: now, WebhookEnabled: settings.WebhookEnabled}
	o.Webhook = &webhook.Handler{Cache: c, API: clients.Webhook, Clock: now, StandsAside: store.StandsAside}
	o.resume = sync.OnceFunc(func() {
		last := c.SavedState().State.Problems
		h.WebhookDown.Set(last.WebhookDown && settings.WebhookEnabled)
		h.EKSError.Set(last.EKSError)
	})
	return o
}
