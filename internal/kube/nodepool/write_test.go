package nodepool

import (
	"encoding/json"
	"flag"
	"reflect"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Entries of a user's, among them fields and operators of some later Karpenter, and near misses of ours.
var usersEntries = []json.RawMessage{
	[]byte(`{"key":"karpenter.k8s.aws/instance-family","operator":"In","values":["r8a","m5"],"minValues":2}`),
	[]byte(`{"key":"node.kubernetes.io/instance-type","operator":"Exists"}`),
	[]byte(`{"key":"node.kubernetes.io/instance-type","operator":"NotIn","values":[]}`),
	[]byte(`{"key":"example.com/owner","operator":"In","values":["managed-by.trunkcompat"]}`),
	[]byte(`{"key":"example.com/rack","operator":"Near","values":["7"],"weight":{"soft":true}}`),
}

func TestWritingAndRemovingAnEntryKeepsTheUsersEntries(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		list, err := json.Marshal(append([]json.RawMessage{}, rapid.SliceOf(rapid.SampledFrom(usersEntries)).Draw(t, "entries")...))
		must(err)
		original := []byte(`{"apiVersion":"karpenter.sh/v1","kind":"NodePool","metadata":{"name":"web","annotations":{"a":"b"}},` +
			`"spec":{"future":1,"template":{"spec":{"requirements":` + string(list) + `}}}}`)
		var before, after struct {
			Spec struct {
				Template struct{ Spec struct{ Requirements []any } }
			}
		}
		must(json.Unmarshal(original, &before))
		users := before.Spec.Template.Spec.Requirements

		object := original
		for _, d := range []plan.Decision{
			{Entry: &requirements.Entry{Operator: requirements.In, Types: []string{"m5.large"}}, Policies: []string{"a"}},
			{Entry: &requirements.Entry{Operator: requirements.NotIn, Types: []string{"r8a.large"}}, Policies: []string{"a", "b"}},
			{},
		} {
			pool, err := Parse(object)
			must(err)
			operations, err := pool.entryPatch(d, "")
			must(err)
			encoded, err := json.Marshal(operations)
			must(err)
			patch, err := jsonpatch.DecodePatch(encoded)
			must(err)
			object, err = patch.Apply(object)
			must(err)

			pool, err = Parse(object)
			must(err)
			after.Spec.Template.Spec.Requirements = nil
			must(json.Unmarshal(object, &after))
			if !d.SatisfiedBy(pool.Pool) || !reflect.DeepEqual(users, after.Spec.Template.Spec.Requirements[:len(users)]) {
				t.Fatalf("got %s", object)
			}
		}
		if !jsonpatch.Equal(original, object) {
			t.Fatalf("removing the entry leaves %s", object)
		}
	})
}
