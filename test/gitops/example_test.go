package gitops_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestTheCIExampleGatesPullRequests(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	claim := fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "m7i.large"}
	lab.Must(t, l.Create(ctx, fixture.VersionNotice("web-1", lab.BeforeR8a, time.Now()), claim.Object(), claim.Node().Object(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "ci"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "trunkcompat-doctor"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "ci"}},
	}))
	_, err := l.Kubectl(ctx, "apply", "--server-side", "-f", lab.Path("config", "doctor", "role.yaml"))
	lab.Must(t, err)
	_, err = l.Kubectl(ctx, "apply", "--server-side", "-k", lab.Path("examples", "gitops"))
	lab.Must(t, err)
	l.WaitPool(t, "web", func(p lab.Pool) bool { return p.Entry() != lab.None })
	ci, err := l.User("ci")
	lab.Must(t, err)

	for _, tc := range []struct {
		name, file, old, new string
		code                 int
		want                 string
	}{
		{"no change", "nodepools/web.yaml", "r8a", "r8a", 0, "Every NodePool passes"},
		{"a further family", "nodepools/web.yaml", "r8a", "r8a, c8a", 0, "Every NodePool passes"},
		{"the running family goes", "nodepools/web.yaml", "m7i, ", "", 1, "replaced: Karpenter would replace 1 node"},
		{"only an unsupported family stays", "nodepools/web.yaml", "m7i, r7a, ", "", 1, "refused: NodePool web"},
		{"the pool loses its label", "nodepools/web.yaml", `"true"`, `"false"`, 1, "exposed: NodePool web"},
		{"the policy only audits", "policy/policy.yaml", "Enforce", "Audit", 1, "exposed: NodePool web"},
		{"the kustomization breaks", "kustomization.yaml", "- policy", "- missing", 2, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			checkout := t.TempDir()
			lab.Must(t, os.CopyFS(filepath.Join(checkout, "examples"), os.DirFS(lab.Path("examples"))))
			path := filepath.Join(checkout, "examples", "gitops", tc.file)
			data, err := os.ReadFile(path)
			lab.Must(t, err)
			lab.Must(t, os.WriteFile(path, []byte(strings.Replace(string(data), tc.old, tc.new, 1)), 0o600)) //nolint:gosec // the path is the test's own
			out, err := ci.Shell(t, `cd "$CHECKOUT"; `+lab.WorkflowScripts(t, "examples/ci/check-nodepools.yaml")[0], "CHECKOUT="+checkout)
			if lab.ExitCode(err) != tc.code || !strings.Contains(out, tc.want) {
				t.Errorf("got %v, want the exit code %d and %q:\n%s", err, tc.code, tc.want, out)
			}
		})
	}
}

func TestKubectlCompletesThePlugin(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	out, err := lab.NoCluster(home).Shell(t, `ln -s "$(command -v kubectl-trunkcompat)" "$HOME/kubectl_complete-trunkcompat"
		PATH=$PATH:$HOME kubectl __complete trunkcompat explain r8a.xl`)
	if err != nil || !strings.HasPrefix(out, "r8a.xlarge\n:4") {
		t.Errorf("got %q, %v", out, err)
	}
}
