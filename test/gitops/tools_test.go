// Package gitops_test deploys NodePools with real tools, against real managers.
package gitops_test

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var spawnedDeploys = flag.Int("deploys", 6, "how often kubectl and Helm repeat a deploy; Flux's library always does so 100 times")

func TestMain(m *testing.M) { lab.Main(m, lab.ManagerProgram, lab.PluginProgram) }

// tool is one way to deploy a pool. Each has a pool of its own name.
type tool struct {
	name string
	// manager is its name in managedFields.
	manager string
	run     func(t *testing.T, l *lab.Lab, pool *unstructured.Unstructured) error
}

var (
	clientSide = tool{"kubectl", "kubectl-client-side-apply", kubectlApply()}
	serverSide = tool{"server-side", "kubectl", kubectlApply("--server-side")}
	helm       = tool{"helm", "helm", helmUpgrade()}
	flux       = tool{"flux", "kustomize-controller", fluxApply}

	tools = []tool{clientSide, serverSide, helm, flux}
)

func (d tool) pool() fixture.NodePool { return lab.NewPool(d.name) }

func (d tool) deploy(t *testing.T, l *lab.Lab, pool fixture.NodePool) {
	t.Helper()
	lab.Must(t, d.run(t, l, pool.Object()))
}

func (d tool) repeats() int {
	if d.name == flux.name {
		return 100
	}
	return *spawnedDeploys
}

// withEachTool runs a step for all the tools at once, and waits for them.
func withEachTool(t *testing.T, step string, run func(t *testing.T, d tool)) {
	t.Helper()
	var group sync.WaitGroup
	for _, d := range tools {
		group.Go(func() { t.Run(step+"/"+d.name, func(t *testing.T) { run(t, d) }) })
	}
	if group.Wait(); t.Failed() {
		t.FailNow()
	}
}

func deployAll(t *testing.T, l *lab.Lab, step string) {
	t.Helper()
	withEachTool(t, step, func(t *testing.T, d tool) { d.deploy(t, l, d.pool()) })
}

func manifest(t *testing.T, pool *unstructured.Unstructured) string {
	text, err := yaml.Marshal(pool)
	lab.Must(t, err)
	return string(text)
}

func kubectlApply(flags ...string) func(*testing.T, *lab.Lab, *unstructured.Unstructured) error {
	return func(t *testing.T, l *lab.Lab, pool *unstructured.Unstructured) error {
		_, err := l.Apply(t.Context(), manifest(t, pool), flags...)
		return err
	}
}

func helmUpgrade(flags ...string) func(*testing.T, *lab.Lab, *unstructured.Unstructured) error {
	return func(t *testing.T, l *lab.Lab, pool *unstructured.Unstructured) error {
		chart := t.TempDir()
		lab.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
		lab.Must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("apiVersion: v2\nname: pool\nversion: 1.0.0\n"), 0o600))
		lab.Must(t, os.WriteFile(filepath.Join(chart, "templates", "pool.yaml"), []byte(manifest(t, pool)), 0o600))
		_, err := l.Helm(t.Context(), append([]string{"upgrade", "--install", pool.GetName(), chart, "--namespace", lab.Namespace}, flags...)...)
		return err
	}
}

func fluxApply(t *testing.T, l *lab.Lab, pool *unstructured.Unstructured) error {
	_, err := fluxSync(t, l, pool)
	return err
}

// fluxSync applies as kustomize-controller does, which also takes over what kubectl has written.
func fluxSync(t *testing.T, l *lab.Lab, pool *unstructured.Unstructured) (ssa.Action, error) {
	const field = "kustomize-controller"
	manager := ssa.NewResourceManager(l.Client, nil, ssa.Owner{Field: field, Group: "kustomize.toolkit.fluxcd.io"})
	objects := []*unstructured.Unstructured{pool}
	manager.SetOwnerLabels(objects, "pools", "flux-system")
	options := ssa.DefaultApplyOptions()
	options.Cleanup.FieldManagers = []ssa.FieldManager{
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
		{Name: field, OperationType: metav1.ManagedFieldsOperationUpdate},
	}
	changes, err := manager.ApplyAll(t.Context(), objects, options)
	if err != nil {
		return "", err
	}
	return changes.Entries[0].Action, nil
}

func kubectl(t *testing.T, l *lab.Lab, args ...string) {
	t.Helper()
	_, err := l.Kubectl(t.Context(), args...)
	lab.Must(t, err)
}
