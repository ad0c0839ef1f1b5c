package catalog

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestEmbeddedFacts(t *testing.T) {
	for version, want := range map[Version][2]int{{1, 7, 15}: {1030, 926}, {1, 7, 16}: {1063, 959}, {1, 8, 3}: {1423, 1320}} {
		release, _ := Embedded().Release(version)
		var got [2]int
		for name := range release.Table().Branches {
			if got[0]++; release.Trunks(name) {
				got[1]++
			}
		}
		if got != want {
			t.Errorf("%s knows and trunks %v types, want %v", version, got, want)
		}
	}
	for name, want := range map[string]string{"r8a.xlarge": "v1.7.16", "i4i.large": "v1.7.24", "t3.small": "v1.5.0"} {
		if first, _ := lo.Find(Embedded().Releases(), func(r *Release) bool { return r.Supports(name) }); first.Version.String() != want {
			t.Errorf("%s is first supported by %s, want %s", name, first.Version, want)
		}
	}
}

// The generator needs the network, so this is what shows that its output is current.
func TestEmbeddedMatchesTheGeneratorsInputs(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("../../hack/catalog/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	var versions []string
	for _, release := range Embedded().Releases() {
		versions = append(versions, release.Version.String())
	}
	var bounds []Bound
	if err := json.Unmarshal(read("platforms.json"), &bounds); err != nil {
		t.Fatal(err)
	}
	again, err := Embedded().Marshal()
	if err != nil || string(again) != embeddedController || !reflect.DeepEqual(bounds, Embedded().Bounds()) ||
		!slices.Equal(versions, strings.Fields(string(read("releases.txt")))) {
		t.Error("the embedded catalogue is not what the generator would write: run make catalog", err)
	}
}

func TestParseRefuses(t *testing.T) {
	release := func(body string) string { return `{"formatVersion":1,"releases":[` + body + `]}` }
	const good = `{"version":"v1.9.0","instanceTypeCount":1,"set":{"m5.large":9}}`
	for text, cause := range map[string]string{
		embeddedController[:5000]:                                 "truncated",
		strings.Repeat(" ", MaxBytes+1):                           "too large",
		`{"formatVersion":2,"releases":7}`:                        "newer format 2",
		`{"formatVersion":"1"}`:                                   `lacks "formatVersion": 1`,
		`{"releases":[]}`:                                         "formatVersion",
		release(""):                                               "1 to 500 releases",
		release(good + "," + good):                                "listed twice",
		release(strings.Replace(good, `:1,`, `:2,`, 1)):           "part of the catalogue is missing",
		release(strings.Replace(good, "m5.large", "m5 large", 1)): "not an instance type",
		release(strings.Replace(good, ":9", ":-1", 1)):            "cannot have -1",
		release(strings.Replace(good, "v1.9.0", "latest", 1)):     "not a controller version",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80s: got %v, want %q", text, err, cause)
		}
	}
}

func TestExtendAddsAndNeverOverrides(t *testing.T) {
	newest := Embedded().Newest().Version
	next := Version{newest.Major, newest.Minor + 1, 0}
	other, err := Facts{Controller: []Table{{Version: newest, Branches: map[string]int{"m5.large": 1}}, {Version: next, Branches: map[string]int{"zz9.large": 4}}}, Bounds: Embedded().Bounds()}.Build()
	if err != nil {
		t.Fatal(err)
	}
	extended, err := Embedded().Extend(other)
	if err != nil {
		t.Fatal(err)
	}
	kept, _ := extended.Release(newest)
	if !reflect.DeepEqual(kept.Table(), Embedded().Newest().Table()) || !extended.Newest().Trunks("zz9.large") || len(extended.Bounds()) != len(Embedded().Bounds()) {
		t.Errorf("got the releases up to %s, and %d bounds", extended.Newest().Version, len(extended.Bounds()))
	}
}
