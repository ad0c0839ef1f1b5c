package snapshot

import (
	"context"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

type nodeClassFields struct {
	Spec struct {
		Role            string `json:"role"`
		InstanceProfile string `json:"instanceProfile"`
	} `json:"spec"`
	Status struct {
		Subnets []doctor.Subnet `json:"subnets"`
	} `json:"status"`
}

// decodeNodeClass reads what kube.DecodeNodeClass does not.
func decodeNodeClass(object *unstructured.Unstructured) doctor.NodeClass {
	var class nodeClassFields
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &class) // the CRD has checked their types
	return doctor.NodeClass{Role: class.Spec.Role, InstanceProfile: class.Spec.InstanceProfile, Subnets: class.Status.Subnets}
}

// karpenterDeployments asks once, however many parts of a command need them.
func (s *Snapshot) karpenterDeployments(ctx context.Context) ([]appsv1.Deployment, error) {
	s.karpenterOnce.Do(func() { s.deployments = fact(s.KarpenterDeployments(ctx)) })
	return s.deployments.Value, s.deployments.Err
}

// KarpenterVersion returns the version of the Karpenter that runs, or "" if that cannot be told.
func (s *Snapshot) KarpenterVersion(ctx context.Context) string {
	deployments, _ := s.karpenterDeployments(ctx) // reports then leave Karpenter out
	return kube.NewestVersion(lo.Map(deployments, func(d appsv1.Deployment, _ int) string { return kube.KarpenterVersion(&d) }))
}
