package packaging

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/operator-framework/api/pkg/manifests"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/api/pkg/validation"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

// validBundle loads a bundle, and fails the test for every error of operator-framework's validators.
func validBundle(t *testing.T, dir string) *manifests.Bundle {
	t.Helper()
	bundle, err := manifests.GetBundleFromDir(dir)
	lab.Must(t, err)
	validators := validation.DefaultBundleValidators.WithValidators(validation.ObjectValidator, validation.OperatorHubV2Validator,
		validation.StandardCapabilitiesValidator, validation.StandardCategoriesValidator,
		validation.GoodPracticesValidator, validation.AlphaDeprecatedAPIsValidator)
	for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
		for _, problem := range result.Errors {
			t.Error(problem)
		}
		for _, warning := range result.Warnings {
			t.Log(warning)
		}
	}
	return bundle
}

func TestTheBundleInstallsWhatTheChartDoes(t *testing.T) {
	csv := validBundle(t, lab.Path("bundle")).CSV
	chart := renderChart(t, withMonitoring)

	deployment := typed[appsv1.Deployment](t, chart, "Deployment/trunkcompat")
	manager := &deployment.Spec.Template.Spec.Containers[0]
	manager.Args = append(manager.Args, "--webhook-cert-path=/tmp/k8s-webhook-server/serving-certs")
	supplied := renderChart(t, "--set=webhook.certSecretName=mine,webhook.annotations.inject=yes")
	permissions := func(role string) []olm.StrategyDeploymentPermissions {
		return []olm.StrategyDeploymentPermissions{{ServiceAccountName: "trunkcompat", Rules: typed[rbacv1.Role](t, supplied, role).Rules}}
	}
	want := olm.StrategyDetailsDeployment{
		DeploymentSpecs:    []olm.StrategyDeploymentSpec{{Name: "trunkcompat", Label: deployment.Spec.Selector.MatchLabels, Spec: deployment.Spec}},
		ClusterPermissions: permissions("ClusterRole/trunkcompat"),
		Permissions:        permissions("Role/trunkcompat"),
	}
	if diff := cmp.Diff(want, csv.Spec.InstallStrategy.StrategySpec); diff != "" {
		t.Errorf("the install strategy differs; %s (-chart +bundle):\n%s", regenerate, diff)
	}

	wantWebhooks := typed[admissionv1.MutatingWebhookConfiguration](t, chart, "MutatingWebhookConfiguration/trunkcompat").Webhooks
	var webhooks []admissionv1.MutatingWebhook
	for _, definition := range csv.Spec.WebhookDefinitions {
		webhook := definition.GetMutatingWebhook(namespace, nil, nil)
		// OLM makes a Service of its own.
		webhook.ClientConfig.Service.Name, webhook.ClientConfig.Service.Port = "trunkcompat-webhook", nil
		webhooks = append(webhooks, webhook)
	}
	if diff := cmp.Diff(wantWebhooks, webhooks); diff != "" {
		t.Errorf("the webhook differs; %s (-chart +bundle):\n%s", regenerate, diff)
	}

	others := contents(readObjects(t, "bundle/manifests/*.yaml", "bundle/monitoring.yaml", "bundle/confinement.yaml"))
	fromChart := contents(forAnyNamespace(t, chart))
	for _, id := range []string{
		crdID, "PodDisruptionBudget/trunkcompat", "Service/trunkcompat-metrics", "ClusterRole/trunkcompat-metrics-reader",
		"PrometheusRule/trunkcompat", "ServiceMonitor/trunkcompat", confinementID, "ValidatingAdmissionPolicyBinding/" + lab.ConfinementName,
	} {
		if diff := cmp.Diff(fromChart[id], others[id]); diff != "" {
			t.Errorf("%s differs; %s (-chart +bundle):\n%s", id, regenerate, diff)
		}
	}
}

// OLM does not run here. The test makes the Service and the Secret that OLM would, and follows the manual.
func TestThePodWebhookCanBeAddedToTheBundle(t *testing.T) {
	service := validBundle(t, lab.Path("bundle")).CSV.Spec.WebhookDefinitions[0].GetMutatingWebhook(namespace, nil, nil).ClientConfig.Service
	want := typed[admissionv1.MutatingWebhookConfiguration](t, renderChart(t), podWebhookID).Webhooks
	want[0].ClientConfig.Service.Name, want[0].ClientConfig.Service.Port = service.Name, service.Port
	got := typed[admissionv1.MutatingWebhookConfiguration](t, readObjects(t, "bundle/pod-webhook.yaml"), podWebhookID).Webhooks
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the pod webhook differs; %s (-chart +bundle):\n%s", regenerate, diff)
	}

	l := newLab(t)
	webhook := startRecorder(t, service.Name+"."+namespace+".svc")
	kubectl(t, l, "create", "namespace", namespace)
	kubectl(t, l, "create", "--namespace", namespace, "service", "externalname", service.Name, "--external-name=127.0.0.1")
	kubectl(t, l, "create", "--namespace", namespace, "secret", "generic", service.Name+"-cert", "--from-literal=olmCAKey="+string(webhook.authority))

	const first = "kubectl apply -f bundle/pod-webhook.yaml\n"
	_, rest, _ := strings.Cut(readFile(t, lab.Path("docs", "install.md")), first)
	rest, _, _ = strings.Cut(rest, "```")
	program, err := lab.Tool("kubectl")
	lab.Must(t, err)
	script := `cd "$1"; PATH="$2:$PATH"; ` + first + rest
	_, err = l.Exec(t.Context(), "", lab.Command{Path: "/bin/sh", Args: []string{"-ec", script, "sh", lab.Path(), filepath.Dir(program)}})
	lab.Must(t, err)
	setServicePort(t, l, podWebhookID, webhook.port)
	webhook.waitUntilCalled(t, l)
}

func TestTheBundleNeedsNoOtherCRDAndKeepsItsRoleNamespaced(t *testing.T) {
	bundle := validBundle(t, lab.Path("bundle"))
	for _, object := range bundle.Objects {
		if object.GroupVersionKind().Group == "monitoring.coreos.com" {
			t.Errorf("%s would fail the install on a cluster without the Prometheus Operator", object.GetKind())
		}
	}
	for _, mode := range bundle.CSV.Spec.InstallModes {
		if mode.Supported != (mode.Type == olm.InstallModeTypeOwnNamespace) {
			t.Errorf("%s is supported: %t, but only under OwnNamespace does OLM keep the Role in our namespace", mode.Type, mode.Supported)
		}
	}
}
