package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

// BenchmarkRenderGrowth reports how many times the cost of a tenth each input has. In proportion, that is 10.
func BenchmarkRenderGrowth(b *testing.B) {
	stale := poolManifest("web", onDemand, in(instancetype.KeyName, "managed-by.trunkcompat"+strings.Repeat(", m5.24xlarge", 1000)))
	for _, tc := range []struct {
		name  string
		size  int
		write func(size int) string
	}{
		{"pools on one line", 1000, func(n int) string { return oneLineList(b, openPool, n) }},
		{"rendered pools on one line", 1000, func(n int) string { return oneLineList(b, stale, n) }},
		{"labels", 50_000, func(n int) string { return labelledPool(n, "a") }},
		{"labels with a warning each", 50_000, func(n int) string { return labelledPool(n, "1") }},
		{"an unrelated list", 19 << 20, func(n int) string { return "[" + strings.Repeat("a,", n/2) + "a]\n" }},
	} {
		b.Run(tc.name, func(b *testing.B) {
			tenth, whole := folderWith(b, tc.write(tc.size/10)), folderWith(b, tc.write(tc.size))
			var small, large renderCost
			for b.Loop() {
				small.add(b, tenth)
				large.add(b, whole)
			}
			b.ReportMetric(float64(large.time)/float64(small.time), "x-time")
			b.ReportMetric(float64(large.bytes)/float64(small.bytes), "x-bytes")
		})
	}
}

type renderCost struct {
	time  time.Duration
	bytes uint64
}

func (c *renderCost) add(b *testing.B, folder string) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	args := append(strings.Fields("render --offline"+atV1715), "-f", folder)
	if code := Run(b.Context(), args, genericiooptions.IOStreams{Out: io.Discard, ErrOut: io.Discard}); code != ExitOK {
		b.Fatalf("exit code %d", code)
	}
	c.time += time.Since(start)
	runtime.ReadMemStats(&after)
	c.bytes += after.TotalAlloc - before.TotalAlloc
}

// folderWith returns a folder with the text in one file, and a pool in another.
func folderWith(b *testing.B, text string) string {
	dir := b.TempDir()
	lab.Must(b, os.WriteFile(filepath.Join(dir, "input.yaml"), []byte(text), 0o600))
	lab.Must(b, os.WriteFile(filepath.Join(dir, "pool.yaml"), []byte(openPool), 0o600))
	return dir
}

func oneLineList(b *testing.B, pool string, count int) string {
	item, err := yaml.YAMLToJSON([]byte(pool))
	lab.Must(b, err)
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(string(item), `"web"`, fmt.Sprintf(`"web-%d"`, i))
	}
	return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(items, ",") + "]}"
}

func labelledPool(count int, value string) string {
	var labels strings.Builder
	for i := range count {
		fmt.Fprintf(&labels, "\n    example.com/label-%d: %s", i, value)
	}
	return strings.Replace(openPool, " {team: web}", labels.String(), 1)
}
