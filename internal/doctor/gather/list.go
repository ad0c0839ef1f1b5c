package gather

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"
)

const pageSize = 500

// each lists a page at a time, and fetches the next one while visit is busy.
func each[O, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), selector string, visit func(O) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	return pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: selector}, func(item runtime.Object) error {
		object, ok := item.(O)
		if !ok {
			return fmt.Errorf("the API server sent a %T", item)
		}
		return visit(object)
	})
}

// eachCustom decodes every object of a custom resource into the fields that T has.
func eachCustom[T any](ctx context.Context, g *Gatherer, resource schema.GroupVersionResource, visit func(*unstructured.Unstructured, T)) error {
	err := each(ctx, g.dynamic.Resource(resource).List, "", func(object *unstructured.Unstructured) error {
		var fields T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields); err != nil {
			return err
		}
		visit(object, fields)
		return nil
	})
	return explain(err, "list", resource.GroupResource())
}
