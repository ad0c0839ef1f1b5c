package faults_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// stormEvent is the controller's ordinary chatter, or an event that must count for nothing.
func stormEvent(i int, version string) *corev1.Event {
	node, now := fmt.Sprint("node-", i), time.Now()
	switch i % 5 {
	case 0:
		return fixture.TrunkInitiated(node, now)
	case 1:
		return fixture.Rejection(node, "m5.large", now) // there is no such node
	case 2:
		return fixture.VersionNotice(node, "v1.6.0", now.Add(time.Hour))
	default:
		return fixture.VersionNotice(node, version, now)
	}
}

func TestTenThousandEvents(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true, Private: true})
	l.StartWithWebhook()
	history := protect(t, l, lab.BeforeR8a)
	stateVersion := func() string {
		state := lab.State("")
		lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(state), state))
		return state.ResourceVersion
	}
	storm := func(version string) {
		var senders errgroup.Group
		senders.SetLimit(16)
		for i := range 5000 {
			senders.Go(func() error { return l.Client.Create(t.Context(), stormEvent(i, version)) })
			if i%500 == 0 {
				relabel(t, l, fmt.Sprint(i))
			}
		}
		lab.Must(t, senders.Wait())
	}

	before := stateVersion()
	storm(lab.BeforeR8a)
	if stateVersion() != before {
		t.Error("events that told nothing new were saved")
	}
	storm(lab.WithR8a)
	expectCatchUp(t, l, history)
}

func TestPoolEditedWhileTheOperatorWritesToIt(t *testing.T) {
	for name, start := range map[string]func(*lab.Lab, ...string) lab.Replica{"webhook": (*lab.Lab).StartWithWebhook, "direct": (*lab.Lab).StartReplica} {
		t.Run(name, func(t *testing.T) {
			const edits = 60
			const patched, applied = "patched", "applied"
			l := lab.New(t, lab.Options{Operator: true})
			start(l)
			l.Enforce(lab.BeforeR8a)
			zones := []string{"zone-0"}
			withZones := func(name string) fixture.NodePool {
				edited := lab.NewPool(name)
				edited.Requirements = append(edited.Requirements, fixture.In(corev1.LabelTopologyZone, zones...))
				edited.Labels = map[string]string{"zones": fmt.Sprint(len(zones))}
				return edited
			}
			history := l.Record()
			deploy(t, l, withZones(patched))
			deploy(t, l, withZones(applied))

			// Each change of version sets the operator writing just as the edits arrive. None of them has a lock.
			for i := 1; i <= edits; i++ {
				l.EditPolicy(`{"controllerVersion": "` + []string{lab.WithR8a, lab.BeforeR8a}[i%2] + `"}`)
				zones = append(zones, fmt.Sprint("zone-", i))
				edit := fmt.Appendf(nil, `[
					{"op": "add", "path": "/spec/template/spec/requirements/1/values/-", "value": %q},
					{"op": "add", "path": "/metadata/labels/zones", "value": "%d"}]`, zones[i], len(zones))
				lab.Must(t, l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, patched), client.RawPatch(types.JSONPatchType, edit)))
				deploy(t, l, withZones(applied))
				if i <= 2 {
					// However slow the operator is, some of its writes must fall between the edits.
					l.WaitEntry(t, patched, []lab.Entry{lab.Wide, lab.Narrow}[i%2])
				}
			}

			for _, name := range []string{patched, applied} {
				l.WaitEntry(t, name, lab.Wide)
				seen := 0
				for _, version := range history.Versions(t, name) {
					got := version.UserRequirements()[1].Values
					if len(got) < seen || !slices.Equal(got, zones[:len(got)]) || version.GetLabels()["zones"] != fmt.Sprint(len(got)) {
						t.Fatalf("after %d zones, %s had %v and the labels %v", seen, name, got, version.GetLabels())
					}
					seen = len(got)
				}
				if seen != len(zones) {
					t.Errorf("%s ended with %d zones", name, seen)
				}
			}
			l.WaitHealthy(lab.WithR8a)
		})
	}
}
