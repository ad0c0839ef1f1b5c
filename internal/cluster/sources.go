package cluster

import (
	"context"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Load fills the cache once, but for the Leases. What could not be read is left in each table's Err.
func (c *Client) Load(ctx context.Context, cache *Cache) {
	each(c.sources(cache), func(s source) { _, _ = s.load(ctx) })
}

// Follow keeps the cache current until the context ends. It outlasts missing CRDs and permissions.
func (c *Client) Follow(ctx context.Context, cache *Cache) {
	leases := newFeed("the operators' Leases", c.dynamic.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")),
		"metadata.name="+LeaseName, 0, cache.Leases, decodeLease)
	leases.key = metav1.Object.GetNamespace
	each(append(c.sources(cache), leases), func(s source) { s.follow(ctx) })
}

func each(sources []source, run func(source)) {
	var group sync.WaitGroup
	for _, s := range sources {
		group.Go(func() { run(s) })
	}
	group.Wait()
}

// The page sizes keep each decoded page to about a megabyte.
func (c *Client) sources(cache *Cache) []source {
	return []source{
		customFeed(c, "TrunkCompatibilityPolicies", Policies, 50, cache.Policies, DecodePolicy),
		customFeed(c, "NodePools", NodePools, 20, cache.Pools, DecodeNodePool),
		customFeed(c, "NodeClaims", NodeClaims, 50, cache.Claims, DecodeNodeClaim),
		newFeed("Nodes", c.core.Nodes(), "", 50, cache.Nodes, func(node *corev1.Node) (*resolve.Node, error) {
			c.inspect(node)
			return new(DecodeNode(node)), nil
		}),
		newFeed("the controller's events", c.core.Events(metav1.NamespaceDefault), "source="+ControllerComponent, 500, cache.Events,
			func(event *corev1.Event) (fact *resolve.Event, _ error) {
				c.inspect(event)
				if decoded, ok := DecodeEvent(event); ok {
					fact = &decoded
				}
				return fact, nil
			}),
		newFeed("the namespace "+metav1.NamespaceSystem, c.core.Namespaces(), "metadata.name="+metav1.NamespaceSystem, 0, cache.Identity,
			func(namespace *corev1.Namespace) (*string, error) { return new(string(namespace.UID)), nil }),
		c.documentFeed(StateConfigMap, StateKey, cache.State),
		c.documentFeed(CatalogConfigMap, CatalogKey, cache.Catalog),
	}
}

func (c *Client) inspect(object runtime.Object) {
	if c.Inspect != nil {
		c.Inspect(object)
	}
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newFeed[L runtime.Object, O object, F any](
	what string, from listWatcher[L], selector string, pageSize int64, table *Table[F], decode func(O) (*F, error),
) *feed[O, F] {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return from.List(ctx, options)
	}
	return &feed[O, F]{what: what, table: table, pageSize: pageSize, selector: selector, key: metav1.Object.GetName, list: list, watch: from.Watch, decode: decode}
}

func customFeed[F any](
	c *Client, what string, resource schema.GroupVersionResource, pageSize int64, table *Table[F], decode func(*unstructured.Unstructured) (F, error),
) source {
	return newFeed(what, c.dynamic.Resource(resource), "", pageSize, table, func(object *unstructured.Unstructured) (*F, error) {
		c.inspect(object)
		row, err := decode(object)
		return &row, err
	})
}

func (c *Client) documentFeed(name, key string, table *Table[Document]) source {
	return newFeed("the ConfigMap "+c.Namespace+"/"+name, c.core.ConfigMaps(c.Namespace), "metadata.name="+name, 0, table,
		func(object *corev1.ConfigMap) (*Document, error) { return new(decodeDocument(object, key)), nil })
}
