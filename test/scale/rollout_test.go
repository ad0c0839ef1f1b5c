package scale_test

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

var rolloutRounds = flag.Int("rollouts", 8, "How often each kind of rollout is measured.")

// BenchmarkRollout measures what it takes to protect every pool, against bare PATCHes with the same changes.
func BenchmarkRollout(b *testing.B) { newRun(b, *fleetPools).rollouts("1.3x") }

// BenchmarkUncachedLists does the same on etcd 3.4, where the API server reads every consistent list from etcd.
func BenchmarkUncachedLists(b *testing.B) { newRunOn(b, *fleetPools, lab.Options{}).rollouts("3x") }

// cost is how long some work took, and the processor time of the manager and of the API server with its etcd.
type cost struct{ elapsed, manager, controlPlane time.Duration }

func (c cost) processor() time.Duration { return c.manager + c.controlPlane }

// rollouts has the ways take turns, so that a slow spell of the machine falls on each alike.
func (r *run) rollouts(target string) {
	r.ReportMetric(0, "ns/op") // that would be the time to fill the cluster
	r.populate()
	r.start(false)
	r.rollout()
	_, patches := r.protectedPools()
	r.unprotect()
	r.stop()

	once := func(withWebhook bool) cost {
		r.start(withWebhook)
		defer r.stop()
		defer r.unprotect()
		return r.rollout()
	}
	var direct, bare, webhook []cost
	for round := range *rolloutRounds {
		direct = append(direct, once(false))
		bare = append(bare, r.untilProtected(func() {
			lab.Must(r.B, forEach(r.Context(), r.pools, func(ctx context.Context, i int) error {
				return r.patch(ctx, i, types.MergePatchType, patches[i])
			}))
		}))
		r.undoPatches()
		webhook = append(webhook, once(true))
		r.progress(fmt.Sprintf("processor time: direct %s, bare %s, webhook %s", direct[round].processor(), bare[round].processor(), webhook[round].processor()))
	}
	report := func(way string, costs []cost) {
		of := func(part func(cost) time.Duration) string {
			parts := func(c cost, _ int) time.Duration { return part(c) }
			return ratioOverRounds(lo.Map(costs, parts), lo.Map(bare, parts))
		}
		fmt.Printf("A rollout %s: processor time %s, target %s; of the control plane alone %s; elapsed %s\n", way, of(cost.processor), target,
			of(func(c cost) time.Duration { return c.controlPlane }), of(func(c cost) time.Duration { return c.elapsed }))
	}
	report("by direct patch", direct)
	report("through the webhook", webhook)
}

func (r *run) rollout() cost {
	r.awaitProtected(0)
	before := r.cpu()
	took := r.untilProtected(func() { r.setMode(v1alpha1.ModeEnforce) })
	took.manager = r.cpu() - before
	r.awaitProtected(r.pools)
	return took
}

// untilProtected measures from some action until a watch has shown every pool with an entry.
func (r *run) untilProtected(act func()) cost {
	await, stop := r.watchEntries()
	defer stop()
	before := r.controlPlaneCPU()
	elapsed := timed(func() {
		act()
		await(r.pools)
	})
	return cost{elapsed: elapsed, controlPlane: r.controlPlaneCPU() - before}
}

func (r *run) controlPlaneCPU() time.Duration {
	return lo.SumBy(r.cluster.PIDs(), func(pid int) time.Duration { return processorTime(r.B, pid) })
}

func (r *run) unprotect() {
	r.setMode(v1alpha1.ModeAudit)
	r.awaitProtected(0)
}
