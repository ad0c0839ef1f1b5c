package preview

import (
	"slices"
	"testing"
)

func TestFamiliesAreSortedAndListedOnce(t *testing.T) {
	got := familiesOf([]string{"c7i-flex.large", "c7i.large", "c7i.xlarge", "r8a.large", "m99"})
	if want := []string{"c7i", "c7i-flex", "m99", "r8a"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
