package release

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/snapshot"
)

const parallelReleases = 8

// releaseAll goes on after a failure. The result is nil only if the pools cannot be listed.
func (r releaser) releaseAll(ctx context.Context) (*Result, error) {
	pools, err := snapshot.List(ctx, r.cluster, kube.NodePools, nodepool.Decode)
	if err != nil {
		return nil, err
	}
	client := nodepool.NewClient(r.cluster.Client)
	released, failures := make([]bool, len(pools)), make([]error, len(pools))
	// A pool that was not reached must not pass for released, so each one meets the context's end for itself.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelReleases, len(pools), func(i int) {
		if pool := pools[i]; len(pool.Policies) > 0 || pool.HasLeftovers() {
			r.Stderr.Progress("Releasing NodePool %d of %d", i+1, len(pools))
			var err error
			if released[i], err = client.ReleasePool(ctx, pool.Name); err != nil && !apierrors.IsNotFound(err) {
				failures[i] = fmt.Errorf("NodePool %s: %w", pool.Name, err)
			}
		}
	})

	result := &Result{Released: []string{}, Rendered: []string{}, Failed: []string{}}
	for i, pool := range pools {
		switch {
		case failures[i] != nil:
			result.Failed = append(result.Failed, pool.Name)
		case released[i]:
			result.Released = append(result.Released, pool.Name)
		case pool.Rendered():
			result.Rendered = append(result.Rendered, pool.Name)
		}
	}
	return result, errors.Join(failures...)
}
