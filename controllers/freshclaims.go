package controllers

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// claimReader reads NodeClaims afresh for pools that are about to narrow. The API server goes through
// every NodeClaim to answer, so the pools that ask during one read share the next. None joins a read
// that has begun, which could miss a node that launched before it asked.
type claimReader struct {
	api API
	// turn is full for the length of a read.
	turn chan struct{}

	mu   sync.Mutex
	next *sharedRead
}

type sharedRead struct {
	planner *plan.Planner
	pools   []plan.PoolFacts

	done   chan struct{}
	claims []cluster.NodeClaim
	// leftOut are the types that the read did not ask for.
	leftOut []string
	err     error
}

func newClaimReader(api API) *claimReader {
	return &claimReader{api: api, turn: make(chan struct{}, 1)}
}

// refresh returns a pool's facts with fresh reads of those NodeClaims that could make the planner replace a node.
func (r *claimReader) refresh(ctx context.Context, cache *cluster.Cache, planner *plan.Planner, facts plan.PoolFacts) (plan.PoolFacts, error) {
	read, first := r.join(planner, facts)
	if first {
		r.run(ctx, read)
	}
	<-read.done
	claims := slices.DeleteFunc(slices.Clone(read.claims), func(claim cluster.NodeClaim) bool { return claim.NodePool != facts.Pool.Name })
	for _, cached := range cache.Claims.InPool(facts.Pool.Name) {
		if slices.Contains(read.leftOut, cached.InstanceType) {
			claims = append(claims, cached)
		}
	}
	return cache.FactsWith(facts.Pool, claims), read.err
}

func (r *claimReader) join(planner *plan.Planner, facts plan.PoolFacts) (read *sharedRead, first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first = r.next == nil || r.next.planner != planner; first {
		// A panic in the read must not pass for an answer without NodeClaims.
		r.next = &sharedRead{planner: planner, done: make(chan struct{}), err: errors.New("the read of the NodeClaims broke off")}
	}
	r.next.pools = append(r.next.pools, facts)
	return r.next, first
}

func (r *claimReader) run(ctx context.Context, read *sharedRead) {
	defer close(read.done)
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.mu.Lock()
	if r.next == read {
		r.next = nil
	}
	r.mu.Unlock()

	var names []string
	for _, f := range read.pools {
		names = append(names, f.Pool.Name)
	}
	read.leftOut = read.planner.Uncontested(read.pools)
	read.claims, read.err = r.api.ListClaims(ctx, names, read.leftOut...)
}
