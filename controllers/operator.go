// Package controllers holds the reconcilers and the webhook. Each reads facts from the cache, asks the
// planner, and writes; none of them decides anything.
package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/metrics"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// API is the uncached access to the cluster that the reconcilers need. cluster.Client provides it.
type API interface {
	GetPool(ctx context.Context, name string) (cluster.NodePool, error)
	ListClaims(ctx context.Context, pools []string, exceptTypes ...string) ([]cluster.NodeClaim, error)
	GetNode(ctx context.Context, name string) (resolve.Node, error)
	ProtectedPod(ctx context.Context, node string) (string, error)
	ServerMinor(ctx context.Context) (string, error)
	ClusterName(ctx context.Context) (string, error)

	AskWebhook(ctx context.Context, pool cluster.NodePool, revision string) (cluster.NodePool, error)
	DryRunPool(ctx context.Context, name string, object []byte, exists bool) error
	ProbeWebhook(ctx context.Context, pool string) (bool, error)
	PatchPool(ctx context.Context, pool cluster.NodePool, d plan.Decision) (cluster.NodePool, error)
	TidyPool(ctx context.Context, pool cluster.NodePool) (cluster.NodePool, error)
	DeleteClaim(ctx context.Context, claim cluster.NodeClaim) error
	UpdateStatus(ctx context.Context, policy v1alpha1.TrunkCompatibilityPolicy) (v1alpha1.TrunkCompatibilityPolicy, error)
	SaveState(ctx context.Context, before cluster.Document, data []byte) (cluster.Document, error)
}

// EKS tells a cluster's platform. eks.Client provides it.
type EKS interface {
	Platform(ctx context.Context, cluster, nodesRegion string) (catalog.Platform, error)
}

// Config is what the operator works with.
type Config struct {
	Cache    *cluster.Cache
	API      API
	EKS      EKS
	Recorder events.EventRecorder
	Metrics  *metrics.Metrics
	Clock    clock.PassiveClock
	// Namespace is that of the operator's Lease.
	Namespace string
	// ClusterName is discovered if empty.
	ClusterName    string
	WebhookEnabled bool
}

// Operator is one replica. The reconcilers run on the leader only; the webhook runs everywhere.
type Operator struct {
	Platform *PlatformReconciler
	State    *StateReconciler
	Pools    *PoolReconciler
	Stuck    *StuckReconciler
	Probe    *ProbeReconciler
	Status   *StatusReconciler
	Webhook  *Webhook

	board  *board
	config Config
}

// New wires the parts of an operator together.
func New(config Config) *Operator {
	b := &board{}
	state := &StateReconciler{Config: config, board: b}
	return &Operator{
		Platform: &PlatformReconciler{Config: config, board: b},
		State:    state,
		Pools:    &PoolReconciler{Config: config, board: b, state: state, claims: newClaimReader(config)},
		Stuck:    &StuckReconciler{Config: config, board: b, state: state, refused: map[types.UID]refusal{}},
		Probe:    &ProbeReconciler{Config: config, board: b},
		Status:   &StatusReconciler{Config: config, board: b, state: state},
		Webhook:  &Webhook{Config: config},
		board:    b,
		config:   config,
	}
}

// The reasons of the operator's events.
const (
	EventEntryWritten     = "EntryWritten"
	EventEntryRemoved     = "EntryRemoved"
	EventEntryReverted    = "EntryReverted"
	EventNodeClaimDeleted = "NodeClaimDeleted"
)

// maxNoteBytes is the API server's limit on an event's message.
const maxNoteBytes = 1024

// record puts an event on a pool.
func (c Config) record(pool cluster.NodePool, related *corev1.ObjectReference, eventType, reason, note string) {
	regarding := &corev1.ObjectReference{
		APIVersion: cluster.NodePools.GroupVersion().String(), Kind: "NodePool",
		Name: pool.Name, UID: pool.UID, ResourceVersion: pool.ResourceVersion,
	}
	var relatedObject runtime.Object
	if related != nil {
		relatedObject = related
	}
	c.Recorder.Eventf(regarding, relatedObject, eventType, reason, "Reconcile", "%s", plan.Clip(note, maxNoteBytes))
}

// soonest returns the shortest of the waits that are set.
func soonest(waits ...time.Duration) (shortest time.Duration) {
	for _, wait := range waits {
		if wait > 0 && (shortest == 0 || wait < shortest) {
			shortest = wait
		}
	}
	return shortest
}
