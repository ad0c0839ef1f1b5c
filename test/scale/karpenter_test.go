package scale_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	scheduledPools = 20
	scheduledPods  = 1000
	// lastPods are created slowly, to keep Karpenter's batch open.
	lastPods = 100
	// disruptionPause is how long Karpenter's disruption loop rests.
	disruptionPause = 10 * time.Second
)

var passes = flag.Int("passes", 16, "How often BenchmarkKarpenter measures each kind of protection.")

// firstPass is Karpenter's own account of a scheduling pass, at its end. It names five pods and counts the rest.
var firstPass = regexp.MustCompile(`"time":"([^"]+)".*found provisionable pod.*?(?:and (\d+) other\(s\))?","duration":"([^"]+)"`)

var disruptionCount = regexp.MustCompile(`controller_runtime_reconcile_time_seconds_count\{controller="disruption"\} \d+`)

// protection is what Karpenter schedules under: the entry and the affinity that a policy leads to.
type protection struct {
	name, target    string
	policy          v1alpha1.TrunkCompatibilityPolicySpec
	entry, affinity bool
}

var protections = []protection{
	{name: "None"},
	{name: "Default", target: "1.25x", entry: true},
	// An included type leads to the same entry and affinity as a held one.
	{name: "HeldType", target: "1.25x", entry: true, affinity: true, policy: v1alpha1.TrunkCompatibilityPolicySpec{
		InstanceTypes: v1alpha1.InstanceTypes{Include: []v1alpha1.InstanceTypePattern{"r8a.xlarge"}},
	}},
	{name: "Denylist", target: "1.25x", entry: true, policy: v1alpha1.TrunkCompatibilityPolicySpec{Strategy: v1alpha1.StrategyDenylist}},
	{name: "Pods", target: "1.5x", affinity: true, policy: v1alpha1.TrunkCompatibilityPolicySpec{Protect: v1alpha1.ProtectPods}},
}

// BenchmarkKarpenter measures the processor time of real Karpenter's first pass over new pods, in a fresh cluster each time.
func BenchmarkKarpenter(b *testing.B) {
	times := map[string][]time.Duration{}
	for range *passes {
		for _, p := range protections {
			b.Run(p.name, func(b *testing.B) { times[p.name] = append(times[p.name], p.schedule(b)) })
		}
	}
	baseline := times[protections[0].name]
	fmt.Printf("One pass over %d pods and %d pools takes %v without protection.\n", scheduledPods, scheduledPools, baseline)
	for _, p := range protections[1:] {
		if measured := times[p.name]; len(measured) > 0 && len(baseline) > 0 {
			fmt.Printf("%-9s %s, target %s; %v\n", p.name, ratioOverRounds(measured, baseline), p.target, measured)
		}
	}
}

