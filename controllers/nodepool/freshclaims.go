package nodepool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// A read for a rollout serves for reuseFactor times as long as it took, up to longestReuse. An API server that
// cannot list from its cache takes seconds over each, and would otherwise do little else.
const (
	reuseFactor  = 3
	longestReuse = 10 * time.Second
)

// claimReader reads NodeClaims afresh for pools that are about to narrow. The API server goes through every
// NodeClaim to answer, so the pools that ask during one read share the next. A new planner, or several pools at
// once, mean a rollout: that read covers every pool, and serves for a while those that have not changed since it began.
type claimReader struct {
	api   API
	cache *cache.Cache
	clock clock.PassiveClock
	// reading lets one read run at a time.
	reading chan struct{}

	mu   sync.Mutex
	next *sharedRead
	// rollout is the latest read of every pool.
	rollout *sharedRead
}

type sharedRead struct {
	planner *plan.Planner
	pools   []plan.PoolFacts
	// versions has each pool's resource version from before a rollout's read began.
	versions map[string]string

	done   chan struct{}
	claims []kube.NodeClaim
	// leftOut are the types that the read did not ask for.
	leftOut []string
	err     error
	expires time.Time
}

func newClaimReader(api API, c *cache.Cache, now clock.PassiveClock) *claimReader {
	return &claimReader{api: api, cache: c, clock: now, reading: make(chan struct{}, 1)}
}

// refresh returns a pool's facts with fresh reads of those NodeClaims that could make the planner replace a node.
func (r *claimReader) refresh(ctx context.Context, p *plan.Planner, pool nodepool.NodePool, facts plan.PoolFacts) (plan.PoolFacts, error) {
	read, first, reused := r.join(p, pool, facts)
	if first {
		r.run(ctx, read)
	}
	<-read.done

	claims := slices.DeleteFunc(slices.Clone(read.claims), func(claim kube.NodeClaim) bool { return claim.NodePool != pool.Name })
	for _, cached := range r.cache.Claims.In(pool.Name) {
		// The watch may have brought a launch since a read that began before this pool asked.
		launchedSince := reused && !slices.ContainsFunc(claims, func(claim kube.NodeClaim) bool { return claim.Claim == cached.Claim })
		if launchedSince || slices.Contains(read.leftOut, cached.InstanceType) {
			claims = append(claims, cached)
		}
	}
	return r.cache.FactsWith(facts.Pool, claims), read.err
}

// join returns the read for a pool to wait for. The first to join a read runs it.
func (r *claimReader) join(planner *plan.Planner, pool nodepool.NodePool, facts plan.PoolFacts) (read *sharedRead, first, reused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rollout != nil && r.rollout.serves(planner, pool, r.clock.Now()) {
		return r.rollout, false, true
	}
	if first = r.next == nil || r.next.planner != planner; first {
		// A panic in the read must not pass for an answer without NodeClaims.
		r.next = &sharedRead{planner: planner, done: make(chan struct{}), err: errors.New("the read of the NodeClaims broke off")}
	}
	r.next.pools = append(r.next.pools, facts)
	return r.next, first, false
}

// serves reports whether a rollout's read covers a pool as it is, and is under way or recent enough.
func (read *sharedRead) serves(planner *plan.Planner, pool nodepool.NodePool, now time.Time) bool {
	if read.planner != planner || read.versions[pool.Name] != pool.ResourceVersion {
		return false
	}
	select {
	case <-read.done:
		return read.err == nil && now.Before(read.expires)
	default:
		return true
	}
}

func (r *claimReader) run(ctx context.Context, read *sharedRead) {
	defer close(read.done)
	r.reading <- struct{}{}
	defer func() { <-r.reading }()
	pools := r.begin(read)

	names := lo.Map(pools, func(f plan.PoolFacts, _ int) string { return f.Pool.Name })
	started := r.clock.Now()
	read.leftOut = read.planner.AllowedEverywhere(pools)
	read.claims, read.err = r.api.ListClaims(ctx, names, read.leftOut...)
	read.expires = r.clock.Now().Add(min(reuseFactor*r.clock.Since(started), longestReuse))
}

// begin closes a read to further pools, and returns those that it covers.
func (r *claimReader) begin(read *sharedRead) []plan.PoolFacts {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == read {
		r.next = nil
	}
	pools := read.pools
	read.pools = nil
	if len(pools) > 1 || r.rollout == nil || r.rollout.planner != read.planner {
		r.rollout, read.versions = read, map[string]string{}
		for _, pool := range r.cache.Pools.All() {
			read.versions[pool.Name] = pool.ResourceVersion
			pools = append(pools, r.cache.Facts(pool.Pool))
		}
	}
	return pools
}
