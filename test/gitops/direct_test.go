package gitops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestDeploysWithoutTheWebhook(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartReplica()
	l.Enforce(lab.BeforeR8a)
	history := l.Record()

	withEachTool(t, "the entry comes back", func(t *testing.T, d tool) {
		for range 3 {
			d.deploy(t, l, d.pool())
			l.WaitEntry(t, d.name, lab.Narrow)
		}
		history.Expect(t, d.name, lab.None, lab.Narrow, lab.None, lab.Narrow, lab.None, lab.Narrow)
	})
	withEachTool(t, "deploys that race with the repair", func(t *testing.T, d tool) {
		for range d.repeats() {
			d.deploy(t, l, d.pool())
		}
		if d.name != clientSide.name {
			for _, version := range history.Versions(t, d.name) {
				expectOwners(t, version, d.manager)
			}
		}
	})

	// A new leader starts without the pause that all those deploys have earned.
	replica.Kill()
	l.StartReplica()
	withEachTool(t, "restart", func(t *testing.T, d tool) { l.WaitEntry(t, d.name, lab.Narrow) })
	withEachTool(t, "a rendered entry ends the reverts", func(t *testing.T, d tool) {
		d.deploy(t, l, rendered(d.pool(), "c5.large", "m5.large"))
		pool := l.WaitPool(t, d.name, func(pool lab.Pool) bool { return !hasOurAnnotation(pool) })
		expectOwners(t, pool, d.manager)
		d.deploy(t, l, d.pool())
		l.WaitPool(t, d.name, hasOurAnnotation)
	})

	lab.Must(t, l.Client.Delete(t.Context(), lab.Policy()))
	withEachTool(t, "removal", func(t *testing.T, d tool) {
		l.WaitPool(t, d.name, func(pool lab.Pool) bool {
			return pool.Entry() == lab.None && !hasOurAnnotation(pool) && !pool.WeOwnFields()
		})
		d.deploy(t, l, d.pool())
	})
}

func TestFightBacksOffAndNamesTheManager(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartReplica()
	l.Enforce(lab.BeforeR8a)
	pool := flux.pool()

	// The eighth write repairs the seventh revert, after pauses of one second and of two.
	var started time.Time
	for write := 1; write <= 8; write++ {
		if write == 6 {
			started = time.Now()
		}
		flux.deploy(t, l, pool)
		l.WaitEntry(t, pool.Name, lab.Narrow)
	}
	if took := time.Since(started); took < 3*time.Second {
		t.Errorf("the last repairs took only %s", took)
	}

	const blame = `"kustomize-controller" keeps reverting`
	l.WaitReason(v1alpha1.ReasonProtected, blame)
	l.WaitStatus(t, func(s lab.Status) bool { return strings.Contains(s.NodePools[0].Message, blame) })
	lab.Eventually(t, func() error {
		var events eventsv1.EventList
		if err := l.Client.List(t.Context(), &events, client.MatchingFields{"reason": nodepool.EventEntryReverted}); err != nil {
			return err
		}
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.Name == pool.Name && strings.Contains(e.Note, flux.manager)
		}) {
			return fmt.Errorf("no event names the manager: %v", events.Items)
		}
		return nil
	})
}
