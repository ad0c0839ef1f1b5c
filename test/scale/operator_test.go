package scale_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var (
	fleetPools     = flag.Int("pools", 500, "NodePools in the large run, each with 10 nodes and 50 events. The small run has a tenth.")
	idleTime       = flag.Duration("idle", 5*time.Minute, "How long the large run idles. The small run idles for a tenth.")
	profileAddress = flag.String("pprof", "", "An address on which the manager serves its profiles.")
)

const (
	// heartbeatPeriod is how often a kubelet reports a status that has not changed.
	heartbeatPeriod = 5 * time.Minute
	scrapePeriod    = 30 * time.Second
	applies         = 1000
	reverts         = 48
	// betweenReverts makes each one stand alone: the API server answers one batch of consistent lists in 100 ms.
	betweenReverts = 250 * time.Millisecond
)

type results struct {
	repair, applyMedian, applyP99 pair

	startup    time.Duration
	peak       memory
	idleWrites int
	idleCore   float64
}

func BenchmarkOperator(b *testing.B) {
	var small, large results
	b.Run("tenth", func(b *testing.B) { small = measure(b, *fleetPools/10, *idleTime/10) })
	b.Run("full", func(b *testing.B) { large = measure(b, *fleetPools, *idleTime) })

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	row := func(what, target string, value func(results) string) {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", what, value(small), value(large), target)
	}
	_, _ = fmt.Fprintf(table, "\t%d pools\t%d pools\ttarget\n", *fleetPools/10, *fleetPools)
	row("repair of a revert, median", "3x", func(r results) string { return r.repair.String() })
	row("apply through the webhook, median", "1.5x", func(r results) string { return r.applyMedian.String() })
	row("apply through the webhook, p99", "1.5x", func(r results) string { return r.applyP99.String() })
	row("peak memory", "48 and 96 MiB", func(r results) string {
		return fmt.Sprintf("%.0f MiB, with %.0f of mapped files", r.peak.residentMiB, r.peak.filesMiB)
	})
	row("idle", "no writes, 1%", func(r results) string {
		return fmt.Sprintf("%d writes, %.2f%% of a core", r.idleWrites, 100*r.idleCore)
	})
	_, _ = fmt.Fprintf(table, "ten times the objects: start-up\t\t%s\t12x\n", pair{large.startup, small.startup})
	lab.Must(b, table.Flush())
}

func measure(b *testing.B, pools int, idle time.Duration) (got results) {
	r := newRun(b, pools)
	r.progress("creating the objects")
	r.populate()

	r.progress("repairs")
	r.start(false)
	r.rollout()
	rendered, patches := r.protectedPools()
	got.repair.measured = quantile(r.repairs(), 0.5)
	r.unprotect()
	r.stop()
	got.repair.baseline = quantile(r.oneAtATime(min(reverts, pools), types.MergePatchType, patches), 0.5)
	r.undoPatches()

	r.progress("applies")
	r.oneAtATime(pools, types.ApplyPatchType, rendered)
	bare := r.oneAtATime(applies, types.ApplyPatchType, rendered)
	r.deployAll()
	got.startup = r.start(true)
	r.rollout()
	admitted := r.appliesThroughWebhook()
	got.applyMedian = medians(admitted, bare)
	got.applyP99 = pair{quantile(admitted, 0.99), quantile(bare, 0.99)}

	r.progress("idle for " + idle.String())
	r.awaitProtected(pools)
	writes, cpu := r.writes(), r.cpu()
	if writes < pools {
		b.Fatalf("the audit log shows only %d of the manager's writes, so it would miss idle ones too", writes)
	}
	took := timed(func() { r.idle(idle) })
	got.idleWrites, got.idleCore = r.writes()-writes, float64(r.cpu()-cpu)/float64(took)
	r.stop()
	got.peak = r.peak
	return got
}

func (r *run) appliesThroughWebhook() []time.Duration {
	plain := make([][]byte, r.pools)
	for i := range plain {
		plain[i] = r.encode(pool(i))
	}
	generation := r.getPool(0).GetGeneration()
	times := r.oneAtATime(applies, types.ApplyPatchType, plain)
	if last := r.getPool(0); last.GetGeneration() != generation || last.GetAnnotations()[v1alpha1.RevisionAnnotation] == "" {
		r.Fatalf("the webhook was not what kept the entry:\n%s", r.manager.LogTail())
	}
	return times
}

// protectedPools returns each pool with the entry that it has now: as a manifest, and as a merge patch.
func (r *run) protectedPools() (manifests, patches [][]byte) {
	for i := range r.pools {
		list, _, err := unstructured.NestedSlice(r.getPool(i).Object, "spec", "template", "spec", "requirements")
		lab.Must(r.B, err)
		manifest, patch := pool(i), fixture.Named(fixture.NodePoolKind, poolName(i))
		patch.SetAnnotations(map[string]string{v1alpha1.PoliciesAnnotation: "default"})
		for _, object := range []*unstructured.Unstructured{manifest, patch} {
			lab.Must(r.B, unstructured.SetNestedSlice(object.Object, list, "spec", "template", "spec", "requirements"))
		}
		manifests, patches = append(manifests, r.encode(manifest)), append(patches, r.encode(patch))
	}
	return manifests, patches
}

func (r *run) undoPatches() {
	lab.Must(r.B, forEach(r.Context(), r.pools, func(ctx context.Context, i int) error {
		return r.patch(ctx, i, types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`))
	}))
	r.deployAll()
}

// repairs times each revert from its being stored until a watch shows the entry again.
func (r *run) repairs() (times []time.Duration) {
	await, stop := r.watchEntries()
	defer stop()
	for i := range min(reverts, r.pools) {
		time.Sleep(betweenReverts)
		lab.Must(r.B, r.patch(r.Context(), i, types.ApplyPatchType, r.encode(pool(i))))
		times = append(times, timed(func() { await(1) }))
		if len(fixture.Requirements(r.getPool(i))) == len(fixture.Requirements(pool(i))) {
			r.Fatalf("%s was not repaired", poolName(i))
		}
	}
	return times
}

func (r *run) oneAtATime(n int, kind types.PatchType, bodies [][]byte) (times []time.Duration) {
	for i := range n {
		i %= len(bodies)
		times = append(times, timed(func() { lab.Must(r.B, r.patch(r.Context(), i, kind, bodies[i])) }))
	}
	return times
}

// idle sends the nodes' heartbeats and scrapes the metrics, and nothing else.
func (r *run) idle(duration time.Duration) {
	nodes := r.pools * nodesPerPool
	heartbeats, scrapes, end := time.Tick(heartbeatPeriod/time.Duration(nodes)), time.Tick(scrapePeriod), time.After(duration)
	scraper, err := rest.HTTPClientFor(&rest.Config{BearerToken: r.cluster.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	lab.Must(r.B, err)
	for i := 0; ; {
		select {
		case <-end:
			return
		case <-scrapes:
			r.scrape(scraper)
		case at := <-heartbeats:
			body := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, at.UTC().Format(time.RFC3339))
			lab.Must(r.B, r.cluster.Client.Status().Patch(r.Context(), node(i%nodes), client.RawPatch(types.StrategicMergePatchType, body)))
			i++
		}
	}
}

func (r *run) scrape(scraper *http.Client) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "https://"+r.metricsAddress+"/metrics", nil)
	lab.Must(r.B, err)
	response, err := scraper.Do(request)
	lab.Must(r.B, err)
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		r.Fatalf("the scrape failed: %s, %v", response.Status, err)
	}
}
