package lab

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An API server takes seconds to start, so a test that passes hands its cluster on, emptied.
// A test that fails never does.

// builtInKinds are emptied between tests, and so is every custom resource. Namespaces stay,
// since only the controller manager could finish deleting one.
var builtInKinds = map[string][]string{
	"v1":                              {"ConfigMap", "Event", "Node", "Pod", "Secret", "Service", "ServiceAccount"},
	"apps/v1":                         {"DaemonSet", "Deployment"},
	"coordination.k8s.io/v1":          {"Lease"},
	"rbac.authorization.k8s.io/v1":    {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
	"admissionregistration.k8s.io/v1": {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"},
}

// reusableCluster is a cluster that knows what it held at the start.
type reusableCluster struct {
	*Cluster
	// settings are equal for clusters that can stand in for each other.
	settings string
	kinds    []schema.GroupVersionKind
	original map[types.UID]bool
}

var idle struct {
	sync.Mutex
	clusters []*reusableCluster
}

// borrowCluster returns a cluster that no other test uses until this one ends.
func borrowCluster(t T, opts Options) *Cluster {
	t.Helper()
	private := opts.Private || opts.runsWorkloads()
	settings := fmt.Sprint(opts.crds(), opts.RecentEtcd, opts.APIServerArgs, private)
	c := takeIdleCluster(settings)
	if c == nil {
		started, err := startCluster(t.Context(), opts)
		Must(t, err)
		c = &reusableCluster{Cluster: started, settings: settings}
	}
	t.Cleanup(func() {
		logIfFailed(t, c.apiServer)
		if private || c.altered || t.Failed() || c.empty(context.Background()) != nil {
			c.stop()
			return
		}
		idle.Lock()
		defer idle.Unlock()
		idle.clusters = append(idle.clusters, c)
	})
	if c.original == nil && !private {
		Must(t, c.noteOriginalObjects(t.Context(), opts))
	}
	return c.Cluster
}

func takeIdleCluster(settings string) *reusableCluster {
	idle.Lock()
	defer idle.Unlock()
	i := slices.IndexFunc(idle.clusters, func(c *reusableCluster) bool { return c.settings == settings })
	if i < 0 {
		return nil
	}
	c := idle.clusters[i]
	idle.clusters = slices.Delete(idle.clusters, i, i+1)
	return c
}

func stopIdleClusters() {
	idle.Lock()
	defer idle.Unlock()
	for _, c := range idle.clusters {
		c.stop()
	}
	idle.clusters = nil
}

func (c *reusableCluster) noteOriginalObjects(ctx context.Context, opts Options) error {
	for apiVersion, kinds := range builtInKinds {
		for _, kind := range kinds {
			c.kinds = append(c.kinds, schema.FromAPIVersionAndKind(apiVersion, kind))
		}
	}
	installed, err := readCRDs(opts.crds())
	if err != nil {
		return err
	}
	for _, crd := range installed.CRDs {
		c.kinds = append(c.kinds, schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind})
	}
	c.original = map[types.UID]bool{}
	for _, kind := range c.kinds {
		objects, err := c.addedObjects(ctx, kind)
		if err != nil {
			return err
		}
		for _, object := range objects {
			c.original[object.UID] = true
		}
	}
	return nil
}

func (c *reusableCluster) addedObjects(ctx context.Context, kind schema.GroupVersionKind) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	err := c.Client.List(ctx, list)
	return slices.DeleteFunc(list.Items, func(object metav1.PartialObjectMetadata) bool { return c.original[object.UID] }), err
}

// empty deletes what a test has added.
func (c *reusableCluster) empty(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var group errgroup.Group
	for _, kind := range c.kinds {
		group.Go(func() error {
			objects, err := c.addedObjects(ctx, kind)
			for _, object := range objects {
				if object.SetGroupVersionKind(kind); len(object.Finalizers) > 0 {
					return fmt.Errorf("%s %s has a finalizer", kind.Kind, object.Name)
				}
				if err := c.Client.Delete(ctx, &object, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
					return err
				}
			}
			return err
		})
	}
	return group.Wait()
}
