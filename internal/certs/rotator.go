// Package certs issues and rotates the webhook's certificate. Every replica runs a Rotator; they share
// one Secret, and read it through the API so that no volume has to exist before the first one starts.
package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// The objects that hold the certificate and its authority.
const (
	SecretName        = "trunkcompat-webhook-cert" //nolint:gosec // a name, not a credential
	ConfigurationName = "trunkcompat"
)

const (
	checkInterval = 10 * time.Second
	retryInterval = 2 * time.Second
)

type webhookConfiguration = admissionv1.MutatingWebhookConfiguration

// Rotator keeps the Secret valid, the webhooks' configurations trusting it, and this replica serving it.
type Rotator struct {
	Client    kubernetes.Interface
	Namespace string
	// Paused, if set, says when to leave the certificate to another operator.
	Paused func() bool

	serving     atomic.Pointer[tls.Certificate]
	tried       atomic.Bool
	podsFailing atomic.Bool
}

// GetCertificate is for tls.Config.
func (r *Rotator) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := r.serving.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

// Tried reports whether the first attempt has ended. A failure does not stop the rest of the operator.
func (r *Rotator) Tried() bool { return r.tried.Load() }

// Run checks the certificate until the context ends.
func (r *Rotator) Run(ctx context.Context) {
	var reported string
	for {
		wait, err := retryInterval, error(nil)
		if r.Paused == nil || !r.Paused() {
			wait, err = checkInterval, r.Sync(ctx)
		}
		r.tried.Store(true)
		if err == nil {
			reported = ""
		} else if wait = retryInterval; ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			log.FromContext(ctx).Error(err, "Cannot keep the webhook's certificate current")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// Sync makes one check. It writes only what is wrong.
func (r *Rotator) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkInterval)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lostRace, func() error {
		configuration, err := r.configurations().Get(ctx, ConfigurationName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		// Both are read before the Secret, so that writing authorities which have since been renewed is a conflict.
		pods := r.readPodConfiguration(ctx)
		pair, authorities, renewal := r.ensureSecret(ctx, configuration)
		if renewal != nil {
			renewal = fmt.Errorf("the Secret %s: %w", SecretName, renewal)
		}
		if pair == nil || lostRace(renewal) {
			return renewal
		}
		// The API server must trust a certificate before it is served.
		err = r.trust(ctx, configuration, authorities)
		if pods != nil {
			r.trustForPods(ctx, pods, authorities)
		}
		if err == nil || r.serving.Load() == nil {
			r.serving.Store(pair)
		}
		return cmp.Or(err, renewal)
	})
}

// ensureSecret returns the certificate to serve, and its authorities. One that is still valid comes with a failed renewal's error.
func (r *Rotator) ensureSecret(ctx context.Context, configuration *webhookConfiguration) (*tls.Certificate, []byte, error) {
	hosts := hostsOf(configuration)
	if len(hosts) == 0 {
		return nil, nil, errors.New("the webhook's configuration names no host to issue it for")
	}
	secrets := r.Client.CoreV1().Secrets(r.Namespace)
	secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{Type: corev1.SecretTypeTLS}
		secret.Name, secret.Labels = SecretName, kube.OurLabels()
	} else if err != nil {
		return nil, nil, err
	}
	current := materialOf(secret)
	pair := current.valid(hosts, time.Now())
	if pair == nil {
		// The Secret may be lost, while replicas still serve the certificate that the configuration trusts.
		current.authorities = configuration.Webhooks[0].ClientConfig.CABundle
	} else if !due(pair.Leaf, time.Now()) {
		return pair, current.authorities, nil
	}

	renewed, err := current.renewed(hosts, time.Now())
	if err != nil {
		return pair, current.authorities, err
	}
	if secret.Data = renewed.data(); secret.ResourceVersion == "" {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{FieldManager: kube.FieldManager})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	if err != nil {
		return pair, current.authorities, err
	}
	log.FromContext(ctx).Info("Issued the webhook's certificate", "hosts", hosts)
	issued, err := tls.X509KeyPair(renewed.certificate, renewed.key)
	if err != nil {
		return nil, nil, err
	}
	return &issued, renewed.authorities, nil
}

func hostsOf(configuration *webhookConfiguration) (hosts []string) {
	for _, webhook := range configuration.Webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
		} else if address, err := url.Parse(*webhook.ClientConfig.URL); err == nil {
			hosts = append(hosts, address.Hostname())
		}
	}
	return hosts
}

func (r *Rotator) configurations() admissionclient.MutatingWebhookConfigurationInterface {
	return r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
}

// trust sets a configuration's authorities, and writes it if that changed anything.
func (r *Rotator) trust(ctx context.Context, configuration *webhookConfiguration, authorities []byte) (err error) {
	changed := false
	for i := range configuration.Webhooks {
		client := &configuration.Webhooks[i].ClientConfig
		changed = changed || !bytes.Equal(client.CABundle, authorities)
		client.CABundle = authorities
	}
	if changed {
		_, err = r.configurations().Update(ctx, configuration, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	return err
}
