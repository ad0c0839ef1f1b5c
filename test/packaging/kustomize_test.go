package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestKustomizeAppliesWithoutPrometheusAndTheSamplesAreValid(t *testing.T) {
	l := newLab(t)
	install := lab.Path("config", "default")
	// A Deployment that breaks the namespace's Pod Security level gets a warning.
	kubectl(t, l, "apply", "--warnings-as-errors", "-k", install)
	lab.Eventually(t, func() error {
		_, err := l.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", lab.Path("config", "samples"))
		return err
	})
	account, err := l.ServiceAccount(t.Context(), namespace, "trunkcompat")
	lab.Must(t, err)
	l.WaitConfined(account, namespace)
	kubectl(t, l, "get", podWebhookID)
}

func TestAnOverlayCanMoveTheInstall(t *testing.T) {
	// Kustomize takes only a relative path, and follows it from the folder's real place. On macOS that is behind a link.
	dir, err := filepath.EvalSymlinks(t.TempDir())
	lab.Must(t, err)
	base, err := filepath.Rel(dir, lab.Path("config", "monitoring"))
	lab.Must(t, err)
	overlay := "resources: [" + base + "]\nnamespace: elsewhere\nimages: [{name: trunkcompat, newName: example.com/tc}]\n"
	lab.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	manifest := kustomize(t, dir)
	wantText(t, manifest, "image: example.com/tc:v", "name: pods.trunkcompat.io")
	if strings.Contains(manifest, namespace) {
		t.Errorf("something still refers to %s", namespace)
	}
}
