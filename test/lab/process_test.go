package lab_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestChildrenGetNoneOfTheUsersSettings(t *testing.T) {
	t.Setenv("AWS_PROFILE", "production")
	t.Setenv("KUBECONFIG", "production")
	p, err := lab.StartProcess(t.TempDir(), lab.Command{Path: "env"})
	lab.Must(t, err)
	<-p.Done()
	if env := p.Log(); strings.Contains(env, "=production") || !strings.Contains(env, "AWS_EC2_METADATA_DISABLED=true") {
		t.Errorf("the child's environment is:\n%s", env)
	}
}

// This test runs itself as the parent, whose child holds a FIFO open for as long as it lives.
func TestChildrenEndWhenTheirParentIsKilled(t *testing.T) {
	if fifo := os.Getenv("CHILD_FIFO"); fifo != "" {
		child, err := lab.StartProcess(filepath.Dir(fifo), lab.Command{
			Path: "sh", Args: []string{"-c", `exec sleep 600 >"$0"`, fifo},
		})
		lab.Must(t, err)
		fmt.Println("started")
		<-child.Done()
		return
	}

	fifo := filepath.Join(t.TempDir(), "fifo")
	lab.Must(t, syscall.Mkfifo(fifo, 0o600))
	parent, err := lab.StartProcess(filepath.Dir(fifo), lab.Command{
		Path: os.Args[0], Args: []string{"-test.run=" + t.Name()}, Env: []string{"CHILD_FIFO=" + fifo},
	})
	lab.Must(t, err)
	lab.Must(t, parent.WaitUntil(t.Context(), func() error {
		if !strings.Contains(parent.Log(), "started") {
			return errors.New("the child has not started")
		}
		return nil
	}))
	held, err := os.Open(fifo)
	lab.Must(t, err)
	defer func() { _ = held.Close() }()

	parent.Kill()
	ended := make(chan struct{})
	go func() {
		_, _ = io.ReadAll(held)
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(lab.Timeout):
		t.Error("the child outlived its parent")
	}
}

func TestAMissingToolSaysWhatToRun(t *testing.T) {
	if _, err := lab.Tool("absent"); err == nil || !strings.Contains(err.Error(), "make test-tools") {
		t.Errorf("got %v", err)
	}
}
