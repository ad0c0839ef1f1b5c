package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// root is found at start-up, before a test can change the working directory.
var root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools", "install.sh")); err == nil {
			return dir
		}
	}
	return ""
}

// Path returns the absolute path of a file in the repository.
func Path(elem ...string) string {
	if root == "" {
		panic("lab: the working directory is not inside the trunkcompat repository")
	}
	return filepath.Join(root, filepath.Join(elem...))
}

// Tool returns the path of bin/NAME, or an error that says how to install it.
func Tool(name string) (string, error) {
	path := Path("bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", errNotInstalled(path)
	}
	return path, nil
}

func errNotInstalled(path string) error {
	return fmt.Errorf("%s is missing: run \"make test-tools\" in %s", path, root)
}

// Program is one of ours, by its folder in cmd/.
type Program string

// Our programs.
const (
	ManagerProgram Program = "manager"
	PluginProgram  Program = "kubectl-trunkcompat"
)

// built is written only before the tests start.
var built = map[Program]string{}

// Build brings programs in build/test up to date with their sources.
// "go test" does not know that a result depends on those: pass -count=1.
func Build(programs ...Program) (err error) {
	for _, program := range programs {
		if built[program], err = build(string(program)); err != nil {
			return err
		}
	}
	return nil
}

// Path returns where Build has put the program.
func (p Program) Path(t T) string {
	t.Helper()
	if built[p] == "" {
		t.Fatalf("%s is not built: pass it to lab.Main", p)
	}
	return built[p]
}

// build holds a lock, so that of the test packages that run side by side only the first links the program.
func build(name string) (string, error) {
	path := Path("build", "test", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}

	// Leaving out debugging information shortens the link.
	cmd := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-w", "-o", path, "./cmd/"+name)
	cmd.Dir = Path()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cmd/%s: %w\n%s", name, err, output)
	}
	return path, nil
}
