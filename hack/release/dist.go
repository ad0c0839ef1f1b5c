package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

var pluginPlatforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"},
}

// buildDist writes the release's files and any further ones, and only once all of them are built.
func (r release) buildDist(further ...func() (file, error)) error {
	targets, err := r.choose(pluginPlatforms)
	if err != nil {
		return err
	}
	files, err := r.pluginFiles(targets)
	if err != nil {
		return err
	}
	for _, build := range append([]func() (file, error){r.chartArchive, r.installManifest}, further...) {
		built, err := build()
		if err != nil {
			return err
		}
		files = append(files, built)
	}
	checksums := file{name: "checksums.txt"}
	for _, f := range files {
		checksums.content = fmt.Appendf(checksums.content, "%x  %s\n", sha256.Sum256(f.content), f.name)
	}

	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	for _, f := range append(files, checksums) {
		path := filepath.Join(r.out, f.name)
		if err := os.WriteFile(path, f.content, 0o644); err != nil {
			return err
		}
		fmt.Println("Wrote", path)
	}
	if r.image == nil {
		fmt.Println("The chart and install.yaml name an image that is in no registry. To name yours: make dist IMAGE=REGISTRY/trunkcompat")
	}
	return nil
}

// pluginFiles has goreleaser build the plugin's archives and krew manifest. It gets a folder of its own,
// because it wants an empty one and leaves other files there.
func (r release) pluginFiles(targets []platform) ([]file, error) {
	config, err := os.ReadFile(".goreleaser.yaml")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "trunkcompat-plugin-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	var names []string
	for _, target := range targets {
		names = append(names, target.os+"_"+target.arch)
	}
	settings := strings.NewReplacer("WORK_DIR", strconv.Quote(dir), "TARGETS", strings.Join(names, ","))
	// The first build for every platform can outlast the default of an hour.
	cmd := exec.CommandContext(context.Background(), "bin/goreleaser", "release", "--snapshot", "--timeout=24h", "--config=-")
	cmd.Env = append(os.Environ(), "RELEASE="+r.version, "LDFLAGS="+r.ldflags, "QUICK="+strconv.FormatBool(r.quick), "DOWNLOAD_URL="+r.downloadURL)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(settings.Replace(string(config))), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("goreleaser: %w", err)
	}

	archives, err := fs.Glob(os.DirFS(dir), plugin+"_"+r.version+"_*")
	if err != nil {
		return nil, err
	}
	var files []file
	for _, name := range archives {
		archive, err := readFile(filepath.Join(dir, name), name)
		if err != nil {
			return nil, err
		}
		files = append(files, archive)
	}
	krew, err := readFile(filepath.Join(dir, "krew", "trunkcompat.yaml"), "krew.yaml")
	return append(files, krew), err
}

// chartArchive packages a copy of the chart whose default image is the release's.
func (r release) chartArchive() (file, error) {
	dir, err := os.MkdirTemp("", "trunkcompat-chart-")
	if err != nil {
		return file{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	chart := filepath.Join(dir, "chart")
	if err := os.CopyFS(chart, os.DirFS(chartDir)); err != nil {
		return file{}, err
	}
	if err := r.retargetValues(filepath.Join(chart, "values.yaml")); err != nil {
		return file{}, err
	}
	if _, err := output("bin/helm", "package", chart, "--version", r.version[1:], "--app-version", r.version, "--destination", dir); err != nil {
		return file{}, err
	}
	return readFile(filepath.Join(dir, r.chartName()), r.chartName())
}

func (r release) chartName() string { return "trunkcompat-" + r.version[1:] + ".tgz" }

func (r release) retargetValues(path string) error {
	values, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	repository, tag := r.imageName()
	values, err = replace(values, "repository: "+localImage, "repository: "+strconv.Quote(repository), `tag: ""`, "tag: "+strconv.Quote(tag))
	if err != nil {
		return err
	}
	return os.WriteFile(path, values, 0o644) //nolint:gosec // the path is in our own temporary folder
}

func (r release) installManifest() (file, error) {
	manifest, err := output("bin/kustomize", "build", "config/default")
	if err == nil {
		manifest, err = r.retarget(manifest)
	}
	return file{name: "install.yaml", content: manifest}, err
}
