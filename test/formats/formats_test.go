package formats

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	lab.Must(t, err)
	return data
}

func object(t *testing.T, name string) *unstructured.Unstructured {
	t.Helper()
	var decoded unstructured.Unstructured
	lab.Must(t, yaml.Unmarshal(sample(t, name), &decoded))
	return &decoded
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// writtenBack compares a sample with what was made of it, whatever their layout.
func writtenBack(t *testing.T, name string, written []byte) {
	t.Helper()
	var want, got any
	lab.Must(t, yaml.Unmarshal(sample(t, name), &want))
	lab.Must(t, yaml.Unmarshal(written, &got))
	same(t, name+", written back", want, got)
}

func minute(n int) time.Time { return time.Date(2026, 2, 18, 9, n, 0, 0, time.UTC) }

func TestPolicyV1(t *testing.T) {
	const message = "NodePool batch can still launch r8a.xlarge."
	want := v1alpha1.TrunkCompatibilityPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: "trunkcompat.io/v1alpha1", Kind: "TrunkCompatibilityPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: "default", Generation: 3},
		Spec: v1alpha1.TrunkCompatibilityPolicySpec{
			NodePoolSelector: metav1.LabelSelector{
				MatchLabels:      map[string]string{"team": "payments"},
				MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"sandbox"}}},
			},
			Mode: v1alpha1.ModeAudit, Strategy: v1alpha1.StrategyDenylist, ReplaceNodes: v1alpha1.ReplaceNever,
			InstanceTypes: v1alpha1.InstanceTypes{
				Base:    v1alpha1.BaseTrunking,
				Include: []v1alpha1.InstanceTypePattern{"c8a.large", "m8a.*"},
				Exclude: []v1alpha1.InstanceTypePattern{"*.metal"},
			},
			StuckNodeClaims:   v1alpha1.StuckNodeClaims{Action: v1alpha1.StuckDelete, After: &metav1.Duration{Duration: 7 * time.Minute}},
			ControllerVersion: "v1.7.15-eksbuild.1",
			PlatformVersions:  []v1alpha1.PlatformVersion{{KubernetesVersion: "1.34", PlatformVersion: "eks.9", ControllerVersion: "v1.7.15"}},
			Interval:          &metav1.Duration{Duration: time.Hour},
			Suspend:           true,
		},
		Status: v1alpha1.TrunkCompatibilityPolicyStatus{
			ObservedGeneration: 3,
			Platform:           &v1alpha1.PlatformStatus{KubernetesVersion: "1.34", PlatformVersion: "eks.9"},
			Controller: &v1alpha1.ControllerStatus{
				Version: "v1.7.15-eksbuild.1", Source: v1alpha1.SourcePinned, Exact: true, ObservedAt: metav1.NewTime(minute(0)),
			},
			AllowedInstanceTypeCount: 903, RejectedInstanceTypes: []string{"r8a.xlarge"}, ProvenInstanceTypes: []string{"r8i.large"},
			SelectedNodePoolCount: 4, ProtectedNodePoolCount: 2, OffendingNodeCount: 1,
			NodePools: []v1alpha1.NodePoolStatus{{Name: "batch", State: v1alpha1.PoolHeld, HeldInstanceTypes: []string{"r8a.xlarge"}, Message: message}},
			OffendingNodes: []v1alpha1.OffendingNode{
				{Name: "ip-10-0-1-7.ec2.internal", InstanceType: "r8a.xlarge", NodePool: "batch", Reason: v1alpha1.OffenceUnsupported},
			},
			Conditions: []metav1.Condition{{
				Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: 3,
				LastTransitionTime: metav1.NewTime(minute(1)), Reason: v1alpha1.ReasonHeld, Message: message,
			}},
		},
	}
	got, err := kube.DecodePolicy(object(t, "v1/policy.yaml"))
	lab.Must(t, err)
	same(t, "the policy", want, got)
	written, err := json.Marshal(got)
	lab.Must(t, err)
	writtenBack(t, "v1/policy.yaml", written)

	// The plugin reads a file by the CRD's own schema and rules.
	files, err := new(manifest.Reader{Stdin: bytes.NewReader(sample(t, "v1/policy.yaml"))}).Read("-")
	lab.Must(t, err)
	same(t, "the number of policies", 1, len(files[0].Policies))
	got, err = files[0].Policies[0].Decode(t.Context())
	lab.Must(t, err)
	same(t, "the spec, from a file", want.Spec.WithDefaults(), got.Spec)
}

