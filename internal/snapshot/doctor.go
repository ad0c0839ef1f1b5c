package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trunkcompat/trunkcompat/internal/aws/awsconfig"
	"github.com/trunkcompat/trunkcompat/internal/aws/awsfacts"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/nodegroup"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// awsTimeout bounds all the calls to AWS together, since there are some for every group and role.
const awsTimeout = 2 * time.Minute

// DoctorFacts reads the rest of what the doctor's checks look at. A read that fails is recorded in its fact.
// followed may be nil.
func (s *Snapshot) DoctorFacts(ctx context.Context, planner *plan.Planner, followed *corev1.Pod) *doctor.Facts {
	f := &doctor.Facts{Planner: planner, WhyNoVersion: s.EKSErr}
	s.addCached(f)

	var machines []machine
	var reads sync.WaitGroup
	reads.Go(func() {
		scanner := planner.NewPodScanner(f.Pools.Value)
		s.addPods(ctx, f, scanner, followed)
		f.Planner = planner.WithPods(scanner.Result(s.PodWebhookWorks(ctx), f.Pods.Err))
	})
	reads.Go(func() { f.CNI = fact(s.cni(ctx)) })
	reads.Go(func() { f.CNINodes = fact(s.cniNodes(ctx)) })
	reads.Go(func() { f.Karpenter = fact(s.karpenter(ctx)) })
	reads.Go(func() { machines, f.Machines.Err = s.machines(ctx) })
	reads.Wait()
	s.addFromAWS(ctx, f, machines)
	return f
}

func (s *Snapshot) addCached(f *doctor.Facts) {
	c := s.Cache
	f.PoliciesErr = s.PoliciesErr()
	f.NodeEvents = fact(s.details.nodeEvents, explain(c.Events.Err(), "list", corev1.Resource("events")))
	if f.Nodes.Err = explain(c.Nodes.Err(), "list", corev1.Resource("nodes")); f.Nodes.Err == nil {
		f.Nodes.Value = slices.SortedFunc(maps.Values(s.details.nodes), func(a, b *doctor.Node) int { return cmp.Compare(a.Name, b.Name) })
	}
	f.Pools.Value, f.Pools.Err = c.AllFacts(), explain(c.Pools.Err(), "list", kube.NodePools.GroupResource())
	f.NodeClasses = fact(s.details.classes, explain(c.NodeClasses.Err(), "list", kube.NodeClasses.GroupResource()))
	f.KarpenterEventsErr = explain(c.PoolEvents.Err(), "list", corev1.Resource("events"))
	f.Claims.Err = explain(c.Claims.Err(), "list", kube.NodeClaims.GroupResource())
	// A NodeClaim need not belong to a pool.
	f.Claims.Value = c.FactsWith(plan.Pool{}, c.Claims.All()).Claims
}

// addFromAWS can look at subnets even without the cluster's name.
func (s *Snapshot) addFromAWS(ctx context.Context, f *doctor.Facts, machines []machine) {
	name, nameErr := s.Name(ctx)
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	s.options.Progress("Asking AWS about node groups, roles and subnets")
	client, err := awsfacts.Connect(ctx, awsfacts.Options{NodesRegion: s.Cache.Region()})
	unknown := func(why error) {
		f.NodeGroups, f.NodeRoles = doctor.Fact[[]nodegroup.Group]{Err: why}, doctor.Fact[[]doctor.Role]{Err: why}
		f.ClusterRole, f.CNIHasRole = doctor.Fact[doctor.Role]{Err: why}, doctor.Fact[bool]{Err: why}
	}
	unknown(cmp.Or(err, nameErr))
	if err != nil {
		if len(machines) > 0 {
			f.Machines.Err = err
		}
		return
	}
	f.Region = client.Region

	var calls sync.WaitGroup
	calls.Go(func() { f.Machines.Value = withSubnets(ctx, client, machines) })
	if nameErr == nil {
		calls.Go(func() { f.ClusterRole = fact(clusterRole(ctx, client, name, s.Host)) })
		calls.Go(func() { f.CNIHasRole = fact(s.cniHasRole(ctx, client, name, f.CNI)) })
		calls.Go(func() {
			listing := client.NodeGroups(ctx, name)
			f.NodeGroups.Value, f.NodeGroups.Err = listing.Groups, cmp.Or(listing.AutoScalingErr, listing.ManagedErr)
			f.NodeRoles.Value, f.NodeRoles.Err = nodeRoles(ctx, client, f)
		})
	}
	if calls.Wait(); errors.Is(f.ClusterRole.Err, awsconfig.ErrOtherCluster) {
		unknown(f.ClusterRole.Err)
	}
}

// eachCustom decodes every object of a custom resource into the fields that T has.
func eachCustom[T any](
	ctx context.Context, c *Cluster, resource schema.GroupVersionResource, visit func(*unstructured.Unstructured, T),
) error {
	_, err := kube.Each(ctx, c.Dynamic.Resource(resource).List, metav1.ListOptions{}, func(object *unstructured.Unstructured) error {
		var fields T
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields)
		if err == nil {
			visit(object, fields)
		}
		return err
	})
	return explain(err, "list", resource.GroupResource())
}

func fact[T any](value T, err error) doctor.Fact[T] {
	if err != nil {
		return doctor.Fact[T]{Err: err}
	}
	return doctor.Fact[T]{Value: value}
}

// explain names the permission or CRD that a read lacked.
func explain(err error, verb string, resource schema.GroupResource) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the permission to %s %s is missing", verb, resource)
	case apierrors.IsNotFound(err):
		return doctor.NotInstalled(fmt.Sprintf("the CRD %s is not installed", resource))
	default:
		return fmt.Errorf("cannot %s %s: %w", verb, resource, cmp.Or(errors.Unwrap(err), err))
	}
}
