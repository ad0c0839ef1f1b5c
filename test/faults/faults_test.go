// Package faults_test breaks what real managers depend on, and watches every version of the pools.
// It waits out leases and retries, so it has a make target of its own.
package faults_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestMain(m *testing.M) { lab.Main(m, lab.ManagerProgram) }

const pool = "pool"

// deploy applies a pool server-side. It does not force, so a conflict with the operator fails the test.
func deploy(t *testing.T, l *lab.Lab, pool fixture.NodePool) {
	t.Helper()
	lab.Must(t, l.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(pool.Object()), client.FieldOwner("deployer")))
}

// protect brings the operator to rest with one protected pool, and records from there.
func protect(t *testing.T, l *lab.Lab, version string) *lab.History {
	t.Helper()
	l.Enforce(version)
	deploy(t, l, lab.NewPool(pool))
	l.WaitStatus(t, func(s lab.Status) bool { return s.ProtectedNodePoolCount == 1 })
	l.WaitHealthy(version)
	l.WaitRecorded(pool)
	return l.Record()
}

// expectCatchUp waits until the operator is healthy at lab.WithR8a, and checks that it got there in one write.
func expectCatchUp(t *testing.T, l *lab.Lab, history *lab.History) {
	t.Helper()
	l.WaitHealthy(lab.WithR8a)
	history.Expect(t, pool, lab.Narrow, lab.Wide)
}

// relabel deploys the pool with an edit that makes the webhook plan for it, and starts no generation.
func relabel(t *testing.T, l *lab.Lab, value string) {
	t.Helper()
	edited := lab.NewPool(pool)
	edited.Labels = map[string]string{"edit": value}
	deploy(t, l, edited)
}
