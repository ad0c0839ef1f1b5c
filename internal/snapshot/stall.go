package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// SilenceLimit is how long the API server may send nothing. Tests shorten it.
var SilenceLimit = 30 * time.Second

// requestLimit ends an answer that trickles in for ever. The API server itself ends a request after a minute.
const requestLimit = 5 * time.Minute

// ErrStalled is in the error of a request that we gave up on.
var ErrStalled = errors.New("the API server")

// noLimit is a time limit that never runs out.
const noLimit = time.Duration(math.MaxInt64)

// timeoutTransport gives up on requests that stall. It returns only whole answers, so it suits no watch.
type timeoutTransport struct {
	next http.RoundTripper
	// first replaces silence for the request that shows whether there is a cluster. Timing it here leaves out the
	// time that a credential plugin takes.
	first, silence, total time.Duration
	// stalled has the error of each resource that the API server has not answered for.
	stalled *sync.Map
	gaveUp  func(resource string, cause error)
}

func (t timeoutTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	resource, reads := resourceOf(request.URL.Path), request.Method == http.MethodGet
	isFirst := resource == "version"
	if isFirst {
		t.silence = t.first
	}
	// A command may need a resource several times, and should wait for it only once.
	earlier, _ := t.stalled.Load(resource)
	if err, stalled := earlier.(error); stalled && reads {
		return nil, err
	}
	unfinished := fmt.Errorf("%w did not finish its answer in %s", ErrStalled, t.total)
	ctx, cancel := context.WithTimeoutCause(request.Context(), t.total, unfinished)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	silence := time.AfterFunc(t.silence, func() { giveUp(fmt.Errorf("%w sent nothing for %s", ErrStalled, t.silence)) })
	defer silence.Stop()

	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err == nil {
		// The body is read here, because client-go would log a stall in it and ask the user to retry.
		defer response.Body.Close()
		silence.Reset(t.silence)
		var body bytes.Buffer
		if _, err = body.ReadFrom(io.TeeReader(response.Body, onWrite(func() { silence.Reset(t.silence) }))); err == nil {
			response.Body = io.NopCloser(&body)
			return response, nil
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, ErrStalled) {
		if err = cause; reads && !isFirst {
			if _, known := t.stalled.LoadOrStore(resource, cause); !known {
				t.gaveUp(resource, cause)
			}
		}
	}
	return nil, err
}

// WrappedRoundTripper lets client-go reach the connections.
func (t timeoutTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

type onWrite func()

func (call onWrite) Write(data []byte) (int, error) {
	call()
	return len(data), nil
}

// resourceOf finds "pods" in /api/v1/namespaces/shop/pods/web, and "version" in /version. A gateway may add a prefix.
func resourceOf(path string) string {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if i := slices.Index(parts, "apis"); i >= 0 && len(parts) > i+3 {
		parts = parts[i+3:]
	} else if i := slices.Index(parts, "api"); i >= 0 && len(parts) > i+2 {
		parts = parts[i+2:]
	} else {
		return parts[len(parts)-1]
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		return parts[2]
	}
	return parts[0]
}
