// Package nodeclaim recovers from stuck NodeClaims, or deletes them, as the policies ask.
package nodeclaim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

const (
	// recheckGuards is how often a spared NodeClaim is looked at again, since pods are not watched.
	recheckGuards = 30 * time.Second
	// afterRejection keeps a NodeClaim that may not be deleted from using up the limit on deletions.
	afterRejection = 5 * time.Minute
)

// API is the access to the cluster that the Reconciler needs.
type API interface {
	GetPool(ctx context.Context, name string) (nodepool.NodePool, error)
	ListClaims(ctx context.Context, pools []string, exceptTypes ...string) ([]kube.NodeClaim, error)
	GetNode(ctx context.Context, name string) (resolve.Node, error)
	PodsOn(ctx context.Context, node string) ([]plan.Pod, error)
	DeletePod(ctx context.Context, pod plan.PodIdentity) error
	TaintNode(ctx context.Context, name string, now time.Time) (changed bool, err error)
	UntaintNode(ctx context.Context, name string) (changed bool, err error)
	DeleteClaim(ctx context.Context, claim kube.NodeClaim) error
}

// Reconciler works on one pool at a time, with one worker.
type Reconciler struct {
	run.Replica
	API   API
	Store *state.Store

	// rejected holds the deletions that the API server has lately turned down.
	rejected []rejection
	// recreated has the times of the latest deletions of pods. tried has the pods from the list that ended at triedFrom.
	recreated []time.Time
	tried     map[plan.PodIdentity]bool
	triedFrom time.Time
}

type rejection struct {
	claim types.UID
	pool  string
	at    time.Time
}

// Watch wakes the reconciler for each pool whose facts change, and for those with waiting NodeClaims after a list of the pods.
func (r *Reconciler) Watch(q run.Queue) {
	wake := run.WatchPools(q, r.Cache, r.Store.OnReady)
	r.Health.Pods.OnChange(func() {
		for _, claim := range r.Cache.Claims.All() {
			if claim.Waiting() {
				wake(claim.NodePool)
			}
		}
	})
}

// Reconcile lets the cache suggest NodeClaims, and deletes each only if fresh reads agree.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.Store.Ready() {
		return reconcile.Result{}, nil
	}
	pool, exists := r.Cache.Pools.Get(request.Name)
	if !exists {
		r.Health.DeletionErrors.Set(request.Name, "")
		return reconcile.Result{}, nil
	}
	now, planner, facts := r.Clock.Now(), r.PlannerWithPods(), r.Cache.Facts(pool.Pool)
	r.rejected = slices.DeleteFunc(r.rejected, func(last rejection) bool { return now.Sub(last.at) > afterRejection })
	recovery := planner.Recovery(facts, now)
	candidates := recovery.Deleted
	wait, errs := r.recreatePods(ctx, pool, recovery.Recreated, planner.Pods())
	wait, errs = plan.Soonest(wait, planner.UntilChange(now, facts)), append(errs, r.changeTaints(ctx, pool, recovery)...)
	// An earlier failure stands for as long as this pass puts off trying again.
	putOff := len(candidates) > 0 && slices.ContainsFunc(r.rejected, func(last rejection) bool { return last.pool == pool.Name })
	for _, candidate := range candidates {
		limited, err := r.deleteIfSafe(ctx, planner.Effective(facts.Pool), pool.Name, candidate)
		if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("delete NodeClaim %s: %w", candidate.Name, err))
		}
		if wait = plan.Soonest(wait, recheckGuards, limited); limited > 0 {
			putOff = true
			break
		}
	}
	if len(errs) > 0 {
		r.Health.DeletionErrors.Set(pool.Name, errs[0].Error())
		return reconcile.Result{}, errors.Join(errs...)
	}
	if !putOff {
		r.Health.DeletionErrors.Set(pool.Name, "")
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

// deleteIfSafe returns how long the limit on deletions makes it wait, if it does.
func (r *Reconciler) deleteIfSafe(
	ctx context.Context, policy plan.EffectivePolicy, poolName string, candidate plan.Claim,
) (time.Duration, error) {
	pods, err := r.API.PodsOn(ctx, candidate.NodeName)
	if pod, spared := policy.SparedBy(pods); err != nil || spared {
		log.FromContext(ctx).V(1).Info("Sparing a stuck NodeClaim", "nodeClaim", candidate.Name, "pod", pod.Identity.Name)
		return 0, err
	}
	pool, claim, err := r.confirm(ctx, poolName, candidate, pods)
	if err != nil || claim == nil || slices.ContainsFunc(r.rejected, func(last rejection) bool { return last.claim == claim.UID }) {
		return 0, err
	}
	if wait, err := r.Store.ReserveDeletion(ctx); err != nil || wait > 0 {
		return wait, err
	}
	if err := r.API.DeleteClaim(ctx, *claim); err != nil {
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			r.rejected = append(r.rejected, rejection{claim.UID, poolName, r.Clock.Now()})
		}
		return 0, err
	}
	r.Metrics.ClaimDeleted()
	version := kube.NodeClaims.GroupVersion().String()
	related := &corev1.ObjectReference{APIVersion: version, Kind: "NodeClaim", Name: claim.Name, UID: claim.UID}
	r.announce(ctx, pool, related, nodepool.EventNodeClaimDeleted, report.Deleted(claim.Claim))
	return 0, nil
}

// confirm reads the pool, the claim and its node afresh. The claim is nil if it is not to be deleted.
func (r *Reconciler) confirm(
	ctx context.Context, poolName string, candidate plan.Claim, pods []plan.Pod,
) (nodepool.NodePool, *kube.NodeClaim, error) {
	claims, err := r.API.ListClaims(ctx, []string{poolName})
	i := slices.IndexFunc(claims, func(claim kube.NodeClaim) bool {
		return claim.Name == candidate.Name && claim.NodeName == candidate.NodeName
	})
	if err != nil || i < 0 {
		return nodepool.NodePool{}, nil, err
	}
	pool, err := r.API.GetPool(ctx, poolName)
	if err != nil {
		return pool, nil, err
	}
	facts := r.Cache.FactsWith(pool.Pool, claims)
	if facts.Claims[i].Node, err = r.API.GetNode(ctx, candidate.NodeName); err != nil {
		return pool, nil, err
	}
	planner := r.PlannerWithPods()
	_, spared := planner.Effective(facts.Pool).SparedBy(pods)
	if spared || !slices.Contains(planner.Recovery(facts, r.Clock.Now()).Deleted, facts.Claims[i]) {
		return pool, nil, nil
	}
	return pool, &claims[i], nil
}
