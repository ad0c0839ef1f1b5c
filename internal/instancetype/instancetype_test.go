package instancetype

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatANameShows(t *testing.T) {
	for name, want := range map[string]string{
		"r8a.xlarge":          "r8a xlarge r 8 amd64 amd",
		"c7i-flex.large":      "c7i-flex large c 7 amd64 intel",
		"c8gn.metal-24xl":     "c8gn metal-24xl c 8 arm64 aws",
		"a1.large":            "a1 large a 1 arm64 aws",
		"is4gen.large":        "is4gen large is 4 arm64 aws",
		"g5.xlarge":           "g5 xlarge g 5 amd64 intel,amd",
		"g5g.xlarge":          "g5g xlarge g 5 arm64 aws",
		"p6e-gb200.36xlarge":  "p6e-gb200 36xlarge p 6 arm64 nvidia",
		"u-6tb1.metal":        "u-6tb1 metal u 1 amd64 intel",
		"u7in-16tb.224xlarge": "u7in-16tb 224xlarge u 7 amd64 intel",
		"mac-m4.metal":        "mac-m4 metal   arm64 apple",
	} {
		p := new(Table).Get(name)
		if got := strings.Join([]string{p.Family, p.Size, p.Category, p.Generation, p.Architecture, strings.Join(p.CPUMakers, ",")}, " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestATableStaysAsItWasWhenTypesAreAdded(t *testing.T) {
	small := new(Table).With("m5.xlarge", "c5.large", "m5.xlarge")
	large := small.With("m5.large", "c5.large")
	if got := Names(large.All()); !slices.Equal(got, []string{"c5.large", "m5.large", "m5.xlarge"}) || large.FamilySize("m5") != 2 {
		t.Errorf("the larger table has %v", got)
	}
	if i, _ := small.Index("m5.xlarge"); i != 1 || small.Has("m5.large") || small.Get("c5.large") != large.Get("c5.large") {
		t.Errorf("the smaller table has %v", Names(small.All()))
	}
}
