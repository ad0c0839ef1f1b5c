package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// Each visits the objects of a list, and returns the list's resource version. It holds two pages at most: the
// next one is fetched while visit is busy. A page has options.Limit objects, or else 500.
func Each[O, L runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(O) error,
) (string, error) {
	var resourceVersion string
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := list(ctx, options)
		if listed, ok := runtime.Object(page).(metav1.ListInterface); ok && err == nil {
			resourceVersion = listed.GetResourceVersion()
		}
		return page, err
	})
	pages.PageBufferSize = 0
	err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
		object, ok := item.(O)
		if !ok {
			return fmt.Errorf("the API server sent a %T", item)
		}
		return visit(object)
	})
	if err != nil {
		return "", err
	}
	return resourceVersion, nil
}
