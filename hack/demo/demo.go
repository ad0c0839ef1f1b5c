package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// demo is to the lab what a test is: see lab.T.
type demo struct {
	ctx      context.Context
	failed   atomic.Bool
	cleanups []func()
}

func (d *demo) Helper()                  {}
func (d *demo) Context() context.Context { return d.ctx }
func (d *demo) Failed() bool             { return d.failed.Load() }
func (d *demo) Cleanup(f func())         { d.cleanups = append(d.cleanups, f) }

func (d *demo) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, "\n"+format+"\n", args...) }

// Errorf ignores what fails because of Ctrl-C.
func (d *demo) Errorf(format string, args ...any) {
	if d.ctx.Err() == nil {
		d.failed.Store(true)
		d.Logf("The demo failed: "+format, args...)
	}
}

func (d *demo) Fatalf(format string, args ...any) {
	d.Errorf(format, args...)
	runtime.Goexit()
}

// try runs f until it returns or calls Fatalf.
func (d *demo) try(f func()) {
	var done sync.WaitGroup
	done.Go(f)
	done.Wait()
}

func (d *demo) cleanUp() {
	for _, f := range slices.Backward(d.cleanups) {
		d.try(f)
	}
}
