package catalog_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// longestError keeps an error fit for a status message, however large the input was.
const longestError = 1024

func checkErrorIsShortText(t *testing.T, err error) {
	t.Helper()
	if len(err.Error()) > longestError || strings.ContainsFunc(err.Error(), unicode.IsControl) {
		t.Fatalf("the error is not one short line: %.2000q", err)
	}
}

func FuzzVersion(f *testing.F) {
	f.Add("v1.7.15", "v1.7.9")
	f.Add("v1.7.15-eksbuild.1", "v1.7.15-3-gabc123")
	f.Add("v01.007.0+build", "1.7")
	f.Add("v1.7.15\n", "v9999999.0.0")
	f.Fuzz(func(t *testing.T, text, otherText string) {
		version, err := catalog.ParseVersion(text)
		if err != nil {
			checkErrorIsShortText(t, err)
			return
		}
		if len(text) > catalog.MaxVersionLength || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("accepted %q, which cannot stand in a status or a label", text)
		}
		if again, err := catalog.ParseVersion(version.String()); err != nil || again != version || !catalog.NamesTag(version.String()) {
			t.Fatalf("%q was written as %s, and read back as %s, %v", text, version, again, err)
		}
		if other, err := catalog.ParseVersion(otherText); err == nil {
			if order := version.Compare(other); order != -other.Compare(version) || (order == 0) != (version == other) {
				t.Fatalf("%s and %s are not ordered", version, other)
			}
		}
	})
}

func FuzzPlatform(f *testing.F) {
	f.Add("1.34", "eks.9", "1.34", "eks.10")
	f.Add("1.9", "", "1.10", "eks.1")
	f.Add("1.30", "eks-local-outposts.5", "2.0", "eks.0")
	f.Fuzz(func(t *testing.T, minorA, platformA, minorB, platformB string) {
		a := catalog.Platform{KubernetesVersion: minorA, PlatformVersion: platformA}
		b := catalog.Platform{KubernetesVersion: minorB, PlatformVersion: platformB}
		for _, platform := range []catalog.Platform{a, b} {
			if err := platform.Validate(); err != nil {
				checkErrorIsShortText(t, err)
				return
			}
		}
		if a.Compare(b) != -b.Compare(a) || !a.Follows(a) {
			t.Fatalf("%s and %s are not ordered", a, b)
		}
		if !a.Follows(b) {
			return
		}
		later, _ := catalog.Embedded().LowerBound(a)
		earlier, _ := catalog.Embedded().LowerBound(b)
		if later.AtLeast.Compare(earlier.AtLeast) < 0 {
			t.Fatalf("%s follows %s, but its bound %s is below %s", a, b, later.AtLeast, earlier.AtLeast)
		}
	})
}

func FuzzCatalog(f *testing.F) {
	f.Add([]byte(`{"formatVersion":1,
		"platformBounds":[{"atLeast":"v1.0.0","basis":"b","from":[{"kubernetesVersion":"1.30","platformVersion":"eks.2"}]}],
		"releases":[{"version":"v1.0.0","source":"s","instanceTypeCount":2,"set":{"m5.large":9,"t3.small":0}},
		{"version":"v1.1.0","instanceTypeCount":2,"removed":["m5.large"],"set":{"r8a.large":4}}]}`))
	f.Add([]byte("\ufeff" + `{"formatVersion":1,"releases":[{"version":"v2.0.0","instanceTypeCount":1,"set":{"a1.large":1}}]}`))
	f.Add([]byte(`{"formatVersion":2}`))
	f.Add([]byte(`{"formatVersion":` + strings.Repeat("9", 2*longestError) + `}`))
	f.Add([]byte(`{"formatVersion":1,"releases":[{"set":{"\u001b[2J\n":"x"}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := catalog.Parse(data)
		if err != nil {
			checkErrorIsShortText(t, err)
			return
		}
		if len(parsed.Releases()) > catalog.MaxReleases || len(parsed.InstanceTypes()) > catalog.MaxInstanceTypes {
			t.Fatalf("accepted %d releases of %d types", len(parsed.Releases()), len(parsed.InstanceTypes()))
		}
		for _, release := range parsed.Releases() {
			if found := parsed.From(release.Version); len(found) == 0 || found[0] != release {
				t.Fatalf("release %s cannot be looked up", release.Version)
			}
		}
		written, err := parsed.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		again, err := catalog.Parse(written)
		if err != nil {
			t.Fatalf("cannot read what was written: %v\n%s", err, written)
		}
		if !reflect.DeepEqual(again.Facts().Controller, parsed.Facts().Controller) || !reflect.DeepEqual(again.Bounds(), parsed.Bounds()) {
			t.Fatalf("a round trip changed the facts:\n%s", written)
		}
		extended, err := parsed.Extend(again)
		if err != nil {
			t.Fatal(err)
		}
		if same, err := extended.Marshal(); err != nil || !bytes.Equal(same, written) {
			t.Fatalf("adding a catalogue to itself changed it: %v\n%s", err, same)
		}
	})
}
