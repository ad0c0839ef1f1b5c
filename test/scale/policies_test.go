package scale_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

const manyPolicies = 200

// BenchmarkPolicies creates many policies at once under a running manager, while a tool deploys the pools.
func BenchmarkPolicies(b *testing.B) {
	b.Run("over the same 20 pools", func(b *testing.B) { measurePolicies(b, 20, false) })
	b.Run("with a pool each", func(b *testing.B) { measurePolicies(b, manyPolicies, true) })
}

func measurePolicies(b *testing.B, pools int, poolEach bool) {
	r := newRun(b, pools)
	r.populate()
	r.start(true)
	r.awaitProtected(0)

	ctx, stopDeploys := context.WithCancel(b.Context())
	defer stopDeploys()
	slowestDeploy := make(chan time.Duration, 1)
	go func() { slowestDeploy <- r.deployUntil(ctx) }()
	creation := timed(func() {
		lab.Must(b, forEach(ctx, manyPolicies, func(ctx context.Context, i int) error { return r.cluster.Create(ctx, numberedPolicy(i, poolEach)) }))
	})
	untilReady := timed(r.awaitAllReady)
	stopDeploys()
	slowest := <-slowestDeploy
	r.stop()
	fmt.Printf("%s: created in %s, all Ready %s later (target 15s); peak %.0f MiB (128); slowest deploy %s (5s)\n",
		b.Name(), rounded(creation), rounded(untilReady), r.peak.residentMiB, rounded(slowest))
}

// numberedPolicy differs from every other, so that no two can share their verdicts.
func numberedPolicy(i int, poolEach bool) *v1alpha1.TrunkCompatibilityPolicy {
	policy := &v1alpha1.TrunkCompatibilityPolicy{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("team-%03d", i)}}
	policy.Spec.InstanceTypes.Exclude = []v1alpha1.InstanceTypePattern{v1alpha1.InstanceTypePattern(fmt.Sprintf("z%d.*", i))}
	if poolEach {
		policy.Spec.NodePoolSelector.MatchLabels = map[string]string{"example.com/team": poolName(i)}
	}
	return policy
}

// deployUntil applies one pool after another, ten a second, and returns the longest that any took.
func (r *run) deployUntil(ctx context.Context) (slowest time.Duration) {
	for i := 0; ctx.Err() == nil; i = (i + 1) % r.pools {
		body, _ := pool(i).MarshalJSON()
		slowest = max(slowest, timed(func() {
			if err := r.patch(r.Context(), i, types.ApplyPatchType, body); err != nil {
				r.Error(err)
			}
		}))
		time.Sleep(100 * time.Millisecond)
	}
	return slowest
}

func (r *run) awaitAllReady() {
	lab.Eventually(r.B, func() error {
		time.Sleep(400 * time.Millisecond) // listing them all is costly too
		var policies v1alpha1.TrunkCompatibilityPolicyList
		if err := r.cluster.Client.List(r.Context(), &policies); err != nil {
			return err
		}
		waiting := slices.DeleteFunc(policies.Items, func(p v1alpha1.TrunkCompatibilityPolicy) bool {
			return p.Spec.Mode == v1alpha1.ModeAudit || lab.Ready(p.Status).Status == metav1.ConditionTrue
		})
		if len(waiting) > 0 {
			return fmt.Errorf("%d policies are not Ready, such as %s: %s", len(waiting), waiting[0].Name, lab.Ready(waiting[0].Status).Message)
		}
		return nil
	})
}
