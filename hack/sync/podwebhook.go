package main

import (
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trunkcompat/trunkcompat/hack/kubeyaml"
)

// olmService is the Service that OLM makes for the Deployment's webhooks.
const olmService = "trunkcompat-service"

// writeBundlePodWebhook writes the pod webhook beside the bundle's manifests, for the user to apply.
// In the ClusterServiceVersion it would lose its match condition, and see only the pods of one namespace.
func writeBundlePodWebhook(rendered kubeyaml.Objects) error {
	var (
		configuration admissionv1.MutatingWebhookConfiguration
		service       corev1.Service
	)
	if err := errors.Join(
		rendered.Into("MutatingWebhookConfiguration/zz-trunkcompat-pods", &configuration),
		rendered.Into("Service/trunkcompat-webhook", &service),
	); err != nil {
		return err
	}
	target := configuration.Webhooks[0].ClientConfig.Service
	target.Name, target.Port = olmService, &service.Spec.Ports[0].Port
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&configuration)
	if err != nil {
		return err
	}
	return writeObjects("bundle/pod-webhook.yaml", kubeyaml.Objects{&unstructured.Unstructured{Object: fields}})
}
