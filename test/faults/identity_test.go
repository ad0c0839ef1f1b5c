package faults_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestARestoredStateIsBelievedOnlyInItsOwnCluster(t *testing.T) {
	for name, c := range map[string]struct{ field, want string }{
		"another cluster's":         {`"cluster": "11111111-2222-3333-4444-555555555555",`, lab.BeforeR8a},
		"one that names no cluster": {"", "v1.7.20"},
	} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t, lab.Options{Operator: true})
			saved := time.Now().UTC().Format(time.RFC3339)
			policy := lab.Policy()
			lab.Must(t, l.Create(t.Context(), policy, lab.NewPool(pool).Object(), fixture.VersionNotice("node", lab.BeforeR8a, time.Now().Add(-30*time.Minute)),
				lab.State(fmt.Sprintf(`{"formatVersion": 1, %s "notice": {"version": "v1.7.20", "firstSeen": %[2]q, "at": {"time": %[2]q}}}`, c.field, saved))))
			// Some backup tools restore the status too.
			policy.Status.Controller = &v1alpha1.ControllerStatus{Version: "v1.7.20", Source: v1alpha1.SourceNodeEvent, Exact: true, ObservedAt: metav1.Now()}
			lab.Must(t, l.Client.Status().Update(t.Context(), policy))
			history := l.Record()
			l.StartReplica()
			l.WaitHealthy(c.want)
			history.Expect(t, pool, lab.None, map[bool]lab.Entry{true: lab.Narrow, false: lab.Wide}[c.want == lab.BeforeR8a])
		})
	}
}

func TestOfTwoOperatorsOnlyTheOlderActs(t *testing.T) {
	const other = "zz-second"
	l := lab.New(t, lab.Options{Operator: true})
	older := l.StartWithWebhook("--leader-elect")
	history := protect(t, l, lab.BeforeR8a)

	lab.Must(t, client.IgnoreAlreadyExists(l.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: other}})))
	younger := l.RunManager(l.Access, "--leader-elect", "--namespace="+other, "--enable-webhook", "--webhook-bind-address="+lab.FreeAddress())
	lab.Must(t, younger.WaitUntil(t.Context(), func() error {
		if log := younger.Log(); !strings.Contains(log, `"otherNamespace":"`+lab.Namespace+`"`) || !strings.Contains(log, "Starting workers") {
			return errors.New("the younger operator has not said that it stands aside")
		}
		return nil
	}))
	l.Announce(lab.WithR8a)
	expectCatchUp(t, l, history)
	if written, err := l.Kubectl(t.Context(), "get", "configmaps,secrets", "--namespace", other, "-o=name"); err != nil || written != "" {
		t.Errorf("the younger operator wrote %q: %v", written, err)
	}

	lab.Must(t, older.Stop())
	l.Announce(lab.BeforeR8a)
	l.WaitVersion(lab.BeforeR8a)
	l.WaitEntry(t, pool, lab.Narrow)

	t.Log("The older one comes back after the events have expired, and does not go by its stale state")
	history = l.Record()
	l.ExpireEvents()
	l.StartReplica("--leader-elect")
	l.WaitVersion(lab.BeforeR8a)
	lab.Eventually(t, func() error {
		state, err := l.Kubectl(t.Context(), "get", "configmap", "trunkcompat-state", "--namespace", lab.Namespace, "-o=jsonpath={.data}")
		if err == nil && !strings.Contains(state, lab.BeforeR8a) {
			return fmt.Errorf("its state is %s", state)
		}
		return err
	})
	history.Expect(t, pool, lab.Narrow)
}

func TestTheYoungerOperatorsWebhookKeepsEntriesAndUndoesNoWrite(t *testing.T) {
	const older = "aa-first"
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	history := protect(t, l, lab.BeforeR8a)

	// Without a Lease, the operator that serves the webhook counts as the younger.
	lab.Must(t, client.IgnoreAlreadyExists(l.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: older}})))
	l.RunManager(l.Access, "--leader-elect", "--namespace="+older)
	lab.Eventually(t, func() error {
		_, err := l.Kubectl(t.Context(), "get", "configmap", "trunkcompat-state", "--namespace", older)
		return err
	})
	l.Announce(lab.WithR8a)
	l.WaitEntry(t, pool, lab.Wide)
	relabel(t, l, "again")
	history.Expect(t, pool, lab.Narrow, lab.Wide)
}
