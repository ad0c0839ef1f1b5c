package scale_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// BenchmarkContexts times each command on forty contexts, one of which hangs, against that one alone.
// The others lead to one API server, with ten pools.
func BenchmarkContexts(b *testing.B) {
	l := lab.New(b, lab.Options{})
	lab.Must(b, l.Create(b.Context(), fixture.VersionNotice("gone", lab.BeforeR8a, time.Now())))
	for i := range 10 {
		lab.Must(b, l.Create(b.Context(), fixture.NodePool{Name: poolName(i)}.Object()))
	}
	servers := map[string]string{}
	for i := range 40 {
		var handler http.Handler = lab.Hang
		if i > 0 {
			handler = l.Proxy()
		}
		server := httptest.NewServer(handler)
		b.Cleanup(server.Close)
		servers[fmt.Sprint("cluster-", i)] = server.URL
	}
	kubeconfig := "KUBECONFIG=" + lab.Kubeconfig(b, b.TempDir(), servers)
	timeOf := func(arguments, want string) time.Duration {
		return timed(func() {
			if out, err := l.Shell(b, "kubectl-trunkcompat "+arguments, kubeconfig); !strings.HasPrefix(out, want) {
				b.Fatalf("want %q, got %v:\n%s", want, err, out)
			}
		})
	}
	alone := timeOf("status --contexts cluster-0", "1 cluster: 1 without a result")
	b.ReportMetric(0, "ns/op")
	for _, command := range []string{"status", "plan", "doctor"} {
		result := pair{timeOf(command+" --all-contexts", "40 clusters: 1 without a result, 39 with exposed pools"), alone}
		b.ReportMetric(float64(result.measured)/float64(result.baseline), "x-"+command)
		fmt.Printf("%s on 40 contexts, against the hanging one alone: %s\n", command, result)
	}
}
