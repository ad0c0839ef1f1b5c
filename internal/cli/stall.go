package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// silenceLimit is how long the API server may send nothing. Tests shorten it.
var silenceLimit = 30 * time.Second

// requestLimit ends an answer that trickles in for ever. The API server itself ends a request after a minute.
const requestLimit = 5 * time.Minute

// errStalled is in the error of a request that we gave up on.
var errStalled = errors.New("the API server")

// patience says when to give up on one request. A zero limit is none.
type patience struct{ silence, total time.Duration }

// stalls remembers the resources that the API server has not answered for.
type stalls struct {
	mu         sync.Mutex
	byResource map[string]error
}

// note reports whether this is the resource's first stall.
func (s *stalls) note(resource string, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byResource[resource] != nil {
		return false
	}
	if s.byResource == nil {
		s.byResource = map[string]error{}
	}
	s.byResource[resource] = err
	return true
}

func (s *stalls) on(resource string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byResource[resource]
}

// unanswered lists the resources, as in "leases, pods". It is empty if nothing has stalled.
func (s *stalls) unanswered() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(s.byResource)), ", ")
}

// impatientTransport gives up on requests that stall. It returns only whole answers, so it suits no watch.
type impatientTransport struct {
	next     http.RoundTripper
	patience patience
	stalls   *stalls
	warnf    func(format string, args ...any)
}

func (t impatientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	resource, reads := resourceOf(request.URL.Path), request.Method == http.MethodGet
	// A command may need a resource several times, and should wait for it only once.
	if err := t.stalls.on(resource); reads && err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	silence := giveUpAfter(t.patience.silence, cancel, "sent nothing for")
	defer silence.stop()
	defer giveUpAfter(t.patience.total, cancel, "did not finish its answer in").stop()

	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err == nil {
		silence.restart()
		err = readWhole(response, silence)
	}
	if err == nil {
		return response, nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errStalled) {
		if err = cause; reads && t.stalls.note(resource, cause) {
			t.warnf("gave up on %s: %v; --request-timeout sets another limit", resource, cause)
		}
	}
	return nil, err
}

// WrappedRoundTripper lets client-go reach the connections.
func (t impatientTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// readWhole reads the body here, because client-go would log a stall in it and ask the user to retry.
func readWhole(response *http.Response, silence deadline) error {
	var body bytes.Buffer
	_, err := body.ReadFrom(io.TeeReader(response.Body, silence))
	_ = response.Body.Close() // all that matters has been read
	response.Body = io.NopCloser(&body)
	return err
}

// deadline cancels a request. The zero deadline never does.
type deadline struct {
	timer *time.Timer
	limit time.Duration
}

func giveUpAfter(limit time.Duration, cancel context.CancelCauseFunc, failure string) deadline {
	if limit <= 0 {
		return deadline{}
	}
	return deadline{time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w %s %s", errStalled, failure, limit)) }), limit}
}

func (d deadline) restart() {
	if d.timer != nil {
		d.timer.Reset(d.limit)
	}
}

func (d deadline) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}

// Write takes data as a sign of life.
func (d deadline) Write(data []byte) (int, error) {
	d.restart()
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
