package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
	"github.com/trunkcompat/trunkcompat/test/story"
)

func TestAZoneThatOffersOnlyClosedTypes(t *testing.T) {
	t.Parallel()
	parts := story.Parts
	parts.InstanceTypes = awsapi.Catalogued("m5.xlarge", "r8a.xlarge")
	parts.InstanceTypes[0].NotOffered = true
	l := lab.New(t, parts)
	l.StartWithWebhook()
	policy := &v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: "zonal"}}
	policy.Spec.ControllerVersion, policy.Spec.ReplaceNodes = lab.BeforeR8a, v1alpha1.ReplaceAlways
	lab.Must(t, l.Create(t.Context(), policy))
	createPool(t, l, poolOf("zonal", families("m5", "r8a"), fixture.In(corev1.LabelTopologyZone, awsapi.Zone)))
	waitForPool(t, l, "zonal", v1alpha1.PoolProtected)

	started := time.Now()
	run(t, l, workloadOn("zonal", "web"))
	t.Logf("the pod ran after %s", time.Since(started))
	// The controller rejects the node, and Always must not replace it for that.
	lab.Must(t, l.WaitPolicy(t.Context(), "zonal", func(s lab.Status) bool {
		pool := s.NodePools[0]
		return len(s.RejectedInstanceTypes) == 1 && pool.State == v1alpha1.PoolBlocked && slices.Equal(pool.HeldInstanceTypes, []string{"r8a.xlarge"}) &&
			strings.Contains(pool.Message, fixture.NothingToLaunch(policy, started).Message)
	}))

	// A change to the pool ends the pause, and the node is still held.
	lab.Must(t, l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, "zonal"), client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op": "add", "path": "/spec/template/spec/requirements/0/values/-", "value": "c5"}]`))))
	waitForPool(t, l, "zonal", v1alpha1.PoolHeld)
	if entry := lastRequirement(t, l, "zonal"); entry.Operator != "In" || !slices.Contains(entry.Values, "r8a.xlarge") || slices.Contains(entry.Values, "r8a.large") {
		t.Errorf("the entry is %v", entry)
	}
	expectLaunched(t, l, "zonal", "r8a.xlarge")
}
