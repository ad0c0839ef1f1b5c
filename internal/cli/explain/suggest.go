package explain

import (
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// maxTypos is how many slips of the keyboard a suggestion may be away.
const maxTypos = 2

// nearestTypes returns the few types that are closest to what was typed, or some sizes if it is a family.
func nearestTypes(types []string, typed string) []string {
	var nearest []string
	best := maxTypos
	for _, name := range types {
		distance := maxTypos + 1
		if instancetype.Family(name) == strings.TrimRight(typed, ".*") {
			distance = 0
		} else if len(typed) <= len(name)+maxTypos {
			distance = edlib.OSADamerauLevenshteinDistance(typed, name)
		}
		if distance < best {
			best, nearest = distance, nil
		}
		if distance == best {
			nearest = append(nearest, name)
		}
	}
	slices.SortStableFunc(nearest, func(a, b string) int { return len(a) - len(b) })
	return nearest[:min(len(nearest), text.Few)]
}
