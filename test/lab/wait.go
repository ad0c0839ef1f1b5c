package lab

import (
	"context"
	"fmt"
	"time"
)

// Timeout is how long to wait for something that should take a moment. It is generous
// because it matters only on a loaded machine or when a test is about to fail.
const Timeout = 5 * time.Minute

const pollInterval = 100 * time.Millisecond

// Wait calls check until it returns nil. After Timeout, or when the context ends, it
// returns check's last error.
func Wait(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("gave up after %s", Timeout))
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(pollInterval):
		}
	}
}

// Eventually fails the test unless check returns nil within Timeout.
func Eventually(t T, check func() error) {
	t.Helper()
	Must(t, Wait(t.Context(), check))
}
