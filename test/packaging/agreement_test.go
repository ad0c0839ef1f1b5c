package packaging

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/trunkcompat/trunkcompat/hack/kubeyaml"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

const regenerate = `run "make generate"`

// contents returns each object by its ID, without the metadata that each install sets in its own way.
func contents(objects kubeyaml.Objects) map[string]map[string]any {
	byID := map[string]map[string]any{}
	for _, object := range objects {
		fields := maps.Clone(object.Object)
		delete(fields, "metadata")
		byID[kubeyaml.ID(object)] = fields
	}
	return byID
}

// forAnyNamespace makes the chart's confinement match the accounts that the other installs' does.
func forAnyNamespace(t *testing.T, chart kubeyaml.Objects) kubeyaml.Objects {
	t.Helper()
	picked, err := chart.Pick(confinementID)
	lab.Must(t, err)
	conditions, _, _ := unstructured.NestedFieldNoCopy(picked[0].Object, "spec", "matchConditions")
	operator := conditions.([]any)[0].(map[string]any)
	wantText(t, operator["expression"].(string), "'system:serviceaccount:"+namespace+":trunkcompat'")
	operator["expression"] = "request.userInfo.username.matches('^system:serviceaccount:[^:]+:trunkcompat$')"
	return chart
}

func TestTheChartHoldsItsSources(t *testing.T) {
	chart := contents(renderChart(t, withMonitoring))
	sources := readObjects(t, "config/crd/bases/*.yaml", "config/rbac/role.yaml", "config/webhook/manifests.yaml",
		"config/webhook/pods.yaml", "config/prometheus/rules.yaml", "config/prometheus/servicemonitor.yaml")
	for id, source := range contents(sources) {
		if diff := cmp.Diff(source, chart[id]); diff != "" {
			t.Errorf("%s differs; %s (-config +chart):\n%s", id, regenerate, diff)
		}
	}
}

func TestKustomizeInstallsWhatTheChartDoes(t *testing.T) {
	for dir, flags := range map[string][]string{"config/default": nil, "config/monitoring": {withMonitoring}} {
		built := contents(decode(t, kustomize(t, lab.Path(dir))))
		delete(built, "Namespace/"+namespace)
		if diff := cmp.Diff(contents(forAnyNamespace(t, renderChart(t, flags...))), built); diff != "" {
			t.Errorf("%s differs; %s (-chart +kustomize):\n%s", dir, regenerate, diff)
		}
	}
}

func TestNoRoleGrantsTooMuch(t *testing.T) {
	objects := renderWithHooks(t)
	typed[rbacv1.Role](t, objects, "Role/trunkcompat-release")
	for _, object := range objects {
		if !strings.HasSuffix(object.GetKind(), "Role") {
			continue
		}
		id := kubeyaml.ID(object)
		for _, rule := range typed[rbacv1.Role](t, objects, id).Rules {
			if strings.Contains(strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs, rule.NonResourceURLs), ""), "*") {
				t.Errorf("%s has a wildcard: %v", id, rule)
			}
			private := slices.Contains(rule.Resources, "secrets") || slices.Contains(rule.Resources, "configmaps")
			if private && object.GetNamespace() != namespace {
				t.Errorf("%s reaches Secrets or ConfigMaps outside our namespace: %v", id, rule)
			}
			if private && len(rule.ResourceNames) == 0 && !slices.Equal(rule.Verbs, []string{"create"}) {
				t.Errorf("%s reaches Secrets or ConfigMaps that are not ours: %v", id, rule)
			}
		}
	}
}

func TestPodsAreRestrictedAndBounded(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	lab.Must(t, err)
	chart := renderWithHooks(t)
	withSecret := renderChart(t, "--set=webhook.certSecretName=mine,webhook.annotations.inject=yes")
	for name, pod := range map[string]corev1.PodTemplateSpec{
		"the operator":              typed[appsv1.Deployment](t, chart, "Deployment/trunkcompat").Spec.Template,
		"with a user's certificate": typed[appsv1.Deployment](t, withSecret, "Deployment/trunkcompat").Spec.Template,
		"the hook":                  typed[batchv1.Job](t, chart, "Job/trunkcompat-release").Spec.Template,
	} {
		restricted := podsecurity.LevelVersion{Level: podsecurity.LevelRestricted, Version: podsecurity.LatestVersion()}
		if result := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
			t.Errorf("%s: %s", name, result.ForbiddenDetail())
		}
		if r := pod.Spec.Containers[0].Resources; r.Requests.Cpu().IsZero() || r.Requests.Memory().IsZero() || r.Limits.Memory().IsZero() {
			t.Errorf("%s lacks a request or its memory limit: %v", name, r)
		}
	}
}
