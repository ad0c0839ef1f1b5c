package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

// Only the Windows archive is a zip, and the packaging tests build for no other platform than the host's.
// An empty program stands in for the plugin, which takes minutes to compile for another platform.
func TestAZipHoldsItsFiles(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	err = errors.Join(
		os.Symlink(filepath.Join(root, "bin"), "bin"),
		os.Symlink(filepath.Join(root, ".goreleaser.yaml"), ".goreleaser.yaml"),
		os.CopyFS(".", fstest.MapFS{
			"go.mod":                     {Data: []byte("module standin")},
			"LICENSE":                    {Data: []byte("text")},
			"cmd/" + plugin + "/main.go": {Data: []byte("package main\nfunc main() {}")},
		}))
	if err != nil {
		t.Fatal(err)
	}

	files, err := release{version: "v1.2.3"}.pluginFiles([]platform{{"windows", "amd64"}})
	if err != nil {
		t.Fatal(err)
	}
	packed := files[0]
	if want := "kubectl-trunkcompat_v1.2.3_windows_amd64.zip"; packed.name != want {
		t.Fatalf("the first file is %s, want %s", packed.name, want)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed.content), int64(len(packed.content)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(archive, "LICENSE"); err != nil || string(got) != "text" {
		t.Errorf("LICENSE holds %q, %v", got, err)
	}
	if got, err := fs.ReadFile(archive, plugin+".exe"); err != nil || !bytes.HasPrefix(got, []byte("MZ")) {
		t.Errorf("%s.exe is no Windows program: %.8q, %v", plugin, got, err)
	}
}
