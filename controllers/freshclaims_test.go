package controllers

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// slowAPI answers a read when told to, with one NodeClaim for each pool, named after the read.
type slowAPI struct {
	API
	answer chan struct{}
}

func (a slowAPI) ListClaims(_ context.Context, pools []string, _ ...string) (claims []cluster.NodeClaim, _ error) {
	<-a.answer
	for _, pool := range pools {
		claims = append(claims, cluster.NodeClaim{Claim: plan.Claim{Name: strings.Join(pools, "+"), NodePool: pool}})
	}
	return claims, nil
}

func TestPoolsShareOnlyAReadThatHasYetToBegin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := slowAPI{answer: make(chan struct{})}
		reader := newClaimReader(api)
		planner, newer := plan.New(plan.Inputs{Catalog: catalog.Embedded()}), plan.New(plan.Inputs{Catalog: catalog.Embedded()})
		for _, c := range []struct {
			pool     string
			planner  *plan.Planner
			wantRead string
		}{{"a", planner, "a"}, {"b", planner, "b+c"}, {"c", planner, "b+c"}, {"d", newer, "d"}} {
			go func() {
				got, err := reader.refresh(t.Context(), cluster.NewCache(catalog.Embedded()), c.planner, plan.PoolFacts{Pool: plan.Pool{Name: c.pool}})
				if want := []plan.Claim{{Name: c.wantRead, NodePool: c.pool}}; err != nil || !slices.Equal(got.Claims, want) {
					t.Errorf("pool %s got %+v, want its own NodeClaim from the read %s: %v", c.pool, got, c.wantRead, err)
				}
			}()
			synctest.Wait()
		}
		close(api.answer)
		synctest.Wait()
	})
}
