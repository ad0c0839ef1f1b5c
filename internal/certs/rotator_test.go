package certs_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/util/cert"

	"github.com/trunkcompat/trunkcompat/internal/certs"
)

// The tests under test/gitops and test/faults run the rotator against a real API server.

const namespace, host = "system", "webhook.system.svc"

type cluster struct {
	*fake.Clientset
	t *testing.T
}

func newCluster(t *testing.T, objects ...runtime.Object) cluster {
	return cluster{fake.NewSimpleClientset(append(objects, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: certs.ConfigurationName},
		Webhooks: []admissionv1.MutatingWebhook{{
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "webhook"}},
		}},
	})...), t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// secret holds a certificate whose life began an hour ago.
func secret(t *testing.T, host string, life time.Duration) *corev1.Secret {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: life})
	must(t, err)
	parsed, err := cert.ParseCertsPEM(chain)
	must(t, err)
	authority, err := cert.EncodeCertificates(parsed[1])
	must(t, err)
	return secretWith(map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, "ca.crt": authority})
}

func secretWith(data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: certs.SecretName, ResourceVersion: "1"}, Data: data}
}

func (c cluster) replica() *certs.Rotator { return &certs.Rotator{Client: c, Namespace: namespace} }

func (c cluster) configuration() *admissionv1.MutatingWebhookConfiguration {
	configuration, err := c.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(c.t.Context(), certs.ConfigurationName, metav1.GetOptions{})
	must(c.t, err)
	return configuration
}

// trusted returns what a replica serves, and fails unless the API server would accept that.
func (c cluster) trusted(replica *certs.Rotator) *x509.Certificate {
	c.t.Helper()
	pair, err := replica.GetCertificate(nil)
	must(c.t, err)
	roots, err := cert.NewPoolFromBytes(c.configuration().Webhooks[0].ClientConfig.CABundle)
	must(c.t, err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots})
	must(c.t, err)
	return pair.Leaf
}

func (c cluster) loseSecret() {
	must(c.t, c.CoreV1().Secrets(namespace).Delete(c.t.Context(), certs.SecretName, metav1.DeleteOptions{}))
}

// refuse fails every update of a resource, until allow is called.
func (c cluster) refuse(resource string) (allow func()) {
	refusing := true
	c.PrependReactor("update", resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		return refusing, nil, errors.New("refused")
	})
	return func() { refusing = false }
}

func TestSecretIsRenewedOnlyWhenItMustBe(t *testing.T) {
	for _, c := range []struct {
		name   string
		secret *corev1.Secret
		kept   bool
	}{
		{"young", secret(t, host, 24*time.Hour), true},
		{"in its last third", secret(t, host, 80*time.Minute), false},
		{"expired", secret(t, host, time.Minute), false},
		{"for another host", secret(t, "other.system.svc", 24*time.Hour), false},
		{"garbled", secretWith(map[string][]byte{corev1.TLSCertKey: []byte("?"), "ca.crt": []byte("?")}), false},
		{"empty", secretWith(nil), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t, c.secret)
			first, second := cluster.replica(), cluster.replica()
			must(t, first.Sync(t.Context()))
			served, err := cert.EncodeCertificates(cluster.trusted(first))
			must(t, err)
			if kept := bytes.HasPrefix(c.secret.Data[corev1.TLSCertKey], served); kept != c.kept {
				t.Errorf("kept = %t", kept)
			}

			cluster.ClearActions()
			must(t, errors.Join(second.Sync(t.Context()), first.Sync(t.Context())))
			for _, action := range cluster.Actions() {
				if action.GetVerb() != "get" {
					t.Errorf("with nothing wrong: %s %s", action.GetVerb(), action.GetResource().Resource)
				}
			}
			if !cluster.trusted(first).Equal(cluster.trusted(second)) {
				t.Error("two replicas serve different certificates")
			}
		})
	}
}

func TestFailedRenewalStillServesTheValidCertificate(t *testing.T) {
	cluster := newCluster(t, secret(t, host, 80*time.Minute))
	allow := cluster.refuse("secrets")
	behind, renewing := cluster.replica(), cluster.replica()
	if behind.Sync(t.Context()) == nil {
		t.Error("the failure is not reported")
	}
	old := cluster.trusted(behind)

	allow()
	must(t, renewing.Sync(t.Context()))
	if cluster.trusted(renewing).Equal(old) || !cluster.trusted(behind).Equal(old) {
		t.Error("the old and the new certificate are not both in use")
	}
}

func TestLostSecretLeavesOtherReplicasTrusted(t *testing.T) {
	cluster := newCluster(t)
	behind, renewing := cluster.replica(), cluster.replica()
	must(t, behind.Sync(t.Context()))
	cluster.loseSecret()
	must(t, renewing.Sync(t.Context()))
	if cluster.trusted(behind).Equal(cluster.trusted(renewing)) {
		t.Error("no new certificate was issued")
	}
}

func TestNewCertificateWaitsUntilItIsTrusted(t *testing.T) {
	cluster := newCluster(t)
	replica := cluster.replica()
	must(t, replica.Sync(t.Context()))
	old := cluster.trusted(replica)

	cluster.loseSecret()
	allow := cluster.refuse("mutatingwebhookconfigurations")
	if replica.Sync(t.Context()) == nil || !cluster.trusted(replica).Equal(old) {
		t.Error("the replica did not stay with the trusted certificate")
	}
	allow()
	must(t, replica.Sync(t.Context()))
	if cluster.trusted(replica).Equal(old) {
		t.Error("the replica did not move to the new certificate")
	}
}
