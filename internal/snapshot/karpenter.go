package snapshot

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

var ec2NodeClasses = schema.GroupVersionResource{Group: "karpenter.k8s.aws", Version: "v1", Resource: "ec2nodeclasses"}

type poolFields struct {
	Spec struct {
		Template struct {
			Spec struct {
				NodeClassRef struct {
					Name string `json:"name"`
				} `json:"nodeClassRef"`
				Taints []corev1.Taint `json:"taints"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// decodePool reads what nodepool.Decode does not.
func decodePool(object *unstructured.Unstructured) doctor.Pool {
	var fields poolFields
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields) // the CRD has checked their types
	spec := fields.Spec.Template.Spec
	pool := doctor.Pool{NodeClass: spec.NodeClassRef.Name, Taints: spec.Taints, Changed: object.GetCreationTimestamp().Time}
	for _, write := range object.GetManagedFields() {
		if write.Subresource == "" && write.Time != nil && write.Time.After(pool.Changed) {
			pool.Changed = write.Time.Time
		}
	}
	return pool
}

type nodeClassFields struct {
	Spec struct {
		Role            string `json:"role"`
		InstanceProfile string `json:"instanceProfile"`
	} `json:"spec"`
	Status struct {
		Subnets []doctor.Subnet `json:"subnets"`
	} `json:"status"`
}

func (c *Cluster) nodeClasses(ctx context.Context) (map[string]doctor.NodeClass, error) {
	classes := map[string]doctor.NodeClass{}
	return classes, eachCustom(ctx, c, ec2NodeClasses, func(object *unstructured.Unstructured, class nodeClassFields) {
		classes[object.GetName()] = doctor.NodeClass{Role: class.Spec.Role, InstanceProfile: class.Spec.InstanceProfile, Subnets: class.Status.Subnets}
	})
}

func (c *Cluster) starvedPools(ctx context.Context) (map[string]time.Time, error) {
	starved := map[string]time.Time{}
	options := metav1.ListOptions{FieldSelector: "involvedObject.kind=NodePool,reason=NoCompatibleInstanceTypes"}
	_, err := kube.Each(ctx, c.CoreV1().Events(metav1.NamespaceDefault).List, options, func(event *corev1.Event) error {
		noteEvent(starved, event)
		return nil
	})
	return starved, explain(err, "list", corev1.Resource("events"))
}
