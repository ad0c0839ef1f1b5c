package scale_test

import (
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
	"github.com/trunkcompat/trunkcompat/internal/requirements"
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

// protection is what Karpenter schedules under. One pod in podENIEvery asks for pod-eni.
type protection struct {
	name        string
	strategy    v1alpha1.Strategy
	affinity    bool
	podENIEvery int
}

// BenchmarkKarpenter measures what the entry and the affinity cost real Karpenter, in a fresh cluster each time.
func BenchmarkKarpenter(b *testing.B) {
	none, noneForATenth := protection{name: "None", podENIEvery: 1}, protection{name: "NoneForATenth", podENIEvery: 10}
	allowlist, denylist := protection{"Allowlist", v1alpha1.StrategyAllowlist, false, 1}, protection{"Denylist", v1alpha1.StrategyDenylist, false, 1}
	pods := protection{name: "PodsForATenth", affinity: true, podENIEvery: 10}
	times := map[protection][]time.Duration{}
	for range rounds {
		for _, p := range []protection{none, allowlist, denylist, noneForATenth, pods} {
			b.Run(p.name, func(b *testing.B) { times[p] = append(times[p], schedule(b, p)) })
		}
	}
	fmt.Printf("One pass over %d pods and %d pools, median of %d:\n", scheduledPods, scheduledPools, rounds)
	for _, c := range []struct {
		measured, baseline protection
		target             string
	}{{allowlist, none, "1.25x"}, {denylist, none, "1.25x"}, {pods, noneForATenth, "1.1x"}} {
		fmt.Printf("%-14s %s, target %s; %v against %v\n",
			c.measured.name, pair{quantile(times[c.measured], 0.5), quantile(times[c.baseline], 0.5)}, c.target, times[c.measured], times[c.baseline])
	}
}

func schedule(b *testing.B, p protection) time.Duration {
	// The long batch window puts every pod in one pass.
	c := lab.New(b, lab.Options{Karpenter: true, KarpenterArgs: []string{"--batch-idle-duration=5s", "--batch-max-duration=5m"}})
	for i := range scheduledPools {
		pool := fixture.NodePool{Name: poolName(i), Requirements: generalPurpose(), ConsolidateAfter: "Never"}
		if p.strategy != "" {
			pool.Requirements = append(pool.Requirements, entryFor(b, pool.Object(), p.strategy))
		}
		object := pool.Object()
		lab.Must(b, errors.Join(c.Create(b.Context(), object), c.WaitObserved(b.Context(), poolName(i))))
	}
	affinity := plannerFor(v1alpha1.TrunkCompatibilityPolicySpec{Protect: v1alpha1.ProtectPods}).Affinity()
	lab.Must(b, forEach(b.Context(), scheduledPods, func(ctx context.Context, i int) error {
		selector := map[string]string{fixture.NodePoolLabel: poolName(i % scheduledPools)}
		pod := fixture.Workload{Name: fmt.Sprint("pod-", i), CPU: "1", NodeSelector: selector}.Pod()
		// Every pool gets its share of them.
		if i/scheduledPools%p.podENIEvery == 0 {
			pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{fixture.PodENI: resource.MustParse("1")}
			if p.affinity {
				required := &corev1.NodeSelector{NodeSelectorTerms: affinity.Restrict(requirements.NewPod(&pod.Spec), catalog.Embedded().Types().All())}
				pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
			}
		}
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

func plannerFor(spec v1alpha1.TrunkCompatibilityPolicySpec) *plan.Planner {
	return plan.New(plan.Inputs{Catalog: catalog.Embedded(), Version: lab.BeforeR8a, Policies: []v1alpha1.TrunkCompatibilityPolicy{{Spec: spec}}})
}

func entryFor(b *testing.B, object *unstructured.Unstructured, strategy v1alpha1.Strategy) fixture.Requirement {
	decoded, err := nodepool.Decode(object)
	lab.Must(b, err)
	entry := plannerFor(v1alpha1.TrunkCompatibilityPolicySpec{Strategy: strategy}).Decide(plan.PoolFacts{Pool: decoded.Pool}, time.Now()).Entry.Requirement()
	return fixture.Requirement{Key: entry.Key, Operator: string(entry.Operator), Values: entry.Values}
}
