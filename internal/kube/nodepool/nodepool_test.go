package nodepool

import (
	"fmt"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAPoolWithReplicasIsStatic(t *testing.T) {
	for spec, want := range map[string]bool{`{}`: false, `{"replicas": null}`: false, `{"replicas": 0}`: true, `{"replicas": "${COUNT}"}`: true} {
		if pool, err := Parse([]byte(`{"spec": ` + spec + `}`)); err != nil || pool.Static != want {
			t.Errorf("%s: got %t, %v", spec, pool.Static, err)
		}
	}
}

// These need fields or API versions that the CRDs in the API-server tests do not have.
func TestWhatIsAppliedInTheOwnersName(t *testing.T) {
	const pool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: pool
  managedFields:
  - {manager: a, operation: Apply, apiVersion: %s, fieldsType: FieldsV1,
     fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:requirements": {}}}, "f:future": %s}}}
spec:
  template: {spec: {requirements: []}}
  future: [{name: x, port: 1, size: 2}, {name: z, port: 1}]`
	for _, c := range []struct{ name, apiVersion, fields, want string }{
		{"a whole list", "karpenter.sh/v1", `{}`,
			`{"spec":{"future":[{"name":"x","port":1,"size":2},{"name":"z","port":1}]}}`},
		{"one item of a list with keys", "karpenter.sh/v1", `{'k:{"name":"z","port":1}': {".": {}, "f:name": {}, "f:port": {}}}`,
			`{"spec":{"future":[{"name":"z","port":1}]}}`},
		{"one field of an item", "karpenter.sh/v1", `{'k:{"name":"x"}': {"f:size": {}}}`,
			`{"spec":{"future":[{"name":"x","size":2}]}}`},
		{"nothing for an applier of another API version", "karpenter.sh/v1beta1", `{}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			data, err := yaml.YAMLToJSON(fmt.Appendf(nil, pool, c.apiVersion, c.fields))
			if err != nil {
				t.Fatal(err)
			}
			got, err := Parse(data)
			if err != nil || string(got.applied) != c.want || (got.applier == "") != (c.want == "") {
				t.Errorf("%q would apply %s, want %s: %v", got.applier, got.applied, c.want, err)
			}
		})
	}
}

// A table tells its subscribers of every row that is not deeply equal to the one before.
func TestSamePoolDecodesToEqualFacts(t *testing.T) {
	const pool = `{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"template": {"spec": {"requirements": [
		{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": ["m5"]}]}}}}`
	first, err := Parse([]byte(pool))
	second, _ := Parse([]byte(pool))
	if err != nil || !reflect.DeepEqual(first, second) {
		t.Errorf("%+v differs from %+v: %v", first, second, err)
	}
	const want = `{"key":"karpenter.k8s.aws/instance-family","operator":"In","values":["m5"]}`
	if len(first.userEntries) != 1 || string(first.userEntries[0]) != want || first.Entry != nil {
		t.Errorf("got the user's entries %s, and ours %v", first.userEntries, first.Entry)
	}
}
