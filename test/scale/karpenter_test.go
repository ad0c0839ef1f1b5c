package scale_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	scheduledPools = 20
	scheduledPods  = 1000
	rounds         = 3
)

// firstPass is Karpenter's own account of a scheduling pass. It names five pods and counts the rest.
var firstPass = regexp.MustCompile(`found provisionable pod.*?(?:and (\d+) other\(s\))?","duration":"([^"]+)"`)

// BenchmarkKarpenter measures what the entry costs real Karpenter, in a fresh cluster each time.
func BenchmarkKarpenter(b *testing.B) {
	const noEntry = v1alpha1.Strategy("")
	times := map[v1alpha1.Strategy][]time.Duration{}
	for range rounds {
		for _, strategy := range []v1alpha1.Strategy{noEntry, v1alpha1.StrategyAllowlist, v1alpha1.StrategyDenylist} {
			b.Run(cmp.Or(string(strategy), "NoEntry"), func(b *testing.B) { times[strategy] = append(times[strategy], schedule(b, strategy)) })
		}
	}
	fmt.Printf("One pass over %d pods and %d pools, median of %d, against no entry %v:\n", scheduledPods, scheduledPools, rounds, times[noEntry])
	for _, strategy := range []v1alpha1.Strategy{v1alpha1.StrategyAllowlist, v1alpha1.StrategyDenylist} {
		fmt.Printf("%-10s %s %v\n", strategy, pair{quantile(times[strategy], 0.5), quantile(times[noEntry], 0.5)}, times[strategy])
	}
}

func schedule(b *testing.B, strategy v1alpha1.Strategy) time.Duration {
	// The long batch window puts every pod in one pass.
	c := lab.New(b, lab.Options{Karpenter: true, KarpenterArgs: []string{"--batch-idle-duration=5s", "--batch-max-duration=5m"}})
	for i := range scheduledPools {
		pool := fixture.NodePool{Name: poolName(i), Requirements: generalPurpose(), ConsolidateAfter: "Never"}
		if strategy != "" {
			pool.Requirements = append(pool.Requirements, entryFor(b, pool.Object(), strategy))
		}
		object := pool.Object()
		lab.Must(b, errors.Join(c.Create(b.Context(), object), c.WaitObserved(b.Context(), poolName(i))))
	}
	lab.Must(b, forEach(b.Context(), scheduledPods, func(ctx context.Context, i int) error {
		selector := map[string]string{fixture.NodePoolLabel: poolName(i % scheduledPools)}
		pod := fixture.Workload{Name: fmt.Sprint("pod-", i), CPU: "1", NodeSelector: selector}.Pod()
		resources := &pod.Spec.Containers[0].Resources
		resources.Limits = corev1.ResourceList{fixture.PodENI: resource.MustParse("1")}
		return c.Create(ctx, pod)
	}))
	var pass []string
	lab.Must(b, c.Karpenter.WaitUntil(b.Context(), func() error {
		if pass = firstPass.FindStringSubmatch(c.Karpenter.Log()); pass == nil {
			return errors.New("no scheduling pass has ended")
		}
		return nil
	}))
	if pass[1] != fmt.Sprint(scheduledPods-5) {
		b.Fatalf("the first pass did not see every pod: %s", pass[0])
	}
	took, err := time.ParseDuration(pass[2])
	lab.Must(b, err)
	return took
}

func entryFor(b *testing.B, object *unstructured.Unstructured, strategy v1alpha1.Strategy) fixture.Requirement {
	decoded, err := nodepool.Decode(object)
	lab.Must(b, err)
	policy := v1alpha1.TrunkCompatibilityPolicy{Spec: v1alpha1.TrunkCompatibilityPolicySpec{Strategy: strategy, ControllerVersion: "v1.7.15"}}
	planner := plan.New(plan.Inputs{Catalog: catalog.Embedded(), Policies: []v1alpha1.TrunkCompatibilityPolicy{policy}})
	entry := planner.Decide(plan.PoolFacts{Pool: decoded.Pool}, time.Now()).Entry.Requirement()
	return fixture.Requirement{Key: entry.Key, Operator: string(entry.Operator), Values: entry.Values}
}
