package nodepool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// slowAPI takes a second over a read, and answers with one NodeClaim for each pool, named after the read's number.
type slowAPI struct {
	API
	reads *int
}

func (a slowAPI) ListClaims(_ context.Context, pools []string, _ ...string) (claims []kube.NodeClaim, _ error) {
	*a.reads++
	time.Sleep(time.Second)
	for _, pool := range slices.Compact(slices.Sorted(slices.Values(pools))) {
		claims = append(claims, kube.NodeClaim{Claim: plan.Claim{Name: fmt.Sprint("read-", *a.reads), NodePool: pool}})
	}
	return claims, nil
}

func TestWhichReadOfNodeClaimsAPoolGets(t *testing.T) {
	planner, newer := plan.New(plan.Inputs{Catalog: catalog.Embedded()}), plan.New(plan.Inputs{Catalog: catalog.Embedded()})
	// In each case pool a starts a rollout's read, from 0 to 1 s. Pools b and c, which that does not cover, share the next.
	for _, c := range []struct {
		name     string
		at       time.Duration
		planner  *plan.Planner
		version  string
		launched bool
		want     []string
	}{
		{name: "a rollout's read that has begun", at: 500 * time.Millisecond, want: []string{"read-1"}},
		{name: "the next, if the pool has changed since", at: 500 * time.Millisecond, version: "2", want: []string{"read-2"}},
		{name: "the latest rollout's", at: 1500 * time.Millisecond, want: []string{"read-2"}},
		{name: "one that has just ended", at: 4 * time.Second, want: []string{"read-2"}},
		{name: "with what the cache has seen since", at: 4 * time.Second, launched: true, want: []string{"read-2", "launched"}},
		{name: "but not an old one", at: 6 * time.Second, want: []string{"read-3"}},
		{name: "nor one from before the pool changed", at: 3 * time.Second, version: "2", want: []string{"read-3"}},
		{name: "nor another planner's", at: 3 * time.Second, planner: newer, want: []string{"read-3"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				facts := cache.New(catalog.Embedded())
				stored := func(name, version string) nodepool.NodePool {
					return nodepool.NodePool{Pool: plan.Pool{Name: name}, ResourceVersion: version}
				}
				facts.Pools.Observe("d", new(stored("d", "1")), "1")
				reader := newClaimReader(slowAPI{reads: new(0)}, facts, clock.RealClock{})
				ask := func(planner *plan.Planner, pool nodepool.NodePool, want ...string) {
					fresh, err := reader.refresh(t.Context(), planner, pool, plan.PoolFacts{Pool: pool.Pool})
					var got []string
					for _, claim := range fresh.Claims {
						got = append(got, claim.Name)
					}
					if err != nil || !slices.Equal(got, want) {
						t.Errorf("pool %s got %v, want %v: %v", pool.Name, got, want, err)
					}
				}
				for i, want := range []string{"read-1", "read-2", "read-2"} {
					go ask(planner, stored("abc"[i:i+1], "1"), want)
					synctest.Wait()
				}
				time.Sleep(c.at)
				if c.launched {
					facts.Claims.Observe("launched", &kube.NodeClaim{Claim: plan.Claim{Name: "launched", NodePool: "d"}}, "2")
				}
				ask(cmp.Or(c.planner, planner), stored("d", cmp.Or(c.version, "1")), c.want...)
				time.Sleep(time.Minute) // the other reads end
			})
		})
	}
}
