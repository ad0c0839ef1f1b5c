package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// failoverGrace keeps an operator's claim alive while one of its replicas takes over from another.
const failoverGrace = 10 * time.Second

// Lease is the leader's Lease of the operator in one namespace.
type Lease struct {
	Namespace        string
	Created, Expires time.Time
}

func decodeLease(object *unstructured.Unstructured) (*Lease, error) {
	var typed coordinationv1.Lease
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return nil, err
	}
	lease := &Lease{Namespace: typed.Namespace, Created: typed.CreationTimestamp.Time}
	if spec := typed.Spec; spec.RenewTime != nil && spec.LeaseDurationSeconds != nil {
		lease.Expires = spec.RenewTime.Add(time.Duration(*spec.LeaseDurationSeconds) * time.Second)
	}
	return lease, nil
}

// OlderOperator returns the namespace of a live operator whose Lease is older than the one in namespace, or "".
// An operator without a Lease counts as the youngest.
func (c *Cache) OlderOperator(namespace string, now time.Time) string {
	live := slices.DeleteFunc(c.Leases.All(), func(lease Lease) bool {
		return lease.Namespace != namespace && now.After(lease.Expires.Add(failoverGrace))
	})
	slices.SortFunc(live, func(a, b Lease) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Namespace, b.Namespace))
	})
	if len(live) == 0 || live[0].Namespace == namespace {
		return ""
	}
	return live[0].Namespace
}
