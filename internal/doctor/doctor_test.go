package doctor

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// withStuckNode returns a cluster on controller v1.7.15 in which a node of the pool web has waited for an hour.
func withStuckNode(instanceType string, windows bool) *Facts {
	now := time.Date(2026, 2, 18, 9, 0, 0, 0, time.UTC)
	policy := v1alpha1.TrunkCompatibilityPolicy{Spec: v1alpha1.TrunkCompatibilityPolicySpec{ControllerVersion: "v1.7.15"}}
	node := resolve.Node{Name: "web-1", NodePool: "web", InstanceType: instanceType, Windows: windows}
	return &Facts{
		Now: now, Kubectl: []string{"kubectl"},
		Planner: plan.New(plan.Inputs{Catalog: catalog.Embedded(), Policies: []v1alpha1.TrunkCompatibilityPolicy{policy}}),
		Nodes:   Fact[[]*Node]{Value: []*Node{{Node: node}}},
		Claims: Fact[[]plan.Claim]{Value: []plan.Claim{{
			Name: "web-1", NodePool: "web", NodeName: node.Name, Node: node,
			Registered: now.Add(-time.Hour), WantsPodENI: !windows, WantsPrivateIPv4: windows,
		}}},
	}
}

func TestAdviceOnAStuckNode(t *testing.T) {
	poolsUnread := withStuckNode("r8a.xlarge", false)
	poolsUnread.Pools.Err = errors.New("forbidden")
	for _, tc := range []struct {
		name  string
		facts *Facts
		check func(*Facts) ([]Finding, error)
		want  string
	}{
		{"a pool that is gone launches nothing", withStuckNode("r8a.xlarge", false), nodeClaimStuck, "no longer launches"},
		{"a pool that was not read may launch the type again", poolsUnread, nodeClaimStuck, "First keep NodePool web from launching r8a.xlarge"},
		{"its node is still Karpenter's", poolsUnread, instanceTypeUnsupported, "First keep NodePool web from launching r8a.xlarge"},
		{"Linux needs the VPC CNI's switch", withStuckNode("m5.large", false), nodeClaimStuck, "ENABLE_POD_ENI=true"},
		{"Windows does not", withStuckNode("m5.large", true), nodeClaimStuck, "Windows support is enabled"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if findings, _ := tc.check(tc.facts); len(findings) != 1 || !strings.Contains(findings[0].Fix.Advice, tc.want) {
				t.Errorf("got %+v, want the advice %q", findings, tc.want)
			}
		})
	}
}
