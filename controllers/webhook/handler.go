// Package webhook adds the entry to a NodePool as it is written, and the affinity to a pod as it is created.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// Path is where the webhook is served.
const Path = "/mutate-karpenter-sh-v1-nodepool"

// freshReadTimeout leaves time to answer before the API server gives up, which would drop the entry.
const freshReadTimeout = 2 * time.Second

// +kubebuilder:webhookconfiguration:mutating=true,name=trunkcompat
// +kubebuilder:webhook:name=nodepools.trunkcompat.io,path=/mutate-karpenter-sh-v1-nodepool,serviceName=trunkcompat-webhook,serviceNamespace=trunkcompat-system,mutating=true,failurePolicy=ignore,sideEffects=None,reinvocationPolicy=IfNeeded,timeoutSeconds=5,groups=karpenter.sh,versions=v1,resources=nodepools,verbs=create;update,admissionReviewVersions=v1

// API is the access to the cluster that the webhook needs.
type API interface {
	ListClaims(ctx context.Context, pools []string, exceptTypes ...string) ([]kube.NodeClaim, error)
	DryRunPool(ctx context.Context, name string, object []byte, exists bool) error
	ProbeWebhook(ctx context.Context, pool string) (bool, error)
}

// Handler is the two webhooks. It never denies.
type Handler struct {
	run.Replica
	API API
}

// Handle answers one write to a NodePool.
func (h *Handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	return neverDenying(ctx, func() (admission.Response, error) {
		operations, err := h.mutate(ctx, request)
		return admission.Patched("", operations...), err
	})
}

// neverDenying lets a write through unchanged if there is no answer to it.
func neverDenying(ctx context.Context, answer func() (admission.Response, error)) (response admission.Response) {
	response = admission.Allowed("")
	defer func() {
		// The server would turn a panic into a denial, and so block the user's deploy.
		if cause := recover(); cause != nil {
			log.FromContext(ctx).Error(fmt.Errorf("%v", cause), "Letting the write through unchanged")
		}
	}()
	answered, err := answer()
	if err != nil {
		log.FromContext(ctx).Error(err, "Letting the write through unchanged")
		return response
	}
	return answered
}

// writers are by field manager. Any other is a user's.
var writers = map[string]plan.Writer{
	kube.FieldManager: plan.ByLeader, "kubectl-annotate": plan.ByAnnotate, plan.TerraformManager: plan.ByTerraform,
}

func (h *Handler) mutate(ctx context.Context, request admission.Request) ([]jsonpatch.Operation, error) {
	var options metav1.UpdateOptions
	if len(request.Options.Raw) > 0 {
		if err := json.Unmarshal(request.Options.Raw, &options); err != nil {
			return nil, err
		}
	}
	if options.FieldManager == nodepool.DryRunManager && len(options.DryRun) > 0 {
		return nil, nil // this is the webhook itself, trying an answer out
	}
	incoming, err := nodepool.Parse(request.Object.Raw)
	if err != nil {
		return nil, err
	}
	write := plan.Write{PoolFacts: h.Cache.Facts(incoming.Pool), By: writers[options.FieldManager], StandingAside: h.StandsAside()}
	if len(request.OldObject.Raw) > 0 {
		stored, err := nodepool.Parse(request.OldObject.Raw)
		if err != nil {
			return nil, err
		}
		write.Stored = new(h.Cache.Recognize(stored.Pool))
	}

	planner := h.Cache.Planner()
	answer := planner.Mutate(write, h.Clock.Now())
	if answer.NeedsFreshClaims {
		if fresh, err := h.withFreshClaims(ctx, write); err != nil {
			log.FromContext(ctx).Error(err, "Answering without fresh NodeClaims")
		} else {
			answer = planner.Mutate(fresh, h.Clock.Now())
		}
	}
	return h.acceptedPatch(ctx, request, incoming, answer)
}

func (h *Handler) withFreshClaims(ctx context.Context, write plan.Write) (plan.Write, error) {
	ctx, cancel := context.WithTimeout(ctx, freshReadTimeout)
	defer cancel()
	claims, err := h.API.ListClaims(ctx, []string{write.Pool.Name})
	write.Claims, write.FreshClaims = h.Cache.FactsWith(write.Pool, claims).Claims, true
	return write, err
}
