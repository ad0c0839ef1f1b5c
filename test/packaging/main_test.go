// Package packaging tests the three installs and the files of a release.
package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/hack/kubeyaml"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

const (
	namespace = "trunkcompat-system"
	crdID     = "CustomResourceDefinition/trunkcompatibilitypolicies.trunkcompat.io"
	// withMonitoring turns on every monitoring object of the chart.
	withMonitoring = "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true"
	confinementID  = "ValidatingAdmissionPolicy/" + lab.ConfinementName
	podWebhookID   = "MutatingWebhookConfiguration/" + lab.PodWebhookName
)

var chartDir = lab.Path("charts", "trunkcompat")

func TestMain(m *testing.M) { lab.Main(m, lab.ManagerProgram, lab.PluginProgram) }

// newLab has nothing of ours, not even the CRD.
func newLab(t *testing.T) *lab.Lab {
	t.Helper()
	return lab.New(t, lab.Options{NoPolicyCRDs: true, Private: true})
}

func helm(t *testing.T, l *lab.Lab, args ...string) string {
	t.Helper()
	out, err := l.Helm(t.Context(), args...)
	lab.Must(t, err)
	return out
}

func kubectl(t *testing.T, l *lab.Lab, args ...string) string {
	t.Helper()
	out, err := l.Kubectl(t.Context(), args...)
	lab.Must(t, err)
	return out
}

func execute(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := lab.NoCluster(t.TempDir()).Exec(t.Context(), "", lab.Command{Path: program, Args: args})
	lab.Must(t, err)
	return out
}

// helmOffline runs a Helm command that needs no cluster.
func helmOffline(t *testing.T, args ...string) string {
	t.Helper()
	out, err := lab.NoCluster(t.TempDir()).Helm(t.Context(), args...)
	lab.Must(t, err)
	return out
}

func decode(t *testing.T, manifest string) kubeyaml.Objects {
	t.Helper()
	objects, err := kubeyaml.Decode([]byte(manifest))
	lab.Must(t, err)
	return objects
}

func renderChart(t *testing.T, flags ...string) kubeyaml.Objects {
	t.Helper()
	return decode(t, helmOffline(t, append([]string{"template", "trunkcompat", chartDir, "--namespace", namespace}, flags...)...))
}

// renderWithHooks renders the chart against a cluster, as an install does. Only then does it hold the hooks.
func renderWithHooks(t *testing.T, flags ...string) kubeyaml.Objects {
	t.Helper()
	l := lab.New(t, lab.Options{})
	// That cluster has our CRD, which belongs to no release.
	args := []string{"template", "trunkcompat", chartDir, "--namespace", namespace, "--dry-run=server", "--take-ownership"}
	return decode(t, helm(t, l, append(args, flags...)...))
}

func kustomize(t *testing.T, dir string) string {
	t.Helper()
	program, err := lab.Tool("kustomize")
	lab.Must(t, err)
	return execute(t, program, "build", dir)
}

func readFile(t *testing.T, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	lab.Must(t, err)
	return string(content)
}

// readObjects reads the repository's files that match the patterns.
func readObjects(t *testing.T, patterns ...string) kubeyaml.Objects {
	t.Helper()
	var objects kubeyaml.Objects
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(lab.Path(pattern))
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			objects = append(objects, decode(t, readFile(t, path))...)
		}
	}
	return objects
}

func typed[T any](t *testing.T, objects kubeyaml.Objects, id string) T {
	t.Helper()
	var object T
	lab.Must(t, objects.Into(id, &object))
	return object
}

func encode(t *testing.T, objects kubeyaml.Objects) string {
	t.Helper()
	manifest, err := objects.Encode()
	lab.Must(t, err)
	return string(manifest)
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("found no %q in:\n%.4000s", want, got)
		}
	}
}
