package kube

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestKarpenterVersion(t *testing.T) {
	for image, want := range map[string]string{
		"registry.example/karpenter/controller:1.14.1":                 "v1.14.1",
		"registry.example:5000/controller:v1.9.0@sha256:0123456789abc": "v1.9.0",
		"registry.example:5000/controller@sha256:0123456789abc":        "",
		"registry.example:5000/controller":                             "",
		"controller:latest":                                            "",
	} {
		var deployment appsv1.Deployment
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "proxy", Image: "proxy:9.9.9"}, {Name: "controller", Image: image}}
		if got := KarpenterVersion(&deployment); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
	if got := NewestVersion([]string{"v1.9.0", "", "v1.10.0"}); got != "v1.10.0" {
		t.Errorf("the newest is %q", got)
	}
}
