package faults_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

func stateText(t *testing.T, l *lab.Lab) (string, error) {
	state := lab.State("")
	err := l.Client.Get(t.Context(), client.ObjectKeyFromObject(state), state)
	return state.Data[resolve.StateKey], err
}

func waitSaved(t *testing.T, l *lab.Lab, version string) {
	t.Helper()
	l.WaitSaved("the notice of "+version, func(state resolve.State) bool { return state.Notice.Version == version })
}

func writeState(t *testing.T, l *lab.Lab, text string) {
	lab.Must(t, l.Client.Update(t.Context(), lab.State(text)))
}

func deleteState(t *testing.T, l *lab.Lab) { lab.Must(t, l.Client.Delete(t.Context(), lab.State(""))) }

func TestLeaderRewritesDamagedStateFromMemory(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	history := protect(t, l, lab.WithR8a)
	l.ExpireEvents()

	deleteState(t, l)
	relabel(t, l, "deleted")
	waitSaved(t, l, lab.WithR8a)
	for i, text := range []string{"", "{}", `{"formatVersion": 1, "notice": {"ver`, `{"formatVersion": 1, "notice": {"version": "?"}}`} {
		writeState(t, l, text)
		relabel(t, l, fmt.Sprint(i))
		waitSaved(t, l, lab.WithR8a)
	}
	l.WaitHealthy(lab.WithR8a)
	history.Expect(t, pool, lab.Wide)
}

func TestStateDamagedAcrossARestart(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	history := protect(t, l, lab.WithR8a)
	restartAfter := func(damage func()) {
		replica.Kill()
		l.ExpireEvents()
		damage()
		replica = l.StartReplica()
		l.Serve(replica)
	}

	restartAfter(func() { deleteState(t, l) })
	relabel(t, l, "deleted")
	waitSaved(t, l, lab.WithR8a)
	l.WaitHealthy(lab.WithR8a)

	restartAfter(func() { writeState(t, l, "garbled") })
	l.WaitReason(v1alpha1.ReasonStateUnreadable, resolve.StateConfigMap, "next notice")
	relabel(t, l, "garbled")
	history.Expect(t, pool, lab.Wide)

	l.Announce(lab.BeforeR8a)
	l.WaitHealthy(lab.BeforeR8a)
	history.Expect(t, pool, lab.Wide, lab.Narrow)
}

func TestNewerStateIsNeverOverwritten(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	history := protect(t, l, lab.BeforeR8a)

	writeState(t, l, lab.NewerState)
	l.WaitReason(v1alpha1.ReasonStateUnreadable, "newer version of trunkcompat")
	l.Announce(lab.WithR8a)
	relabel(t, l, "running")

	replica.Kill()
	// The status for this edit shows that the next leader has had its first chance to save.
	l.EditPolicy(`{"interval": "11m"}`)
	l.Serve(l.StartReplica())
	l.WaitReason(v1alpha1.ReasonStateUnreadable, "newer version of trunkcompat")
	relabel(t, l, "restarted")
	if text, err := stateText(t, l); text != lab.NewerState {
		t.Errorf("the state is now %q: %v", text, err)
	}
	history.Expect(t, pool, lab.Narrow)

	deleteState(t, l)
	expectCatchUp(t, l, history)
}
