package manifest

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// allocated returns how many bytes work allocates.
func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc) //nolint:gosec // far below the largest int
}

func TestAnUnrelatedFileIsNotParsed(t *testing.T) {
	for _, tc := range []struct {
		path, value string
		isJSON      bool
	}{{".", "a", false}, {"data.yaml", "a", false}, {".", "1", true}} {
		text := "[" + strings.Repeat(tc.value+",", maxUnrelatedSize) + "1]\n"
		inFolder(t, map[string]string{"data.yaml": text})
		var files []*File
		var err error
		if size := allocated(func() { files, err = new(Reader).Read(tc.path) }); size > 20*len(text) {
			t.Errorf("reading %s, of %d bytes, allocated %d", tc.path, len(text), size)
		}
		must(t, err)
		edited, err := files[0].Edit(nil)
		must(t, err)
		if string(edited.Data) != text || files[0].IsJSON() != tc.isJSON {
			t.Errorf("%+v: the text or the format changed", tc)
		}
	}
}

func TestAFileThatWouldOutgrowTheLimitIsRefusedEarly(t *testing.T) {
	types := make([]string, 1000)
	for i := range types {
		types[i] = fmt.Sprintf("m5.%0100dxlarge", i)
	}
	// With their entries, these pools are ten times the limit.
	text := list(slices.Repeat([]string{emptyPool}, 10*MaxFileSize/(len(types)*len(types[0])))...)
	var err error
	size := allocated(func() { _, err = edit(text, allow(types...)) })
	if err == nil || !strings.Contains(err.Error(), "would grow beyond the limit of 32 MiB") || size > 20*MaxFileSize {
		t.Errorf("got %v after allocating %d MiB", err, size>>20)
	}
}

func TestMergeKeysWinAsInKubectl(t *testing.T) {
	f, err := parse("", []byte("{a: own, <<: [{a: first, b: first, c: first}, {b: second, d: second}], c: own}"))
	must(t, err)
	meant, err := f.docs[0].value()
	must(t, err)
	byKubectl, _ := meant.(map[string]any)
	for key, want := range map[string]string{"a": "first", "b": "first", "c": "own", "d": "second"} {
		if got := f.docs[0].root.get(key).scalar(); got != want || byKubectl[key] != want {
			t.Errorf("%s is %q, and kubectl reads %q; want %q", key, got, byKubectl[key], want)
		}
	}
}