func (p protection) schedule(b *testing.B) time.Duration {
	// The long batch window puts every pod in one pass.
	metricsPort := lab.FreePort()
	c := lab.New(b, lab.Options{Karpenter: true, KarpenterArgs: []string{
		"--batch-idle-duration=1500ms", "--batch-max-duration=5m", fmt.Sprint("--metrics-port=", metricsPort),
	}})
	planner := plan.New(plan.Inputs{Catalog: catalog.Embedded(), Version: lab.BeforeR8a, Policies: []v1alpha1.TrunkCompatibilityPolicy{{Spec: p.policy}}})
	var pools []plan.PoolFacts
	for i := range scheduledPools {
		pool := fixture.NodePool{Name: poolName(i), Requirements: generalPurpose(), ConsolidateAfter: "Never"}
		if p.entry {
			entry := planner.Decide(factsOf(b, pool), time.Now()).Entry.Requirement()
			pool.Requirements = append(pool.Requirements, fixture.Requirement{Key: entry.Key, Operator: string(entry.Operator), Values: entry.Values})
		}
		pools = append(pools, factsOf(b, pool))
		lab.Must(b, errors.Join(c.Create(b.Context(), pool.Object()), c.WaitObserved(b.Context(), pool.Name)))
	}
	create := func(ctx context.Context, i int) error {
		selector := map[string]string{fixture.NodePoolLabel: poolName(i % scheduledPools)}
		pod := fixture.Workload{Name: fmt.Sprint("pod-", i), CPU: "1", NodeSelector: selector}.Pod()
		podENI := corev1.ResourceList{fixture.PodENI: resource.MustParse("1")}
		pod.Spec.Containers[0].Resources.Limits, pod.Spec.Containers[0].Resources.Requests[fixture.PodENI] = podENI, podENI[fixture.PodENI]
		if p.affinity {
			answer := planner.MutatePod(kube.DecodeNewPod(pod), slices.Values(pools))
			if !answer.Changes {
				return errors.New("the pod gets no affinity")
			}
			required := &corev1.NodeSelector{NodeSelectorTerms: answer.Terms}
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		}
		// The scheduler would take twenty seconds to say this of every pod.
		pod.Spec.SchedulerName = "none"
		if err := c.Client.Create(ctx, pod); err != nil {
			return err
		}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		return c.Client.Status().Update(ctx, pod)
	}
	next := scheduledPods - lastPods
	lab.Must(b, forEach(b.Context(), next, create))

	// A round of the disruption loop costs as much as a pass, so the pass has to fall between two.
	for before := disruptionRounds(b, metricsPort); disruptionRounds(b, metricsPort) == before && next < scheduledPods; next++ {
		lab.Must(b, create(b.Context(), next))
		time.Sleep(250 * time.Millisecond)
	}
	quietUntil := time.Now().Add(disruptionPause - 500*time.Millisecond)
	if next == scheduledPods {
		b.Fatal("no round of the disruption loop has ended")
	}
	lab.Must(b, forEach(b.Context(), scheduledPods-next, func(ctx context.Context, i int) error { return create(ctx, next+i) }))
	used, ended := processorTimeOfPass(b, c.Karpenter)
	if ended.After(quietUntil) {
		b.Log("This pass may have met the disruption loop.")
	}
	return used
}

// disruptionRounds returns the line of Karpenter's metrics that counts them.
func disruptionRounds(b *testing.B, port int) string {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", port), nil)
	lab.Must(b, err)
	response, err := http.DefaultClient.Do(request)
	lab.Must(b, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	lab.Must(b, err)
	return string(disruptionCount.Find(metrics))
}

func factsOf(b *testing.B, pool fixture.NodePool) plan.PoolFacts {
	decoded, err := nodepool.Decode(pool.Object())
	lab.Must(b, err)
	return plan.PoolFacts{Pool: decoded.Pool}
}

// processorTimeOfPass keeps reading Karpenter's processor time, since only the end of a pass tells when it began.
func processorTimeOfPass(b *testing.B, karpenter *lab.Process) (_ time.Duration, ended time.Time) {
	var pass []string
	var times []time.Time
	var used []time.Duration
	for deadline := time.Now().Add(5 * time.Minute); pass == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("no scheduling pass has ended:\n%s", karpenter.LogTail())
		}
		if len(times)%25 == 0 {
			pass = firstPass.FindStringSubmatch(karpenter.Log())
		}
		times, used = append(times, time.Now()), append(used, processorTime(b, karpenter.PID()))
	}
	ended, badTime := time.Parse(time.RFC3339, pass[1])
	took, badDuration := time.ParseDuration(pass[3])
	lab.Must(b, errors.Join(badTime, badDuration))
	first, _ := slices.BinarySearchFunc(times, ended.Add(-took), time.Time.Compare)
	last, _ := slices.BinarySearchFunc(times, ended, time.Time.Compare)
	if pass[2] != fmt.Sprint(scheduledPods-5) || first == 0 {
		b.Fatalf("the first pass began before every pod was there: %s", pass[0])
	}
	return used[last] - used[first], ended
}
