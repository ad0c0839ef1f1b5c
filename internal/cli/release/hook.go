package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// helmAnnotation is what Helm adds to each object of a release as it creates it. No printed manifest has it.
const helmAnnotation = "meta.helm.sh/release-name"

// createdByHelm tells an uninstall from a printed hook that some tool has applied. Helm creates the hook's Job only in an uninstall.
func (r releaser) createdByHelm(ctx context.Context, jobName, deploymentName string) (bool, error) {
	job, err := r.cluster.BatchV1().Jobs(r.Namespace()).Get(ctx, jobName, metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("cannot tell whether Helm is uninstalling: %w", err)
	}
	// A program with Helm built in writes under its own name, which the release's Deployment shows.
	var installers []string
	deployment, err := r.cluster.AppsV1().Deployments(r.Namespace()).Get(ctx, deploymentName, metav1.GetOptions{})
	if err == nil {
		installers = kube.ManagersOf(deployment, helmAnnotation)
	} else if !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("cannot tell whether Helm is uninstalling: %w", err)
	}
	return slices.ContainsFunc(kube.ManagersOf(job, "template"), func(manager string) bool {
		return strings.Contains(strings.ToLower(manager), "helm") || slices.Contains(installers, manager)
	}), nil
}
