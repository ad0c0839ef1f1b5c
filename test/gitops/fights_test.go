package gitops_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestAFightOverAnExportedPoolBacksOff(t *testing.T) {
	exported, annotationOnly, revisionOnly := rendered(lab.NewPool("web"), "m5.large"), lab.NewPool("web"), lab.NewPool("web")
	exported.Annotations = map[string]string{v1alpha1.PoliciesAnnotation: "gone"}
	annotationOnly.Annotations = exported.Annotations
	revisionOnly.Annotations = map[string]string{v1alpha1.RevisionAnnotation: "0123"}
	for name, c := range map[string]struct {
		pool    fixture.NodePool
		webhook bool
	}{
		"with the webhook": {exported, true}, "without it": {exported, false},
		"over the annotation alone": {annotationOnly, false}, "over the revision alone": {revisionOnly, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t, lab.Options{Operator: true})
			if c.webhook {
				l.StartWithWebhook()
			} else {
				l.StartReplica()
			}
			heals := 0
			heal := func() {
				if len(l.Pool(t, "web").GetAnnotations()) == 0 {
					heals++
					apply(t, l, c.pool, client.ForceOwnership)
				}
			}
			apply(t, l, c.pool)
			lab.Eventually(t, func() error {
				heal()
				var events corev1.EventList
				err := l.Client.List(t.Context(), &events, client.MatchingFields{"reason": nodepool.EventEntryReverted})
				if err == nil && (len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, "exported from a cluster")) {
					return errors.New("the operator has not noticed the fight")
				}
				return err
			})
			// The event comes with the first pause. Pauses of 1, 2 and 4 seconds follow.
			heals = 0
			for end := time.Now().Add(2 * time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				heal()
			}
			if heals > 4 {
				t.Errorf("the operator undid the tool's write %d more times", heals)
			}
		})
	}
}

func TestAnEditByHandConflictsWithHelmAsOnAnyPool(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartReplica()
	l.Enforce(lab.BeforeR8a)
	helm.deploy(t, l, helm.pool())
	l.WaitEntry(t, helm.name, lab.Narrow)
	edit := func(operation string) {
		kubectl(t, l, "patch", "nodepool", helm.name, "--type=json", "-p", "["+operation+"]")
		l.WaitEntry(t, helm.name, lab.Narrow)
	}

	t.Log("Taking only our entry away is no edit of the user's requirements")
	edit(`{"op": "remove", "path": "/spec/template/spec/requirements/1"}`)
	helm.deploy(t, l, helm.pool())
	l.WaitEntry(t, helm.name, lab.Narrow)

	edit(`{"op": "add", "path": "/spec/template/spec/requirements/-", "value": {"key": "kubernetes.io/os", "operator": "Exists"}}`)
	expectConflict := func(when string) {
		if err := helm.run(t, l, helm.pool().Object()); err == nil || !strings.Contains(err.Error(), "conflict") {
			t.Fatalf("%s, Helm got %v", when, err)
		}
	}
	expectConflict("after the repair")
	lab.Must(t, l.Client.Delete(t.Context(), lab.Policy()))
	l.WaitPool(t, helm.name, func(p lab.Pool) bool { return p.Entry() == lab.None && !p.WeOwnFields() && !hasOurAnnotation(p) })
	expectConflict("after the entry's removal")
}
