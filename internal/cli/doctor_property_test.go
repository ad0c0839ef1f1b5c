package cli

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomWorld mixes every fault that a pod can meet.
func randomWorld(random *rand.Rand) *world {
	w := newWorld()
	types := []string{"m5.large", "r8a.xlarge", "t3.large", "m6g.medium", "z9.large"}
	w.notice, w.noAWS = pick(random, "v1.7.15", "v1.8.3", ""), random.IntN(2) == 0
	(*w.cniEnv())[0].Value, w.karpenterContainer().Image = pick(random, "true", "true", "true", "false"), pick(random, "karpenter:1.0.8", "karpenter:1.14.1", "karpenter")
	if random.IntN(2) == 0 {
		w.add(mainPolicy(pick(random, v1alpha1.ModeAudit, v1alpha1.ModeEnforce)))
	}
	for i := range random.IntN(4) {
		list := []fixture.Requirement{ofTypes(pick(random, types...), pick(random, types...)), ourEntry("m5.large", "t3.large")}
		w.add(fixture.NodePool{Name: fmt.Sprint("pool-", i), Requirements: list[:1+random.IntN(2)], NodeClass: pick(random, fixture.EC2NodeClass, fixture.EC2NodeClass, fixture.AutoModeNodeClass)}.Object())
	}
	for i := range random.IntN(5) {
		claim := fixture.NodeClaim{Name: fmt.Sprint("node-", i), NodePool: pick(random, "pool-0", "pool-1"), InstanceType: pick(random, types...)}
		node := claim.Node()
		node.PodENI = pick(random, 0, 1, 9)
		w.add(node.Object(), pick(random, claim, claim.StuckSince(longAgo)).Object())
	}
	for i := range 30 {
		pod := pick(random, branchPod, branchPod, branchPod, windowsPod)(pick(random, "", "", "node-0", "node-1", "gone"), fmt.Sprint("pod-", i))
		switch random.IntN(8) {
		case 0:
			pod.Spec.InitContainers, pod.Spec.Containers = pod.Spec.Containers, []corev1.Container{{Name: "main", Image: "main"}}
		case 1:
			served(pod).Status.Phase = pick(random, corev1.PodPending, corev1.PodRunning, corev1.PodFailed)
		case 2:
			pod.Spec.NodeName, pod.Spec.SchedulingGates = "", []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
		case 3, 4:
			selecting(pod, corev1.LabelInstanceTypeStable, pick(random, types...))
		case 5:
			selecting(pod, "example.com/team", "nobody")
		}
		w.add(pod, fixture.PodEvent(pod, pick(random, "karpenter", "kubelet", kube.ControllerComponent),
			pick(random, "FailedScheduling", "FailedCreatePodSandBox", "BranchAllocationFailed"), pick(random, noAddress, "", "\x1b[2J"), time.Now()))
	}
	return w
}

func TestSomeFindingNamesEveryPodENIPodThatHasBeenPendingForTwoMinutes(t *testing.T) {
	checks := map[string]bool{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 14)) //nolint:gosec // it is seeded on purpose
			l := randomWorld(random).start(t)
			var pods corev1.PodList
			lab.Must(t, l.Client.List(t.Context(), &pods))
			// Without a kubelet, a bound pod stays while it is being deleted.
			lab.Must(t, l.Client.Delete(t.Context(), &pods.Items[0]))
			lab.Must(t, l.Client.List(t.Context(), &pods))

			limited := doctorUser(t, l, "doctor", pick(random, "events", "nodes", "nodeclaims", "cninodes", "daemonsets", "deployments"))
			for _, user := range []string{"", limited} {
				named := map[string]bool{}
				for _, finding := range decodeOutput[diagnosis](t, runLater(t, pick(random, 121*time.Second, time.Hour), "doctor -o json"+user)).Findings {
					for _, pod := range finding.Pods {
						named[pod], checks[finding.Check] = true, true
					}
				}
				for _, pod := range pods.Items {
					asks := slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
						_, asks := c.Resources.Requests[fixture.PodENI]
						return asks
					})
					switch pending := pod.Status.Phase == corev1.PodPending; {
					case pending && asks && !named["default/"+pod.Name]:
						t.Errorf("no finding names %s", pod.Name)
					case !pending && named["default/"+pod.Name]:
						t.Errorf("a finding names %s, which is %s", pod.Name, pod.Status.Phase)
					}
				}
			}
		})
	}
	if len(checks) < 8 {
		t.Errorf("the worlds are too alike: only %v named a pod", checks)
	}
}
