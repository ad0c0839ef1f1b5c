package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestAnAppliedTemplateRunsUntilItIsReleased(t *testing.T) {
	l := newLab(t)
	kubectl(t, l, "create", "namespace", releaseNamespace)
	deployPool(t, l, "applied", "--server-side")
	written := poolsAsWritten(t, l)

	// Helm has the cluster's kubeconfig, as it has in a user's shell.
	manifest := helm(t, l, "template", releaseName, chartDir, "--namespace", releaseNamespace)
	_, err := l.Apply(t.Context(), manifest)
	lab.Must(t, err)
	applied := kubectl(t, l, "get", "--namespace", releaseNamespace, "-o=name", "jobs,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings")
	for name := range strings.FieldsSeq(applied) {
		if strings.HasSuffix(name, "/trunkcompat-release") {
			t.Fatalf("%s, of the hook that uninstalls the operator, was applied", name)
		}
	}

	kubectl(t, l, "wait", "--for=condition=Established", crdID)
	manifest = helm(t, l, "template", releaseName, chartDir, "--namespace", releaseNamespace, withPolicy)
	_, err = l.Apply(t.Context(), manifest)
	lab.Must(t, err)
	operator := startOperator(t, l)
	lab.Eventually(t, func() error {
		if pool := listPools(t, l)[0]; !hasEntry(&pool) {
			return fmt.Errorf("NodePool %s has no entry", pool.GetName())
		}
		return nil
	})

	t.Log("The manual's command does the hook's work")
	release := lab.Command{Path: lab.PluginProgram.Path(t), Args: []string{"release", "--namespace", releaseNamespace, "--stop-operator", "trunkcompat"}}
	released := make(chan error, 1)
	go func() {
		_, err := l.Exec(t.Context(), "", release)
		released <- err
	}()
	stopWhenScaledDown(t, l, operator)
	lab.Must(t, <-released)
	if diff := cmp.Diff(written, poolsAsWritten(t, l)); diff != "" {
		t.Errorf("the pools are not as the user wrote them (-written +now):\n%s", diff)
	}
}