func TestStateV1(t *testing.T) {
	want := resolve.State{
		Platform: catalog.Platform{KubernetesVersion: "1.34", PlatformVersion: "eks.9"}, PlatformSince: minute(3), ServerMinor: "1.34",
		Notice: resolve.Notice{
			Version: "v1.7.15-eksbuild.1", FirstSeen: minute(0), At: resolve.Moment{Time: minute(1), Sequence: 101},
			LearnedAt: minute(2).Add(250 * time.Millisecond), Platform: catalog.Platform{KubernetesVersion: "1.33", PlatformVersion: "eks.21"},
		},
		EvidenceSince: resolve.Moment{Time: minute(4), Sequence: 104},
		Proven:        map[string]resolve.Proof{"r8i.large": {Overrules: resolve.Moment{Time: minute(5), Sequence: 105}}},
		Rejected: map[string]resolve.Rejection{
			"r8a.xlarge": {Node: "ip-10-0-1-7.ec2.internal", At: resolve.Moment{Time: minute(7), Sequence: 107}, OutweighsUpTo: minute(6)},
		},
		EndedHolds: map[string][]string{"batch": {"r8a.xlarge"}},
		Deletions:  []time.Time{minute(8), minute(9)},
	}
	got, err := resolve.ParseState(sample(t, "v1/state.json"))
	lab.Must(t, err)
	same(t, "the state", want, got)
	written, err := got.Marshal()
	lab.Must(t, err)
	writtenBack(t, "v1/state.json", written)
}

// The samples in v1-pods have the fields that came with the pod webhook, and the defaults of that time.
func TestAPolicyKeepsTheEarlierDefaults(t *testing.T) {
	const name = "v1-pods/policy.yaml"
	got, err := kube.DecodePolicy(object(t, name))
	lab.Must(t, err)
	written, err := json.Marshal(got)
	lab.Must(t, err)
	writtenBack(t, name, written)
	same(t, "the spec, with today's defaults", got.Spec, got.Spec.WithDefaults())

	l, stored := lab.New(t, lab.Options{}), object(t, name)
	lab.Must(t, l.Create(t.Context(), stored))
	var served v1alpha1.TrunkCompatibilityPolicy
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), &served))
	same(t, "the spec, under today's CRD", got.Spec, served.Spec)
	same(t, "the status, under today's CRD", got.Status, served.Status)
}

func TestAStateWithBackstopsAndPoolsWithoutAnEntry(t *testing.T) {
	const name = "v1-pods/state.json"
	got, err := resolve.ParseState(sample(t, name))
	lab.Must(t, err)
	written, err := got.Marshal()
	lab.Must(t, err)
	writtenBack(t, name, written)
}

func TestCatalogV1(t *testing.T) {
	first, second := catalog.Version{Major: 1}, catalog.Version{Major: 1, Minor: 1}
	got, err := catalog.Parse(sample(t, "v1/catalog.json"))
	lab.Must(t, err)
	same(t, "the releases", []catalog.Table{
		{Version: first, Source: "the first sample", Branches: map[string]int{"c3.large": 4, "i4i.large": 0, "m5.large": 9}},
		{Version: second, Source: "the second sample", Branches: map[string]int{"i4i.large": 6, "m5.large": 9, "r8a.xlarge": 18}},
	}, got.Facts().Controller)
	same(t, "the bounds", []catalog.Bound{
		{AtLeast: first, Basis: "A sample.", From: []catalog.Platform{{KubernetesVersion: "1.34", PlatformVersion: "eks.9"}}},
	}, got.Bounds())
	written, err := got.Marshal()
	lab.Must(t, err)
	writtenBack(t, "v1/catalog.json", written)
}

func TestEntryV1(t *testing.T) {
	stored := object(t, "v1/nodepool.yaml")
	got, err := nodepool.Decode(stored)
	lab.Must(t, err)
	users := requirements.Requirement{Key: instancetype.KeyFamily, Operator: requirements.In, Values: []string{"m5", "r8a"}, MinValues: 1}
	decision := plan.Decision{
		Entry:    &requirements.Entry{Operator: requirements.In, Types: []string{"m5.large", "m5.xlarge"}},
		Policies: []string{"default", "payments"},
	}
	want := plan.Pool{
		Name: "batch", Labels: labels.Set{"team": "payments"}, NodeClassGroup: "karpenter.k8s.aws", NodeClass: "default",
		User: requirements.NewSet([]requirements.Requirement{users}, nil), UserEntries: 1, Entry: decision.Entry, Policies: decision.Policies,
		// During an upgrade, a leader and a webhook of different versions must agree on it.
		Revision: decision.Revision(),
	}
	if !reflect.DeepEqual(want, got.Pool) {
		t.Errorf("the pool is %+v, want %+v", got.Pool, want)
	}

	// A deploy without the entry gets the very same list and annotations back.
	deployed := stored.DeepCopy()
	deployed.SetAnnotations(nil)
	path := []string{"spec", "template", "spec", "requirements"}
	list, _, err := unstructured.NestedSlice(deployed.Object, path...)
	lab.Must(t, err)
	lab.Must(t, unstructured.SetNestedSlice(deployed.Object, list[:1], path...))
	incoming, err := nodepool.Decode(deployed)
	lab.Must(t, err)
	operations, err := incoming.AdmissionPatch(plan.Admission{Action: plan.SetEntry, Decision: decision, Revision: got.Revision})
	lab.Must(t, err)
	encoded, err := json.Marshal(operations)
	lab.Must(t, err)
	patch, err := jsonpatch.DecodePatch(encoded)
	lab.Must(t, err)
	body, err := deployed.MarshalJSON()
	lab.Must(t, err)
	written, err := patch.Apply(body)
	lab.Must(t, err)
	writtenBack(t, "v1/nodepool.yaml", written)
}
