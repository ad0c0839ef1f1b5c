//go:build installs

package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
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

// waitingResource waits until the operator has written to the pool.
const waitingResource = `
resource "kubernetes_manifest" "waiting" {
  manifest = {
    apiVersion = "karpenter.sh/v1", kind = "NodePool", metadata = { name = "waiting" }
    spec = { template = { spec = {
      nodeClassRef = { group = "karpenter.k8s.aws", kind = "EC2NodeClass", name = "default" }
      requirements = [{ key = "karpenter.k8s.aws/instance-family", operator = "In", values = ["m5", "r8a"] }]
    } } }
  }
  wait {
    fields = { "metadata.generation" = "2" }
  }
  %s
}
`

func isProtected(pool lab.Pool) bool { return hasEntry(pool.Unstructured) }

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
	const handOver = "kubectl annotate --overwrite nodepool web trunkcompat.io/policies="

	t.Log("A new pool without the entry is applied, and gets it afterwards")
	waitForWebhook(t, l)
	succeeds(apply)
	uid := l.WaitPool(t, "web", isProtected).GetUID()
	l.WaitReason(v1alpha1.ReasonProtected, "Terraform", "kubectl trunkcompat render", handOver)

	t.Log("A second apply updates it in place, and the entry comes back")
	wantText(t, succeeds("tofu plan"), "0 to add, 1 to change, 0 to destroy")
	succeeds(apply)
	l.WaitPool(t, "web", isProtected)

	t.Log("While the entry is frozen, it outlasts an apply, which fails and taints nothing")
	l.EditPolicy(`{"suspend": true}`)
	l.WaitVersion(lab.BeforeR8a)
	_, err := tofu(apply)
	wantText(t, fmt.Sprint(err), "Provider produced inconsistent result after apply")
	wantText(t, succeeds("tofu plan"), "0 to add, 1 to change, 0 to destroy")
	if !isProtected(l.Pool(t, "web")) {
		t.Error("the frozen entry is gone")
	}
	l.EditPolicy(`{"suspend": false}`)
	l.WaitHealthy(lab.BeforeR8a)

	t.Log("The status's advice ends the diff")
	succeeds("kubectl trunkcompat render -f nodepools/ --in-place; " + handOver + "; " + apply)
	l.WaitStatus(t, func(s lab.Status) bool {
		return s.ProtectedNodePoolCount == 1 && !strings.Contains(s.NodePools[0].Message, handOver)
	})
	succeeds(unchanged + "; kubectl trunkcompat render -f nodepools/ --check")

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

	t.Log("A resource that waits reads the pool again, so it needs the manual's computed_fields")
	manual, waiting := readFile(t, lab.Path("docs", "gitops.md")), filepath.Join(dir, "waiting.tf")
	lab.Must(t, os.WriteFile(waiting, fmt.Appendf(nil, waitingResource, regexp.MustCompile(`computed_fields = .*`).FindString(manual)), 0o600))
	succeeds(apply + "; " + unchanged)
	l.WaitPool(t, "waiting", isProtected)

	t.Log("The manual's data source reads the catalogue")
	recipe := regexp.MustCompile("(?s)```hcl\n(data .*?)```").FindStringSubmatch(manual)[1]
	lab.Must(t, os.WriteFile(filepath.Join(dir, "catalog.tf"), []byte(recipe+`output "types" { value = local.instance_types }`+"\n"), 0o600))
	if types := succeeds(apply + " >/dev/null; tofu output -json types"); !strings.Contains(types, `"r7a.xlarge"`) || strings.Contains(types, "r8a") {
		t.Errorf("got %.300s", types)
	}
}
