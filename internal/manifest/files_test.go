package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inFolder makes a new folder with these files the current one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func readAndEdit(t *testing.T, paths ...string) []*Edited {
	t.Helper()
	files, err := new(Reader).Read(paths...)
	must(t, err)
	var all []*Edited
	for _, f := range files {
		edited, err := f.Edit(map[*Pool]*requirements.Entry{f.Pools[0]: someTypes})
		must(t, err)
		all = append(all, edited)
	}
	return all
}

var emptyPool = pool("requirements: []")

func TestReadingFoldersAndStdin(t *testing.T) {
	inFolder(t, map[string]string{
		"a.yaml": emptyPool, "sub/b.YML": emptyPool, "chart/service.yaml": "{{ end }}",
		"notes.txt": emptyPool, ".git/c.yaml": emptyPool,
	})
	must(t, os.Symlink("a.yaml", "link.yaml"))
	files, err := (&Reader{Stdin: strings.NewReader(emptyPool)}).Read(".", "a.yaml", "-", "-")
	must(t, err)
	var got []string
	for _, f := range files {
		for range f.Pools {
			got = append(got, f.Name)
		}
	}
	if want := []string{"a.yaml", filepath.Join("sub", "b.YML"), StdinName}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEveryBadFileIsReported(t *testing.T) {
	inFolder(t, map[string]string{"pools/a.yaml": emptyPool + "{{ end }}", "b.yaml": "{{ end }}"})
	_, err := (&Reader{Stdin: endless{}}).Read("pools", "b.yaml", "missing.yaml", "-")
	for _, want := range []string{"a.yaml:9: this is a template", "b.yaml:1: this is a template", "missing.yaml: no such file", "<stdin>: is larger than the limit of 32 MiB"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestWritingKeepsTheModeAndTheLink(t *testing.T) {
	inFolder(t, map[string]string{"real/a.yaml": emptyPool})
	must(t, os.Chmod("real/a.yaml", 0o754))
	must(t, os.Symlink("real/a.yaml", "link.yaml"))
	must(t, WriteInPlace(readAndEdit(t, "link.yaml")))

	if data, _ := os.ReadFile("real/a.yaml"); string(data) != pool("requirements:", ours("  ")) {
		t.Errorf("got\n%s", data)
	}
	if _, err := os.Readlink("link.yaml"); err != nil {
		t.Error(err)
	}
	first, err := os.Stat("real/a.yaml")
	must(t, err)
	if first.Mode() != 0o754 {
		t.Errorf("the mode is %v", first.Mode())
	}
	must(t, WriteInPlace(readAndEdit(t, "link.yaml")))
	if second, _ := os.Stat("real/a.yaml"); !os.SameFile(first, second) {
		t.Error("a file without a change was replaced")
	}
}

func TestNothingIsWrittenIfOneFileCannotBe(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": emptyPool, "b.yaml": emptyPool})
	edited := readAndEdit(t, ".")
	must(t, os.WriteFile("b.yaml", []byte("saved in an editor"), 0o600))
	if err := WriteInPlace(edited); err == nil || !strings.Contains(err.Error(), "b.yaml: was changed by something else") {
		t.Errorf("got %v", err)
	}
	data, _ := os.ReadFile("a.yaml")
	if left, _ := os.ReadDir("."); string(data) != emptyPool || len(left) != 2 {
		t.Errorf("left %v and\n%s", left, data)
	}
}

func TestJoinedFilesAreOneStream(t *testing.T) {
	inFolder(t, map[string]string{
		"a.json": asJSON(t, emptyPool, "\t"), "b.yaml": strings.TrimSpace(emptyPool), "c.yaml": forms["UTF-16LE"]("---\n" + emptyPool),
	})
	f, err := parse("", Join(readAndEdit(t, ".")))
	must(t, err)
	if len(f.Pools) != 3 {
		t.Errorf("found %d pools in\n%s", len(f.Pools), f.data)
	}
}
