package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// file is a member of an archive or of a release.
type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// modTime is fixed, so that the same source gives the same archive.
var modTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func readFile(source, name string) (file, error) {
	content, err := os.ReadFile(source)
	return file{name: name, mode: 0o644, content: content}, err
}

func (b builder) tarGzip(files []file) ([]byte, error) {
	level := gzip.DefaultCompression
	if b.quick {
		level = gzip.NoCompression
	}
	var buffer bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&buffer, level)
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressor)
	// A runtime chooses the mode of a folder that the archive leaves out, and may shut a non-root user out.
	written := map[string]bool{".": true}
	var addFolder func(string) error
	addFolder = func(dir string) error {
		if written[dir] {
			return nil
		}
		written[dir] = true
		return errors.Join(addFolder(path.Dir(dir)),
			archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755, ModTime: modTime}))
	}
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: modTime}
		if err := errors.Join(addFolder(path.Dir(f.name)), archive.WriteHeader(header)); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), compressor.Close())
	return buffer.Bytes(), err
}
