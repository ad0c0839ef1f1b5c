// Package v1alpha1 holds the trunkcompat.io/v1alpha1 API.
// +kubebuilder:object:generate=true
// +groupName=trunkcompat.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a policy.
const Kind = "TrunkCompatibilityPolicy"

// GroupVersion is this API's group and version.
var GroupVersion = schema.GroupVersion{Group: "trunkcompat.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &TrunkCompatibilityPolicy{}, &TrunkCompatibilityPolicyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// The annotations that the operator puts on NodePools.
const (
	// PoliciesAnnotation names the policies behind an entry, sorted and comma-separated. An entry
	// without it was written by `kubectl trunkcompat render`.
	PoliciesAnnotation = "trunkcompat.io/policies"
	// RevisionAnnotation asks the webhook to refresh or remove an entry. It is a hash of what is wanted.
	RevisionAnnotation = "trunkcompat.io/revision"
)

// NoTrunkTaint is the key of the NoSchedule taint that Recover puts on a stuck node, so that Karpenter stops counting on it.
const NoTrunkTaint = "trunkcompat.io/no-trunk"
