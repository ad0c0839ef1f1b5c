package certs

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// PodConfigurationName is the pod webhook's configuration. It is optional, and uses the same Service and
// certificate. A problem with it is only logged, so that it never holds up the NodePools' webhook.
const PodConfigurationName = "zz-trunkcompat-pods"

// podCallTimeout leaves most of a check's time to the other calls.
const podCallTimeout = 2 * time.Second

// readPodConfiguration returns nil if there is none, or it cannot be read.
func (r *Rotator) readPodConfiguration(ctx context.Context) *admissionv1.MutatingWebhookConfiguration {
	ctx, cancel := context.WithTimeout(ctx, podCallTimeout)
	defer cancel()
	configuration, err := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, PodConfigurationName, metav1.GetOptions{})
	if err != nil {
		r.reportPodProblem(ctx, err)
		return nil
	}
	return configuration
}

func (r *Rotator) trustForPods(ctx context.Context, configuration *admissionv1.MutatingWebhookConfiguration, authorities []byte) {
	ctx, cancel := context.WithTimeout(ctx, podCallTimeout)
	defer cancel()
	var err error
	if trust(configuration, authorities) {
		_, err = r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Update(ctx, configuration, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	r.reportPodProblem(ctx, err)
}

// reportPodProblem logs the first of a run of failures. A conflict is none: another replica was quicker.
func (r *Rotator) reportPodProblem(ctx context.Context, err error) {
	failing := err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err)
	if wasFailing := r.podsFailing.Swap(failing); failing && !wasFailing {
		log.FromContext(ctx).Info("Cannot keep the pod webhook's authority current; this matters only if a policy protects pods", "cause", err.Error())
	}
}
