package lab

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// Replica is one manager. It calls EKS only if it is given a cluster name, or finds one.
type Replica struct {
	Manager
	webhookAddress string
}

// RunReplica starts a replica and does not wait for it. The test fails if RBAC refuses it anything, unless
// the test calls Revoke or RestartAPIServer.
func (l *Lab) RunReplica(args ...string) Replica {
	replica := Replica{webhookAddress: FreeAddress()}
	if l.operator.hasWebhook {
		args = append(args, "--enable-webhook", "--webhook-bind-address="+replica.webhookAddress)
	}
	replica.Manager = l.RunManager(l.operator.account, args...)
	l.t.Cleanup(func() {
		if err := replica.CheckPermissions(); err != nil && !l.operator.expectRefusals {
			l.t.Errorf("%v", err)
		}
	})
	return replica
}

// StartReplica runs a replica and waits until it is ready.
func (l *Lab) StartReplica(args ...string) Replica {
	l.t.Helper()
	replica := l.RunReplica(args...)
	Must(l.t, replica.WaitReady(l.t.Context()))
	return replica
}

// StartWithWebhook installs the webhook, and starts a replica that answers it.
func (l *Lab) StartWithWebhook(args ...string) Replica {
	l.t.Helper()
	l.InstallWebhook(nil)
	replica := l.StartReplica(args...)
	l.Serve(replica)
	return replica
}

// Route sends admission requests to one replica from now on.
func (l *Lab) Route(replica Replica) { l.Service.Route(replica.webhookAddress) }

// Serve is Route, and waits until the API server gets the replica's answers.
func (l *Lab) Serve(replica Replica) {
	l.t.Helper()
	l.Route(replica)
	Must(l.t, replica.WaitUntil(l.t.Context(), l.WebhookAnswers))
}

// WebhookAnswers makes a dry run with a revision that any replica would take off.
func (l *Lab) WebhookAnswers() error {
	pool := fixture.NodePool{Name: "probe", Annotations: map[string]string{v1alpha1.RevisionAnnotation: "probe"}}.Object()
	if err := l.Client.Create(l.t.Context(), pool, client.DryRunAll, client.FieldOwner(kube.FieldManager)); err != nil {
		return err
	}
	if pool.GetAnnotations()[v1alpha1.RevisionAnnotation] != "" {
		return errors.New("the webhook does not answer")
	}
	return nil
}
