package plan

import (
	"iter"

	"github.com/samber/lo"
)

func filter[T any](items []T, keep func(T) bool) []T {
	return lo.Filter(items, func(item T, _ int) bool { return keep(item) })
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// first returns the first item that fits, or nil.
func first[T any](items []*T, fits func(*T) bool) *T { return lo.FindOrElse(items, nil, fits) }

func where[T any](items iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item := range items {
			if keep(item) && !yield(item) {
				return
			}
		}
	}
}

func some[T any](items iter.Seq[T], fits func(T) bool) bool {
	for range where(items, fits) {
		return true
	}
	return false
}
