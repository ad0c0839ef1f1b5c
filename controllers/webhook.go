package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// WebhookPath is where the webhook is served.
const WebhookPath = "/mutate-karpenter-sh-v1-nodepool"

// freshReadTimeout leaves time to answer before the API server gives up, which would drop the entry.
const freshReadTimeout = 2 * time.Second

// +kubebuilder:webhookconfiguration:mutating=true,name=trunkcompat
// +kubebuilder:webhook:name=nodepools.trunkcompat.io,path=/mutate-karpenter-sh-v1-nodepool,serviceName=trunkcompat-webhook,serviceNamespace=trunkcompat-system,mutating=true,failurePolicy=ignore,sideEffects=None,reinvocationPolicy=IfNeeded,timeoutSeconds=5,groups=karpenter.sh,versions=v1,resources=nodepools,verbs=create;update,admissionReviewVersions=v1

// Webhook adds the entry to a NodePool as it is written. It never denies.
type Webhook struct{ Config }

// Handle answers one admission request.
func (w *Webhook) Handle(ctx context.Context, request admission.Request) (response admission.Response) {
	response = admission.Allowed("")
	defer func() {
		// The server would turn a panic into a denial, and so block the user's deploy.
		if cause := recover(); cause != nil {
			log.FromContext(ctx).Error(fmt.Errorf("%v", cause), "Letting the write through unchanged")
		}
	}()
	operations, err := w.mutate(ctx, request)
	if err != nil {
		log.FromContext(ctx).Error(err, "Letting the write through unchanged")
		return response
	}
	return admission.Patched("", operations...)
}

// annotateManager is the field manager of `kubectl annotate`, with which users take our annotation off on purpose.
const annotateManager = "kubectl-annotate"

func (w *Webhook) mutate(ctx context.Context, request admission.Request) ([]jsonpatch.Operation, error) {
	var options metav1.UpdateOptions
	if len(request.Options.Raw) > 0 {
		if err := json.Unmarshal(request.Options.Raw, &options); err != nil {
			return nil, err
		}
	}
	if options.FieldManager == cluster.DryRunManager && len(options.DryRun) > 0 {
		return nil, nil
	}
	incoming, err := cluster.ParseNodePool(request.Object.Raw)
	if err != nil {
		return nil, err
	}
	var stored *cluster.NodePool
	if len(request.OldObject.Raw) > 0 {
		old, err := cluster.ParseNodePool(request.OldObject.Raw)
		if err != nil {
			return nil, err
		}
		stored = &old
	}
	fromUs := options.FieldManager == cluster.FieldManager
	switch {
	case fromUs && incoming.Revision == "":
		return nil, nil // a direct patch, which says what it means
	case options.FieldManager == annotateManager && incoming.Rendered() && stored != nil && len(stored.Policies) > 0:
		return incoming.HandOverPatch(), nil
	}

	planner, facts := w.Cache.Planner(), w.Cache.Facts(incoming.Pool)
	if stored != nil {
		facts.Stored = new(w.Cache.Recognize(stored.Pool))
	}
	leaderAsks := fromUs || incoming.Revision == plan.NoEntryRevision
	var (
		d        plan.Decision
		revision string
	)
	switch {
	case w.olderOperator() == "":
		d, revision = w.admit(ctx, planner, facts, incoming, stored, leaderAsks)
	case leaderAsks || incoming.Entry != nil:
		return nil, nil // this may be the older operator's own write
	default:
		d, revision = withRevision(planner.CarryOver(facts), incoming.Revision)
	}
	if leaderAsks || len(d.Policies) == 0 {
		return incoming.AdmissionPatch(d, revision)
	}
	return w.acceptedPatch(ctx, request, incoming, revision, d, func() plan.Decision { return planner.CarryOver(facts) })
}

// admit returns what the pool should hold, and its revision annotation.
func (w *Webhook) admit(
	ctx context.Context, planner *plan.Planner, facts plan.PoolFacts, incoming cluster.NodePool, stored *cluster.NodePool, leaderAsks bool,
) (plan.Decision, string) {
	now := w.Clock.Now()
	var storedRevision string
	if stored != nil {
		storedRevision = stored.Revision
	}
	if !leaderAsks && stored != nil && incoming.Repeats(*stored) {
		// Refreshing is left to the leader, so that a replica that is behind cannot undo its work.
		return withRevision(planner.CarryOver(facts), storedRevision)
	}
	d := planner.Admit(facts, leaderAsks, now)
	switch {
	case leaderAsks && d.Revision() != incoming.Revision:
		// One of us is behind. Change nothing, and withhold the revision to show the leader that we were here.
		if storedRevision == incoming.Revision {
			storedRevision = ""
		}
		return planner.CarryOver(facts), storedRevision
	case !leaderAsks && stored != nil && d.NeedsFreshClaims(stored.Pool):
		d = w.narrow(ctx, planner, facts, now)
	}
	return withRevision(d, cmp.Or(incoming.Revision, storedRevision))
}

// withRevision drops the revision along with the operator's entry.
func withRevision(d plan.Decision, revision string) (plan.Decision, string) {
	if len(d.Policies) == 0 {
		return d, ""
	}
	return d, revision
}

// narrow takes the precautions that the leader would, or else leaves the narrowing to the leader.
func (w *Webhook) narrow(ctx context.Context, planner *plan.Planner, facts plan.PoolFacts, now time.Time) plan.Decision {
	ctx, cancel := context.WithTimeout(ctx, freshReadTimeout)
	defer cancel()
	claims, err := w.API.ListClaims(ctx, []string{facts.Pool.Name})
	if err != nil {
		log.FromContext(ctx).Error(err, "Keeping the stored entry")
		return planner.CarryOver(facts)
	}
	fresh := w.Cache.FactsWith(facts.Pool, claims)
	fresh.Stored = facts.Stored
	if d := planner.Admit(fresh, false, now); planner.Remembers(facts.Pool.Name, d) {
		return d
	}
	return planner.CarryOver(facts)
}
