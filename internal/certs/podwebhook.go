package certs

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// PodConfigurationName is the pod webhook's configuration. It is optional, and uses the same Service and
// certificate. A problem with it is only logged, so that it never holds up the NodePools' webhook.
const PodConfigurationName = "zz-trunkcompat-pods"

// podCallTimeout leaves most of a check's time to the other calls.
const podCallTimeout = 2 * time.Second

// readPodConfiguration returns nil if there is none, or it cannot be read.
func (r *Rotator) readPodConfiguration(ctx context.Context) *webhookConfiguration {
	ctx, cancel := context.WithTimeout(ctx, podCallTimeout)
	defer cancel()
	configuration, err := r.configurations().Get(ctx, PodConfigurationName, metav1.GetOptions{})
	if err != nil {
		r.reportPodProblem(ctx, err)
		return nil
	}
	return configuration
}

func (r *Rotator) trustForPods(ctx context.Context, configuration *webhookConfiguration, authorities []byte) {
	ctx, cancel := context.WithTimeout(ctx, podCallTimeout)
	defer cancel()
	r.reportPodProblem(ctx, r.trust(ctx, configuration, authorities))
}

// reportPodProblem logs the first of a run of failures. A conflict is none: another replica was quicker.
func (r *Rotator) reportPodProblem(ctx context.Context, err error) {
	failing := err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err)
	if wasFailing := r.podsFailing.Swap(failing); failing && !wasFailing {
		log.FromContext(ctx).Info("Cannot keep the pod webhook's authority current; this matters only if a policy protects pods",
			"cause", err.Error())
	}
}
