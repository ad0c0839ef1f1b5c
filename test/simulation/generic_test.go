package simulation

import "slices"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func where[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func every[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}
