package cache_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func TestAStandbyRemembersAStateThatItNeverPlannedFrom(t *testing.T) {
	stateOf := func(version string) *kube.Document {
		return &kube.Document{Text: `{"formatVersion": 1, "notice": {"version": "` + version + `"}}`}
	}
	c := cache.New(catalog.Embedded())
	c.State.Observe(resolve.StateConfigMap, stateOf("v1.7.15"), "1")
	c.Planner()
	c.State.Observe(resolve.StateConfigMap, stateOf("v1.7.16"), "2")
	c.State.Observe(resolve.StateConfigMap, nil, "3")

	if saved := c.SavedState(); !saved.Remembered || saved.State.Notice.Version != "v1.7.16" {
		t.Errorf("as the next leader it would restore %+v, want the notice v1.7.16", saved.State.Notice)
	}
}

func TestOnlyAChangeOfSpecMakesANewPlanner(t *testing.T) {
	c := cache.New(catalog.Embedded())
	policy := v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: "a", Generation: 1}}
	c.Policies.Observe("a", &policy, "1")
	first := c.Planner()
	policy.Status.SelectedNodePoolCount = 1
	if c.Policies.Observe("a", &policy, "2"); c.Planner() != first {
		t.Error("a write to the status made a new planner")
	}
	policy.Spec.Suspend, policy.Generation = true, 2
	if c.Policies.Observe("a", &policy, "3"); !c.Planner().Policy("a").Spec.Suspend {
		t.Error("the planner has the old spec")
	}
}
