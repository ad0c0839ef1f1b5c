package faults_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/certs"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const policies = "trunkcompatibilitypolicies"

func TestPermissionRevokedFromARunningManager(t *testing.T) {
	for _, c := range []struct{ verb, resource, reason, phrase string }{
		{"watch", policies, v1alpha1.ReasonStateUnreadable, "cannot watch TrunkCompatibilityPolicies"},
		{"watch", "nodeclaims", v1alpha1.ReasonStateUnreadable, "cannot watch NodeClaims"},
		{"watch", "ec2nodeclasses", v1alpha1.ReasonStateUnreadable, "cannot watch EC2NodeClasses"},
		{"patch", "nodepools", v1alpha1.ReasonDrifted, `cannot patch resource "nodepools"`},
		{"patch", "configmaps", v1alpha1.ReasonStateUnreadable, "cannot save the ConfigMap"},
	} {
		t.Run(c.verb+" "+c.resource, func(t *testing.T) {
			l := lab.New(t, lab.Options{Operator: true, ExtraCRDs: []string{lab.AWSCRDs()}})
			l.StartWithWebhook()
			history := protect(t, l, lab.BeforeR8a)

			restore := l.Revoke(c.verb, c.resource)
			if c.verb == "watch" {
				l.Reconnect()
				l.WaitReason(c.reason, c.phrase)
			}
			l.Announce(lab.WithR8a)
			l.WaitReason(c.reason, c.phrase)
			deploy(t, l, lab.NewPool(pool))
			history.Expect(t, pool, lab.Narrow)

			restore()
			expectCatchUp(t, l, history)
		})
	}
}

func TestManagerStartsWithoutSightOfThePolicies(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	history := protect(t, l, lab.BeforeR8a)
	replica.Kill()

	// It has no status to report in, and must not take the pool for one that no policy selects.
	restore := l.Revoke("list", policies)
	replica = l.StartReplica()
	l.Serve(replica)
	l.Announce(lab.WithR8a)
	lab.Eventually(t, func() error {
		if !strings.Contains(replica.Log(), "cannot list TrunkCompatibilityPolicies") {
			return errors.New("the log does not name the cause")
		}
		return nil
	})
	relabel(t, l, "blind")
	history.Expect(t, pool, lab.Narrow)

	restore()
	expectCatchUp(t, l, history)
}

func TestManagerStartsWithoutSightOfTheNodeClaims(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	lab.Must(t, l.Create(t.Context(), fixture.NodeClaim{Name: "running", NodePool: pool, InstanceType: "r8a.xlarge"}.Object()))
	history := protect(t, l, lab.WithR8a)
	replica.Kill()

	restore := l.Revoke("list", "nodeclaims")
	l.EditPolicy(`{"controllerVersion": "` + lab.BeforeR8a + `"}`)
	l.Serve(l.StartReplica())
	l.WaitReason(v1alpha1.ReasonStateUnreadable, "cannot list NodeClaims")
	relabel(t, l, "blind")
	history.Expect(t, pool, lab.Wide)

	// The entry narrows, but never so far as to block the running node's type.
	restore()
	l.WaitStatus(t, func(s lab.Status) bool {
		return len(s.NodePools) == 1 && s.NodePools[0].State == v1alpha1.PoolHeld && slices.Contains(s.NodePools[0].HeldInstanceTypes, "r8a.xlarge")
	})
	history.Expect(t, pool, lab.Wide, lab.Wide)
}

func TestCertificateExpires(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.InstallWebhook(nil)
	restore := l.Revoke("update", "secrets")
	// The certificate's life began an hour ago.
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: "127.0.0.1", MaxAge: time.Hour + 6*time.Second})
	lab.Must(t, err)
	parsed, err := cert.ParseCertsPEM(chain)
	lab.Must(t, err)
	lab.Must(t, l.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: certs.SecretName},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, "ca.crt": chain},
	}))
	l.Route(l.StartReplica())
	l.Enforce(lab.BeforeR8a)

	time.Sleep(time.Until(parsed[0].NotAfter) + time.Second)
	history := l.Record()
	deploy(t, l, lab.NewPool(pool))
	l.WaitReason(v1alpha1.ReasonProtected, lab.WebhookTrouble)

	restore()
	l.WaitHealthy(lab.BeforeR8a)
	deploy(t, l, lab.NewPool(pool))
	history.Expect(t, pool, lab.None, lab.Narrow)
}
