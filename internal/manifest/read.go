package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// StdinName is the name of the file that "-" stands for.
const StdinName = "<stdin>"

// maxUnrelatedSize is the size of the largest named file that is parsed although it names none of our kinds.
const maxUnrelatedSize = 1 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// Reader reads files, each of them once however often it is named.
type Reader struct {
	// Stdin is read for "-".
	Stdin io.Reader

	files map[string]*File // by real path
}

// Read reads files, folders with their subfolders, and "-". It reports every bad file, not only the first.
func (r *Reader) Read(paths ...string) ([]*File, error) {
	var files []*File
	var problems []error
	add := func(path string, named bool) {
		if f, err := r.readFile(path, named); err != nil {
			problems = append(problems, err)
		} else {
			files = append(files, f)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			add(path, true)
			continue
		}
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
			switch {
			case err != nil:
				return fileProblem(filepath.Join(path, name), err)
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
				add(filepath.Join(path, name), false)
			}
			return nil
		})
		problems = append(problems, err)
	}
	return lo.Uniq(files), errors.Join(problems...)
}

// readFile reads one file. One that was only found in a folder may be anything, as long as it names none of our kinds.
func (r *Reader) readFile(path string, named bool) (*File, error) {
	name, id := StdinName, path
	if path != "-" {
		name, id = path, realPath(path)
	}
	if f := r.files[id]; f != nil {
		return f, nil
	}
	data, err := ReadAtMost(path, r.Stdin, MaxFileSize+1)
	if err != nil {
		return nil, fileProblem(name, err)
	}
	f, err := newFile(name, data)
	if err != nil {
		return nil, err
	}
	// Parsing a file that names none of our kinds serves only to tell the user what is wrong with it.
	if f.skipped = !mentionsOurKinds(f.src.text) && (!named || len(data) > maxUnrelatedSize); !f.skipped {
		if err := f.parse(); err != nil {
			return nil, err
		}
	}
	if r.files == nil {
		r.files = map[string]*File{}
	}
	r.files[id] = f
	return f, nil
}

// ReadAtMost reads a file, or stdin for "-", up to a number of bytes. An error leaves it to the caller to name the file.
func ReadAtMost(path string, stdin io.Reader, limit int64) ([]byte, error) {
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, withoutPath(err)
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, limit))
	return data, withoutPath(err)
}

func mentionsOurKinds(text string) bool {
	mentions := func(word string) bool { return strings.Contains(text, word) }
	return slices.ContainsFunc([]string{poolAPIVersion, poolKind, policyKind, requirementsPointer}, mentions)
}

// realPath returns path without its symbolic links, as far as they can be followed.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func fileProblem(name string, err error) error {
	return Position{File: name}.Errorf("%v", withoutPath(err))
}
