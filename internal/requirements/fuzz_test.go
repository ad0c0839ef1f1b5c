package requirements_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

func FuzzInstanceType(f *testing.F) {
	for _, name := range []string{"r8a.xlarge", "u-6tb1.112xlarge", "mac2-m2pro.metal", "p6e-gb200.36xlarge", "m7i.metal-24xl", "m5.*", "", requirements.Marker} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parsed := new(instancetype.Table).Get(name)
		if !instancetype.ValidName(name) {
			return
		}
		if problems := validation.IsValidLabelValue(name); len(problems) > 0 {
			t.Fatalf("Karpenter would refuse an entry with %q: %v", name, problems)
		}
		if parsed.Family+"."+parsed.Size != name || parsed.Family != instancetype.Family(name) ||
			!strings.HasPrefix(parsed.Family, parsed.Category) || !strings.Contains(parsed.Family, parsed.Generation) {
			t.Fatalf("%q was taken apart as %+v", name, parsed)
		}

		entry := &requirements.Entry{Operator: requirements.In, Types: []string{name}}
		if user, again, tidy := requirements.Split([]requirements.Requirement{entry.Requirement()}); len(user) > 0 || !tidy || !again.Equal(entry) {
			t.Fatalf("an entry with %q reads back as %+v", name, again)
		}
		own := requirements.NewSet([]requirements.Requirement{
			{Key: instancetype.KeyFamily, Operator: requirements.In, Values: []string{parsed.Family}},
			{Key: instancetype.KeySize, Operator: requirements.In, Values: []string{parsed.Size}},
			{Key: instancetype.KeyCPUMaker, Operator: requirements.Exists, MinValues: 1},
		}, nil)
		if why := own.Starvation(slices.Values([]*instancetype.Type{parsed}), slices.Values([]*instancetype.Type{})); !own.Matches(parsed) || (why.Cause != "") != parsed.IsMac() {
			t.Fatalf("a pool of its own family and size cannot launch %q: %v", name, why)
		}
	})
}
