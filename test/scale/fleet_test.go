// Package scale_test measures the real manager at the size of the largest clusters. It holds benchmarks
// only, and reads /proc, so it needs Linux. "make bench" runs it.
package scale_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	nodesPerPool  = 10
	eventsPerNode = 5
	// inParallel is how many requests the baselines have under way.
	inParallel = 8
	deployer   = "deployer"
)

func forEach(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inParallel)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func poolName(i int) string { return fmt.Sprintf("pool-%03d", i) }
func nodeName(i int) string {
	return fmt.Sprintf("ip-10-0-%d-%d.us-west-2.compute.internal", i/250, i%250)
}

func generalPurpose() []fixture.Requirement {
	return []fixture.Requirement{
		fixture.In(instancetype.KeyCategory, "c", "m", "r"),
		{Key: instancetype.KeyGeneration, Operator: "Gt", Values: []string{"2"}},
	}
}

// pool is as its user wrote it. Of every four, two get 726 types, one all 1,046, and one a few families.
func pool(i int) *unstructured.Unstructured {
	list := []fixture.Requirement{fixture.In("karpenter.sh/capacity-type", "spot", "on-demand"), fixture.In("kubernetes.io/os", "linux")}
	switch i % 4 {
	case 0, 1:
		list = append(list, generalPurpose()...)
	case 2:
		list = append(list, fixture.In(instancetype.KeyFamily, "m5", "m6i", "m7i", "r7a", "r8a"))
	}
	team := map[string]string{"example.com/team": poolName(i)}
	return fixture.NodePool{Name: poolName(i), Labels: team, TemplateLabels: team, Requirements: list}.Object()
}

func claim(i int) fixture.NodeClaim {
	labels := map[string]string{}
	for n := range 30 {
		labels[fmt.Sprint("example.com/instance-property-", n)] = "some-value"
	}
	types := []string{"m5.large", "m5.xlarge", "m6i.2xlarge", "m7i.4xlarge", "r7a.xlarge"}
	return fixture.NodeClaim{
		Name: fmt.Sprint("claim-", i), NodeName: nodeName(i), NodePool: poolName(i / nodesPerPool),
		InstanceType: types[i%len(types)], Labels: labels, Requests: fixture.PodENI,
	}
}

// claimObject lists 60 candidate types, as Karpenter's NodeClaims do.
func claimObject(i int) (*unstructured.Unstructured, error) {
	object := claim(i).Object()
	var candidates []any
	for n := range 60 {
		candidates = append(candidates, fmt.Sprintf("m%di.%dxlarge", n%8, n))
	}
	list := []any{map[string]any{"key": instancetype.KeyName, "operator": "In", "values": candidates}}
	return object, unstructured.SetNestedSlice(object.Object, list, "spec", "requirements")
}

// node has the 50 images that a kubelet reports at most, which make it about 17 KB as JSON.
func node(i int) *corev1.Node {
	facts := claim(i).Node()
	facts.PodENI = 18
	object := facts.Object()
	for n := range 50 {
		image := fmt.Sprintf("registry.example.com/some-team/some-service-number-%d", n)
		object.Status.Images = append(object.Status.Images, corev1.ContainerImage{
			Names: []string{image + "@sha256:" + strings.Repeat(fmt.Sprintf("%08d", i+n), 8), image + ":v1.23.4"}, SizeBytes: 1 << 28,
		})
	}
	return object
}

// event is the controller's: four notices and a word on the trunk for each node.
func event(i int) *corev1.Event {
	if i%eventsPerNode == 0 {
		return fixture.TrunkInitiated(nodeName(i/eventsPerNode), time.Now())
	}
	return fixture.VersionNotice(nodeName(i/eventsPerNode), "v1.7.15", time.Now())
}

func (r *run) populate() {
	r.deployAll()
	lab.Must(r.B, forEach(r.Context(), r.pools*nodesPerPool, func(ctx context.Context, i int) error {
		object, err := claimObject(i)
		if err != nil {
			return err
		}
		return r.cluster.Create(ctx, node(i), object)
	}))
	lab.Must(r.B, forEach(r.Context(), r.pools*nodesPerPool*eventsPerNode, func(ctx context.Context, i int) error {
		object := event(i)
		object.Name = fmt.Sprint("event-", i)
		return r.cluster.Create(ctx, object)
	}))
}
