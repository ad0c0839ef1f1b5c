package monitoring

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m, lab.ManagerProgram) }

// newLab has the operator's roles, and these objects.
func newLab(t *testing.T, objects ...client.Object) *lab.Lab {
	t.Helper()
	l := lab.New(t, lab.Options{Operator: true})
	name := metav1.ObjectMeta{Name: "metrics-reader"}
	lab.Must(t, l.Create(t.Context(), append(objects,
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "monitoring", Name: "prometheus"}},
		})...))
	return l
}

// replica is a running manager. Its AWS is the lab's stand-in.
type replica struct {
	lab.Replica
	address string
	// prometheusToken may get /metrics.
	prometheusToken string
}

func startReplica(t *testing.T, l *lab.Lab, flags ...string) replica {
	t.Helper()
	prometheus, err := l.ServiceAccount(t.Context(), "monitoring", "prometheus")
	lab.Must(t, err)
	address := lab.FreeAddress()
	return replica{l.RunReplica(append(flags, "--metrics-bind-address="+address)...), address, prometheus.Config.BearerToken}
}

var selfSigned = &http.Client{Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // as the ServiceMonitor does
}}

func (r replica) get(ctx context.Context, token string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+r.address+"/metrics", nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := selfSigned.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// scrape is our part of what a replica exports.
type scrape string

// waitFor scrapes until every one of these samples is there.
func (r replica) waitFor(t *testing.T, samples ...string) scrape {
	t.Helper()
	var ours strings.Builder
	lab.Must(t, r.WaitUntil(t.Context(), func() error {
		status, body, err := r.get(t.Context(), r.prometheusToken)
		if err != nil {
			return err
		}
		ours.Reset()
		for line := range strings.Lines(body) {
			if strings.Contains(line, "trunkcompat_") {
				ours.WriteString(line)
			}
		}
		for _, sample := range samples {
			if !strings.Contains(body, "\n"+sample+"\n") {
				return fmt.Errorf("status %d, and no %s in:\n%s", status, sample, &ours)
			}
		}
		return nil
	}))
	return scrape(ours.String())
}

// values holds the samples by series.
func (s scrape) values() map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(string(s)) {
		if space := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			values[line[:space]] = strings.TrimSpace(line[space:])
		}
	}
	return values
}

// forTwoHours is the history of a cluster in which nothing changes.
func (s scrape) forTwoHours() history {
	past := history{}
	for series, value := range s.values() {
		past[inEU(series)] = value + "x120"
	}
	return past
}

// pinned is the policy p, which selects every pool.
func pinned(version v1alpha1.ControllerVersion, mode v1alpha1.Mode) *v1alpha1.TrunkCompatibilityPolicy {
	return &v1alpha1.TrunkCompatibilityPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "p"},
		Spec:       v1alpha1.TrunkCompatibilityPolicySpec{ControllerVersion: version, Mode: mode},
	}
}

const isProtected = `trunkcompat_policy_ready{policy="p",reason="Protected"} 1`
