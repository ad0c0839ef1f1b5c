package cluster_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

func TestAStandbyRemembersAStateThatItNeverPlannedFrom(t *testing.T) {
	stateOf := func(version string) *cluster.Document {
		return &cluster.Document{Text: `{"formatVersion": 1, "notice": {"version": "` + version + `"}}`}
	}
	cache := cluster.NewCache(catalog.Embedded())
	cache.State.Observe(cluster.StateConfigMap, stateOf("v1.7.15"), "1")
	cache.Planner()
	cache.State.Observe(cluster.StateConfigMap, stateOf("v1.7.16"), "2")
	cache.State.Observe(cluster.StateConfigMap, nil, "3")

	if saved := cache.SavedState(); !saved.Remembered || saved.State.Notice.Version != "v1.7.16" {
		t.Errorf("as the next leader it would restore %+v, want the notice v1.7.16", saved.State.Notice)
	}
}

func TestOnlyAChangeOfSpecMakesANewPlanner(t *testing.T) {
	cache := cluster.NewCache(catalog.Embedded())
	policy := v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: "a", Generation: 1}}
	cache.Policies.Observe("a", &policy, "1")
	first := cache.Planner()
	policy.Status.SelectedNodePoolCount = 1
	if cache.Policies.Observe("a", &policy, "2"); cache.Planner() != first {
		t.Error("a write to the status made a new planner")
	}
	policy.Spec.Suspend, policy.Generation = true, 2
	if cache.Policies.Observe("a", &policy, "3"); !cache.Planner().Policy("a").Spec.Suspend {
		t.Error("the planner has the old spec")
	}
}
