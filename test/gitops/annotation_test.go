package gitops_test

import (
	"testing"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestOurEntryIsKnownWithoutItsAnnotation(t *testing.T) {
	for _, mode := range []string{"with the webhook", "without the webhook", "while the operator is down"} {
		t.Run(mode, func(t *testing.T) {
			l := lab.New(t, lab.Options{Operator: true})
			start := l.StartReplica
			if mode == "with the webhook" {
				start = l.StartWithWebhook
			}
			replica := start()
			l.Enforce(lab.BeforeR8a)
			pools := []string{"scripted", "patched"}
			for _, name := range append(pools, "handed-over") {
				apply(t, l, lab.NewPool(name))
				l.WaitEntry(t, name, lab.Narrow)
				l.WaitRecorded(name)
			}
			if mode == "while the operator is down" {
				replica.Kill()
			}

			read := fixture.NodePool{Name: "scripted", Requirements: fixture.Requirements(l.Pool(t, "scripted").Unstructured)}
			read.Requirements[0].Values = append(read.Requirements[0].Values, "c5")
			apply(t, l, read)
			kubectl(t, l, "patch", "nodepool", "patched", "--type=json", "-p", `[{"op": "replace", "path": "/metadata/annotations", "value": {"owner": "me"}}]`)
			kubectl(t, l, "annotate", "--overwrite", "nodepool", "handed-over", v1alpha1.PoliciesAnnotation+"=")
			if mode == "while the operator is down" {
				start()
			}

			l.Announce(lab.WithR8a)
			for _, name := range pools {
				l.WaitPool(t, name, func(p lab.Pool) bool { return p.Entry() == lab.Wide && hasOurAnnotation(p) })
			}
			l.WaitPool(t, "handed-over", func(p lab.Pool) bool { return !hasOurAnnotation(p) })
			lab.Must(t, l.Client.Delete(t.Context(), lab.Policy()))
			for _, name := range pools {
				l.WaitEntry(t, name, lab.None)
			}
			lab.Must(t, expectEntry(l.Pool(t, "handed-over"), lab.Narrow))
		})
	}
}

func TestDeployingOurVeryEntryStartsNoFight(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartReplica()
	l.Enforce(lab.BeforeR8a)
	flux.deploy(t, l, flux.pool())
	same := fixture.NodePool{Name: flux.name, Requirements: fixture.Requirements(l.WaitEntry(t, flux.name, lab.Narrow).Unstructured)}
	l.WaitRecorded(flux.name)
	flux.deploy(t, l, same)
	settled := l.WaitPool(t, flux.name, func(p lab.Pool) bool { return hasOurAnnotation(p) && !p.WeOwnFields() })
	if flux.deploy(t, l, same); l.Pool(t, flux.name).GetResourceVersion() != settled.GetResourceVersion() {
		t.Error("the next deploy changed the pool again")
	}
}
