package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func TestAnAppliedDryRunLeavesTheOperatorRunning(t *testing.T) {
	for _, overRelease := range []bool{false, true} {
		t.Run(fmt.Sprint("over a release: ", overRelease), func(t *testing.T) {
			l := newLab(t)
			kubectl(t, l, "create", "namespace", releaseNamespace)
			deployPool(t, l, "applied", "--server-side")
			install := []string{"upgrade", "--install", releaseName, chartDir, "--namespace", releaseNamespace}
			if overRelease {
				helm(t, l, install...)
			}
			_, printed, _ := strings.Cut(helm(t, l, append(install, "--dry-run=server")...), "HOOKS:\n")
			printed, _, _ = strings.Cut(printed, "NOTES:\n")
			_, err := l.Apply(t.Context(), strings.Replace(printed, "MANIFEST:\n", "", 1))
			lab.Must(t, err)
			kubectl(t, l, "wait", "--for=condition=Established", crdID)
			startOperator(t, l)
			kubectl(t, l, "apply", "-f", lab.Path("config", "samples", "default.yaml"))
			l.Announce(lab.BeforeR8a)
			l.WaitHealthy(lab.BeforeR8a)

			var job batchv1.Job
			key := client.ObjectKey{Namespace: releaseNamespace, Name: "trunkcompat-release"}
			lab.Must(t, l.Client.Get(t.Context(), key, &job))
			_, command := createPod(t, l, key, job.Spec.Template, "--timeout=20s")
			if _, err = l.Exec(t.Context(), "", command); err != nil {
				t.Error(err)
			}
			if replicas := *operatorDeployment(t, l).Replicas; replicas != 2 || l.Pool(t, "applied").Entry() != lab.Narrow {
				t.Errorf("the Job has left %d replicas, and the entry %s", replicas, l.Pool(t, "applied").Entry())
			}
		})
	}
}
