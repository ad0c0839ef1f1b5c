package preview

import (
	"slices"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

func TestFamiliesComeInTheOrderOfTheirTypes(t *testing.T) {
	types := catalog.Embedded().InstanceTypes()
	if first, again := familiesOf(types), familiesOf(types); first[0] != "a1" || !slices.Equal(first, again) {
		t.Errorf("got %v, and then %v", first, again)
	}
}
