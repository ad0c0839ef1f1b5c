package controllers_test

import (
	"errors"
	"testing"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// upgradeTo moves EKS to a platform, and waits until the operator has seen that and is at rest.
func (w *world) upgradeTo(platform string) status {
	w.Helper()
	w.eks.SetPlatform("1.34", platform)
	w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
	onPlatform := func(s status) bool { return s.Platform != nil && s.Platform.PlatformVersion == platform }
	w.start().await("default", onPlatform)
	w.rest()
	return w.await("default", onPlatform)
}

func TestAPlatformUpgradeClosesNothingAndResolvesNothing(t *testing.T) {
	w := newWorld(t)
	w.notice("v1.7.25")
	w.pool("web")
	w.launch(fixture.NodeClaim{Name: "unsupported", NodePool: "web", InstanceType: "zz9.large"})
	w.policy("default", "")
	before := w.upgradeTo("eks.9")
	w.await("default", version("v1.7.25", v1alpha1.SourceNodeEvent))
	lab.Eventually(t, w.noticeIsPlaced)
	generation := w.getPool("web").GetGeneration()

	after := w.upgradeTo("eks.10")
	if c := after.Controller; c.Source != v1alpha1.SourceEarlierNodeEvent || c.Exact {
		t.Errorf("got %+v", c)
	}
	if w.getPool("web").GetGeneration() != generation || after.AllowedInstanceTypeCount != before.AllowedInstanceTypeCount || after.OffendingNodeCount != 1 {
		t.Errorf("the pool or the findings changed, from %+v to %+v", before, after)
	}
}

// noticeIsPlaced fails until the state says on which platform the notice was seen.
func (w *world) noticeIsPlaced() error {
	if !w.cache.SavedState().State.Notice.Platform.Complete() {
		return errors.New("the notice has no platform")
	}
	return nil
}

func TestANodeWithATrunkOutlastsAStalePin(t *testing.T) {
	w := newWorld(t)
	w.notice("v1.7.16")
	w.pool("web")
	claim := fixture.NodeClaim{Name: "trunked", NodePool: "web", InstanceType: "r8a.xlarge"}
	node := claim.Node()
	node.PodENI = 18
	w.create(node.Object(), claim.Object())
	w.policy("default", pinned+", replaceNodes: Always, protect: NodePools")
	w.upgradeTo("eks.9")
	expectKept := func(s status) {
		t.Helper()
		if err := lists(w.entry("web"), []string{"r8a.xlarge", "!r8a.2xlarge"}); err != nil || s.OffendingNodeCount != 0 {
			t.Errorf("%v; offending: %v", err, s.OffendingNodes)
		}
	}
	expectKept(w.upgradeTo("eks.10"))

	t.Log("Another version ends the proof, and not the node")
	w.notice("v1.7.18")
	expectKept(w.await("default", ready(v1alpha1.ReasonHeld)))
}
