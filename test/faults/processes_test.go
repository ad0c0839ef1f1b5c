package faults_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// keepNarrow has the API server refuse the wide entry in one pool, until allow is called.
func keepNarrow(t *testing.T, l *lab.Lab, name string) (allow func()) {
	t.Helper()
	widen := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "add", "path": "/spec/template/spec/requirements/0/values/-", "value": "r8a.xlarge"}]`))
	narrow := fmt.Sprintf(`object.metadata.name != %q || object.spec.template.spec.requirements.all(r, !("r8a.xlarge" in r.values))`, name)
	l.AddAdmissionRule("keep-narrow", kube.NodePools, narrow, func() error {
		return l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, name), widen, client.DryRunAll)
	})
	return func() {
		_, err := l.Kubectl(t.Context(), "delete", "validatingadmissionpolicybinding/keep-narrow")
		lab.Must(t, err)
	}
}

func TestLeaderKilledInMidRollout(t *testing.T) {
	const pools = 100
	name := func(i int) string { return fmt.Sprint("pool-", i) }
	l := lab.New(t, lab.Options{Operator: true})
	leader := l.StartWithWebhook("--leader-elect")
	l.Enforce(lab.BeforeR8a)
	l.Serve(l.StartReplica("--leader-elect"))
	for i := range pools {
		deploy(t, l, lab.NewPool(name(i)))
	}
	l.WaitStatus(t, func(s lab.Status) bool { return s.ProtectedNodePoolCount == pools })
	history := l.Record()
	// However late the kill comes, the leader must not have finished.
	allow := keepNarrow(t, l, name(pools-1))

	list := fixture.ListOf(fixture.NodePoolKind)
	lab.Must(t, l.Client.List(t.Context(), list))
	watcher, err := l.Client.Watch(t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	lab.Must(t, err)
	defer time.AfterFunc(lab.Timeout, watcher.Stop).Stop()
	l.Announce(lab.WithR8a)
	for event := range watcher.ResultChan() {
		if changed, ok := event.Object.(*unstructured.Unstructured); ok && (lab.Pool{Unstructured: changed}).Entry() == lab.Wide {
			break
		}
	}
	leader.Kill()
	watcher.Stop()
	// The standby has to finish from the saved state.
	l.ExpireEvents()

	left := 0
	for i := range pools {
		if l.Pool(t, name(i)).Entry() == lab.Narrow {
			left++
		}
		deploy(t, l, lab.NewPool(name(i)))
	}
	if left == 0 || left == pools {
		t.Errorf("the leader died with %d of %d pools to go", left, pools)
	}
	allow()
	l.WaitHealthy(lab.WithR8a)
	for i := range pools {
		l.WaitEntry(t, name(i), lab.Wide)
		history.Expect(t, name(i), lab.Narrow, lab.Wide)
	}
}

func TestAPIServerRestarts(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	protect(t, l, lab.BeforeR8a)
	l.ExpireEvents()

	lab.Must(t, l.RestartAPIServer(t.Context()))
	// No watch outlives a restart, but the generation shows whether the pool changed meanwhile.
	history := l.Record()
	if after := l.Pool(t, pool); after.GetGeneration() != 1 || after.Entry() != lab.Narrow {
		t.Fatalf("generation %d has the entry %s", after.GetGeneration(), after.Entry())
	}
	l.Serve(replica)
	relabel(t, l, "after")
	l.Announce(lab.WithR8a)
	expectCatchUp(t, l, history)
}

func TestKarpentersCRDsGoAndComeBack(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	history := protect(t, l, lab.WithR8a)

	// Without NodeClaims nothing shows which types running nodes hold.
	claims := filepath.Join(lab.KarpenterCRDs(), "karpenter.sh_nodeclaims.yaml")
	lab.Must(t, l.RemoveCRDs(t.Context(), claims))
	l.WaitReason(v1alpha1.ReasonKarpenterNotInstalled)
	l.EditPolicy(`{"controllerVersion": "` + lab.BeforeR8a + `"}`)
	l.WaitVersion(lab.BeforeR8a)
	relabel(t, l, "without-claims")
	history.Expect(t, pool, lab.Wide)
	lab.Must(t, l.InstallCRDs(claims))
	l.WaitHealthy(lab.BeforeR8a)
	history.Expect(t, pool, lab.Wide, lab.Narrow)

	lab.Must(t, l.RemoveCRDs(t.Context(), lab.KarpenterCRDs()))
	l.WaitStatus(t, func(s lab.Status) bool {
		return lab.Ready(s).Reason == v1alpha1.ReasonKarpenterNotInstalled && s.SelectedNodePoolCount == 0
	})
	lab.Must(t, l.InstallCRDs(lab.KarpenterCRDs()))
	deploy(t, l, lab.NewPool(pool))
	l.WaitEntry(t, pool, lab.Narrow)
	l.WaitHealthy(lab.BeforeR8a)
}
