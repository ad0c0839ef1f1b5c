package plan

import "github.com/samber/lo"

// filter allocates only for what it keeps, which is often little of a long list.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	return lo.Map(items, func(item T, _ int) U { return convert(item) })
}

// first returns the first item that fits, or nil.
func first[T any](items []*T, fits func(*T) bool) *T { return lo.FindOrElse(items, nil, fits) }
