package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/certs"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// apply is a server-side apply without a process. It returns the pool that the API server made of it.
func apply(t *testing.T, l *lab.Lab, pool fixture.NodePool, options ...client.ApplyOption) lab.Pool {
	t.Helper()
	object := pool.Object()
	lab.Must(t, l.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), append(options, client.FieldOwner("deployer"))...))
	return lab.Pool{Unstructured: object}
}

func TestReplicasGiveTheSameAnswer(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	leader := l.StartWithWebhook("--leader-elect")
	l.Enforce(lab.BeforeR8a)
	history := l.Record()
	pool := lab.NewPool("pool")
	apply(t, l, pool)

	// The standby has only the saved state to go by.
	l.ExpireEvents()
	standby := l.StartReplica("--leader-elect")
	var answers [][]fixture.Requirement
	for _, replica := range []lab.Replica{leader, standby} {
		l.Serve(replica)
		apply(t, l, pool)
		answer := apply(t, l, fixture.NodePool{Name: "any-type"}, client.DryRunAll)
		if answer.Entry() != lab.Narrow {
			t.Fatalf("the entry is %s", answer.Entry())
		}
		answers = append(answers, fixture.Requirements(answer.Unstructured))
	}
	if diff := cmp.Diff(answers[0], answers[1]); diff != "" {
		t.Errorf("the standby's answer differs from the leader's:\n%s", diff)
	}

	l.Announce(lab.WithR8a)
	l.WaitEntry(t, pool.Name, lab.Wide)
	l.WaitHealthy(lab.WithR8a)
	history.Expect(t, pool.Name, lab.Narrow, lab.Wide)
}

// ownCertificate installs the webhook with the user's certificate, and returns the flag that names it.
func ownCertificate(t *testing.T, l *lab.Lab) string {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	lab.Must(t, err)
	folder := t.TempDir()
	lab.Must(t, os.WriteFile(filepath.Join(folder, corev1.TLSCertKey), chain, 0o600))
	lab.Must(t, os.WriteFile(filepath.Join(folder, corev1.TLSPrivateKeyKey), key, 0o600))
	l.InstallWebhook(chain)
	return "--webhook-cert-path=" + folder
}

func TestReplicaThatHasJustStartedStripsNoEntry(t *testing.T) {
	// The webhook keeps its shipped time limit, within which it must give up on its reads.
	l := lab.New(t, lab.Options{Operator: true, ShippedTimeouts: true})
	certificate := ownCertificate(t, l)
	first := l.StartReplica(certificate)
	l.Serve(first)
	l.Enforce(lab.BeforeR8a)
	history := l.Record()
	pool := lab.NewPool("pool")
	apply(t, l, pool)
	first.Kill()

	// The user's certificate lets it answer while its first reads hang.
	l.API.Route(lab.Listen(t, lab.FreeAddress()).Addr().String())
	second := l.RunReplica(certificate)
	l.Serve(second)
	apply(t, l, pool)
	pool.Labels = map[string]string{"edited": "true"}
	apply(t, l, pool)

	l.Reconnect()
	l.Announce(lab.WithR8a)
	l.WaitEntry(t, pool.Name, lab.Wide)
	history.Expect(t, pool.Name, lab.Narrow, lab.Wide)

	err := l.Client.Get(t.Context(), client.ObjectKey{Namespace: lab.Namespace, Name: certs.SecretName}, &corev1.Secret{})
	if !apierrors.IsNotFound(err) {
		t.Errorf("the operator issued a certificate beside the user's: %v", err)
	}
}

func expectEntry(pool lab.Pool, want lab.Entry) error {
	if got := pool.Entry(); got != want {
		return fmt.Errorf("the entry is %s, want %s", got, want)
	}
	return nil
}

func TestReplicaThatIsBehindUndoesNoRefresh(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook("--leader-elect")
	l.Enforce(lab.BeforeR8a)
	pool := lab.NewPool("pool")
	apply(t, l, pool)

	// This test plays a leader that knows more, so the replica must be no more than a standby.
	replica.Kill()
	kubectl(t, l, "patch", "lease", kube.LeaseName, "--namespace", lab.Namespace, "--type=merge", "-p", `{"spec": {"leaseDurationSeconds": 3600}}`)
	kubectl(t, l, "patch", "nodepool", pool.Name, "--type=json", "-p", `[{"op": "add", "path": "/spec/template/spec/requirements/1/values/-", "value": "r8a.xlarge"}]`)
	l.Serve(l.StartReplica("--leader-elect"))
	lab.Must(t, expectEntry(apply(t, l, pool, client.ForceOwnership), lab.Wide))
}
