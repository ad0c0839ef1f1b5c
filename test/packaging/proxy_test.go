package packaging

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestTheProxyExampleLeavesTheAPIServerInReach(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	var proxied atomic.Int32
	// Like a company's proxy, it has no way to a cluster's Services.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)

	// Go never uses a proxy for a loopback address. This one leads to the lab's API server too, and is not exempt.
	const apiHost = "0.0.0.0"
	config, err := clientcmd.LoadFromFile(l.Kubeconfig)
	lab.Must(t, err)
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = strings.Replace(cluster.Server, "127.0.0.1", apiHost, 1), "127.0.0.1"
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	lab.Must(t, clientcmd.WriteToFile(*config, kubeconfig))

	var example []corev1.EnvVar
	lab.Must(t, yaml.Unmarshal([]byte(regexp.MustCompile(`\[\{name: HTTPS_PROXY.*`).FindString(readFile(t, chartDir, "values.yaml"))), &example))
	run := func(variables []corev1.EnvVar) *lab.Process {
		env := append(l.AWS.Env(), "KUBECONFIG="+kubeconfig)
		// The kubelet expands such a reference.
		expand := strings.NewReplacer("http://proxy:3128", proxy.URL, "$(KUBERNETES_SERVICE_HOST)", apiHost)
		for _, variable := range variables {
			env = append(env, variable.Name+"="+expand.Replace(variable.Value))
		}
		return l.Run(lab.Command{Path: lab.ManagerProgram.Path(t), Args: []string{"--metrics-bind-address=0", "--health-probe-bind-address=0"}, Env: env})
	}

	operator := run(example)
	l.Enforce(lab.BeforeR8a)
	lab.Must(t, operator.Stop())
	if count := proxied.Load(); count > 0 {
		t.Fatalf("%d requests went to the proxy", count)
	}

	t.Log("With HTTPS_PROXY alone, the requests go astray")
	run(example[:1])
	lab.Eventually(t, func() error {
		if proxied.Load() == 0 {
			return errors.New("no request has gone to the proxy")
		}
		return nil
	})
}
