package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// decodePolicy decodes a policy whose spec starts on line 5.
func decodePolicy(t *testing.T, lines ...string) (v1alpha1.TrunkCompatibilityPolicy, error) {
	t.Helper()
	f, err := parse("policy.yaml", []byte("apiVersion: trunkcompat.io/v1alpha1\nkind: TrunkCompatibilityPolicy\nmetadata: {name: p}\nspec:\n"+strings.Join(lines, "\n")))
	must(t, err)
	return f.Policies[0].Decode(t.Context())
}

const everyPool = "  nodePoolSelector: {}"

func TestAPolicyGetsTheDefaults(t *testing.T) {
	policy, err := decodePolicy(t, everyPool, "  instanceTypes:", "status: {from: a later version}")
	must(t, err)
	if diff := cmp.Diff(v1alpha1.TrunkCompatibilityPolicySpec{}.WithDefaults(), policy.Spec); diff != "" {
		t.Error(diff)
	}
}

func TestABadPolicyIsRefusedByLine(t *testing.T) {
	for want, lines := range map[string][]string{
		":6: spec.replaceNode: unknown field":                       {everyPool, "  replaceNode: Always"},
		":6: spec.Mode: unknown field":                              {everyPool, "  Mode: Audit"},
		":6: mode: unknown field":                                   {everyPool, "mode: Audit"},
		":4: spec.nodePoolSelector: required; {} selects":           {"  mode: Audit"},
		`:6: spec.mode: Unsupported value: "audit"`:                 {everyPool, "  mode: audit"},
		":6: spec.interval: ":                                       {everyPool, "  interval: 10s"},
		"must be a controller version such as v1.7.15":              {everyPool, "  controllerVersion: 1.7.15"},
		":9: spec.instanceTypes.exclude[1]: ":                       {everyPool, "  instanceTypes:", "    exclude:", "    - m5.*", "    - r8a"},
		"base None allows nothing by itself":                        {everyPool, "  instanceTypes: {base: None}"},
		"kubernetesVersion: must be of type string; put it in quot": {everyPool, "  platformVersions:", "  - {kubernetesVersion: 1.30, platformVersion: eks.1, controllerVersion: v1.7.15}"},
		":7: spec.nodePoolSelector.matchExpressions[0].operator":    {"  nodePoolSelector:", "    matchExpressions:", "    - {key: a, operator: Is}"},
	} {
		if _, err := decodePolicy(t, lines...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
