package certs_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/internal/certs"
)

func podConfiguration() *admissionv1.MutatingWebhookConfiguration {
	return &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: certs.PodConfigurationName}, Webhooks: []admissionv1.MutatingWebhook{{}},
	}
}

// failForPods fails one verb on the pod webhook's configuration.
func (c cluster) failForPods(verb string, err error) {
	c.PrependReactor(verb, "mutatingwebhookconfigurations", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if get, ok := action.(clienttesting.GetAction); ok {
			return get.GetName() == certs.PodConfigurationName, nil, err
		}
		return action.(clienttesting.UpdateAction).GetObject().(metav1.Object).GetName() == certs.PodConfigurationName, nil, err
	})
}

func TestPodWebhookGetsTheAuthorityWheneverItExists(t *testing.T) {
	cluster := newCluster(t)
	replica, configurations := cluster.replica(), cluster.AdmissionregistrationV1().MutatingWebhookConfigurations()
	wantSameAuthority := func(when string) {
		t.Helper()
		must(t, replica.Sync(t.Context()))
		pods, err := configurations.Get(t.Context(), certs.PodConfigurationName, metav1.GetOptions{})
		must(t, err)
		if cluster.trusted(replica); !bytes.Equal(pods.Webhooks[0].ClientConfig.CABundle, cluster.configuration().Webhooks[0].ClientConfig.CABundle) {
			t.Errorf("%s, the pod webhook has another authority", when)
		}
	}
	for range 2 {
		must(t, replica.Sync(t.Context()))
		_, err := configurations.Create(t.Context(), podConfiguration(), metav1.CreateOptions{})
		must(t, err)
		wantSameAuthority("once created")
		cluster.loseSecret()
		wantSameAuthority("after a renewal")

		cluster.ClearActions()
		must(t, replica.Sync(t.Context()))
		for _, action := range cluster.Actions() {
			if action.GetVerb() != "get" {
				t.Errorf("with nothing wrong: %s %s", action.GetVerb(), action.GetResource().Resource)
			}
		}
		must(t, configurations.Delete(t.Context(), certs.PodConfigurationName, metav1.DeleteOptions{}))
	}
}

func TestPodWebhookNeverHoldsUpTheCertificate(t *testing.T) {
	resource, cause := admissionv1.Resource("mutatingwebhookconfigurations"), errors.New("no")
	for name, c := range map[string]struct {
		verb   string
		err    error
		logged int
	}{
		"not installed":         {"get", apierrors.NewNotFound(resource, certs.PodConfigurationName), 0},
		"an older role":         {"get", apierrors.NewForbidden(resource, certs.PodConfigurationName, cause), 1},
		"just deleted":          {"update", apierrors.NewNotFound(resource, certs.PodConfigurationName), 0},
		"another writer":        {"update", apierrors.NewConflict(resource, certs.PodConfigurationName, cause), 0},
		"the update is refused": {"update", cause, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(t, podConfiguration())
			cluster.failForPods(c.verb, c.err)
			logged := 0
			ctx := log.IntoContext(t.Context(), funcr.New(func(_, line string) {
				logged += strings.Count(line, "pod webhook")
			}, funcr.Options{}))

			replica := cluster.replica()
			must(t, replica.Sync(ctx))
			old := cluster.trusted(replica)
			cluster.loseSecret()
			must(t, errors.Join(replica.Sync(ctx), replica.Sync(ctx)))
			if cluster.trusted(replica).Equal(old) {
				t.Error("the replica did not move to the new certificate")
			}
			if logged != c.logged {
				t.Errorf("logged %d times, want %d", logged, c.logged)
			}
		})
	}
}
