package nodegroup

import (
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func TestAProvenTypeWithoutACountDoesNotBlameAKnownVersion(t *testing.T) {
	planner := plan.New(plan.Inputs{
		Catalog:  catalog.Embedded(),
		State:    resolve.State{Proven: map[string]resolve.Proof{"r8a.xlarge": {}}},
		Policies: []v1alpha1.TrunkCompatibilityPolicy{{Spec: v1alpha1.TrunkCompatibilityPolicySpec{ControllerVersion: "v1.7.15"}}},
	})
	advice := NewAdvisor(planner, nil).Advise(Group{InstanceTypes: []string{"r8a.xlarge"}})
	if advice.State != Unknown || !strings.Contains(advice.Reason, "no branch count for r8a.xlarge under controller v1.7.15") {
		t.Errorf("got %s: %s", advice.State, advice.Reason)
	}
}
