package e2e_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var churnFor = flag.Duration("churn", 0, "For how long, at least, Deployments are scaled and consolidated under protect Pods.")

const (
	churnPool = "churn"
	// A scaled-down pool can come down to settledCPUs, and a scaled-up one needs more.
	settledCPUs = 12
	// maxIdleRounds ends a churn in which consolidation never launches a node for pod-eni pods.
	maxIdleRounds = 5
)

type churn struct {
	t *testing.T
	l *lab.Lab
	// replicas is what each Deployment is scaled to.
	replicas map[string]int
	// claims and pods are all that have been seen. A stuck NodeClaim stays for minutes, so none is missed.
	claims map[string]nodeClaim
	pods   map[types.UID]string
}

// churnStrandsNoPod scales two Deployments of one pool up and down, and has Karpenter consolidate their nodes.
func churnStrandsNoPod(t *testing.T, l *lab.Lab) {
	pool := poolOf(churnPool, families("r7a", "r8a"), sizes("large", "xlarge", "2xlarge", "4xlarge"))
	pool.ConsolidateAfter, pool.Budget = "0s", "100%"
	createPodsOnlyPool(t, l, pool)
	ordinary, secured := workloadOn(churnPool, "churn-ordinary"), withSecurityGroup(workloadOn(churnPool, "churn-secured"))
	for _, workload := range []fixture.Workload{ordinary, secured} {
		deployment := workload.Deployment()
		deployment.Spec.Replicas = new(int32)
		lab.Must(t, l.Create(t.Context(), deployment))
	}

	c := &churn{t: t, l: l, replicas: map[string]int{}, claims: map[string]nodeClaim{}, pods: map[types.UID]string{}}
	random := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // it must repeat
	start, rounds := time.Now(), 0
	for ; time.Since(start) < *churnFor || !slices.ContainsFunc(c.consolidations("DisruptionLaunching"), wantsPodENI); rounds++ {
		if rounds >= maxIdleRounds && time.Since(start) >= *churnFor {
			t.Fatalf("in %d rounds, consolidation launched no node for pod-eni pods", rounds)
		}
		// Scaled together, the two would share nodes that the affinity keeps off r8a.
		for _, workload := range []fixture.Workload{ordinary, secured} {
			c.scale(workload.Name, 8+random.IntN(7))
			c.waitUntil(c.podsRun)
		}
		if rounds == 0 {
			c.expectFamily(ordinary.Name, "r8a")
			c.expectFamily(secured.Name, "r7a")
		}
		c.scale(ordinary.Name, 1+random.IntN(2))
		c.scale(secured.Name, 1+random.IntN(2))
		c.waitUntil(c.podsRun, c.consolidated)
	}
	c.waitUntil(c.podsRun, c.claimsInitialized)
	waitForReady(t, l, churnPool)

	replacements := c.consolidations("DisruptionLaunching")
	t.Logf("%d rounds in %s had the pods %v", rounds, time.Since(start).Round(time.Second), lo.CountValues(slices.Collect(maps.Values(c.pods))))
	t.Logf("Karpenter launched %v; %d NodeClaims asked for pod-eni",
		lo.CountValuesBy(instancesOf(l, churnPool), func(i awsapi.Instance) string { return instancetype.Family(i.Type.Name) }), lo.CountBy(lo.Values(c.claims), wantsPodENI))
	t.Logf("consolidation removed %d nodes and launched %d, %d of them for pod-eni pods",
		len(c.consolidations("DisruptionTerminating")), len(replacements), lo.CountBy(replacements, wantsPodENI))
}

func wantsPodENI(claim nodeClaim) bool { return claim.wantsPodENI }

func (c *churn) scale(deployment string, replicas int) {
	c.replicas[deployment] = replicas
	kubectl(c.t, c.l, "scale", "deployment", deployment, "--replicas="+strconv.Itoa(replicas))
}

// waitUntil waits for all the checks to pass, and ends the test at a NodeClaim that is bound to be stuck.
func (c *churn) waitUntil(checks ...func() error) {
	c.t.Helper()
	lab.Eventually(c.t, func() error {
		for _, claim := range claimsOf(c.t, c.l, churnPool) {
			if c.claims[claim.name] = claim; claim.wantsPodENI && instancetype.Family(claim.instanceType) == "r8a" {
				c.t.Fatalf("NodeClaim %s asks for pod-eni on an %s", claim.name, claim.instanceType)
			}
		}
		for _, check := range checks {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *churn) podsRun() error {
	for deployment, want := range c.replicas {
		pods, err := c.l.Pods(c.t.Context(), deployment)
		if err != nil {
			return err
		}
		for _, pod := range pods {
			c.pods[pod.UID] = deployment
		}
		if running := lo.CountBy(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }); running != want || len(pods) != want {
			return fmt.Errorf("%s has %d pods, of which %d run; want %d", deployment, len(pods), running, want)
		}
	}
	return nil
}

func (c *churn) consolidated() error {
	cpus := lo.SumBy(instancesOf(c.l, churnPool), func(instance awsapi.Instance) int {
		return lo.Ternary(instance.Terminated, 0, lo.Must(strconv.Atoi(instance.Type.CPUs)))
	})
	if cpus > settledCPUs {
		return fmt.Errorf("the pool still has %d CPUs", cpus)
	}
	return nil
}

func (c *churn) claimsInitialized() error {
	if claim, found := lo.Find(claimsOf(c.t, c.l, churnPool), func(claim nodeClaim) bool { return !claim.initialized }); found {
		return fmt.Errorf("a NodeClaim is not initialized: %+v", claim)
	}
	return nil
}

// consolidations lists the NodeClaims for which Karpenter's consolidation has recorded an event.
func (c *churn) consolidations(reason string) []nodeClaim {
	var events corev1.EventList
	lab.Must(c.t, c.l.Client.List(c.t.Context(), &events, client.MatchingFields{"involvedObject.kind": "NodeClaim", "reason": reason}))
	return lo.Uniq(lo.FilterMap(events.Items, func(event corev1.Event, _ int) (nodeClaim, bool) {
		claim, ours := c.claims[event.InvolvedObject.Name]
		return claim, ours && !strings.Contains(event.Message, "Drifted")
	}))
}

func (c *churn) expectFamily(deployment, want string) {
	c.t.Helper()
	nodes, err := c.l.WaitRunning(c.t.Context(), deployment, c.replicas[deployment])
	lab.Must(c.t, err)
	for _, node := range nodes {
		if got := node.Labels[fixture.FamilyLabel]; got != want {
			c.t.Fatalf("a pod of %s runs on %s, want %s", deployment, got, want)
		}
	}
}
