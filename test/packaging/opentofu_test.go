//go:build installs

package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

// tofuIn returns a function that runs a script in a folder, with OpenTofu and its providers from disk.
func tofuIn(t *testing.T, l *lab.Lab, dir string) func(script string) (string, error) {
	t.Helper()
	overrides := ""
	for _, name := range []string{"kubernetes", "external"} {
		found, _ := filepath.Glob(lab.Path("bin", "conda", "plugins", "*", "hashicorp", name, "*", "*"))
		if len(found) != 1 {
			t.Fatalf("the provider %s is in %v", name, found)
		}
		overrides += fmt.Sprintf("%q = %q\n", "hashicorp/"+name, found[0])
	}
	settings := filepath.Join(t.TempDir(), "tofurc")
	lab.Must(t, os.WriteFile(settings, []byte("provider_installation {\ndev_overrides {\n"+overrides+"}\n}\n"), 0o600))
	return func(script string) (string, error) {
		return l.Shell(t, `cd "$DIR"; PATH=$PATH:$TOOLS; `+script, "DIR="+dir, "TOOLS="+filepath.Dir(tool(t, "conda/bin/tofu")),
			"TF_CLI_CONFIG_FILE="+settings, "TF_CLI_ARGS=-no-color", "KUBE_CONFIG_PATH="+l.Kubeconfig)
	}
}

func TestInstallsWithOpenTofu(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Operator: true, Private: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	dir := filepath.Join(checkout(t), "examples", "terraform")
	tofu := tofuIn(t, l, dir)
	succeeds := func(script string) string {
		t.Helper()
		out, err := tofu(script)
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return out
	}
	const apply, unchanged = "tofu apply -auto-approve", "tofu plan -detailed-exitcode"

	t.Log("A manifest without the entry fails under an enforcing policy")
	waitForWebhook(t, l)
	_, err := tofu(apply)
	wantText(t, fmt.Sprint(err), "Provider produced inconsistent result after apply")
	wantText(t, succeeds("tofu plan"), "is tainted, so it must be replaced")

	t.Log("The manual's way: Audit, render, apply")
	l.EditPolicy(`{"mode": "Audit"}`)
	waitForNoEntry(t, l)
	uid := l.Pool(t, "web").GetUID()
	succeeds("tofu untaint kubernetes_manifest.web; kubectl trunkcompat render -f nodepools/ --in-place")
	succeeds(apply)
	succeeds(unchanged + "; kubectl trunkcompat render -f nodepools/ --check")
	l.WaitHealthy(lab.BeforeR8a)

	t.Log("After an upgrade of the controller, render again")
	l.Announce(lab.WithR8a)
	l.WaitVersion(lab.WithR8a)
	if _, err := tofu("kubectl trunkcompat render -f nodepools/ --check"); lab.ExitCode(err) != 1 {
		t.Errorf("the file should be out of date: %v", err)
	}
	succeeds("kubectl trunkcompat render -f nodepools/ --in-place; " + apply + "; " + unchanged)
	waitFor(t, l, "r8a.xlarge", "nodepool/web", "-o=jsonpath={.spec.template.spec.requirements}")
	if l.Pool(t, "web").GetUID() != uid {
		t.Error("the pool was replaced")
	}

	t.Log("An enforcing policy leaves a safe rendered entry alone")
	l.EditPolicy(`{"mode": "Enforce"}`)
	l.WaitHealthy(lab.WithR8a)
	succeeds(unchanged)

	t.Log("The manual's data source reads the catalogue")
	recipe := regexp.MustCompile("(?s)```hcl\n(data .*?)```").FindStringSubmatch(readFile(t, lab.Path("docs", "terraform.md")))[1]
	lab.Must(t, os.WriteFile(filepath.Join(dir, "catalog.tf"), []byte(recipe+`output "types" { value = local.instance_types }`+"\n"), 0o600))
	if types := succeeds(apply + " >/dev/null; tofu output -json types"); !strings.Contains(types, `"r7a.xlarge"`) || strings.Contains(types, "r8a") {
		t.Errorf("got %.300s", types)
	}
}
