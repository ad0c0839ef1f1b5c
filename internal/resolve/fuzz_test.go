package resolve_test

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

var fuzzNow = time.Date(2026, 2, 18, 9, 0, 0, 0, time.UTC)

// savedAndRead is a state as the next leader would find it.
func savedAndRead(t *testing.T, state resolve.State) ([]byte, resolve.State) {
	t.Helper()
	data, err := state.Marshal()
	if err != nil {
		t.Fatalf("the state cannot be saved: %v", err)
	}
	read, err := resolve.ParseState(data)
	if err != nil {
		t.Fatalf("the saved state cannot be read: %v\n%s", err, data)
	}
	return data, read
}

// Anyone who may create events can choose the message, and none may spoil the state.
func FuzzEvent(f *testing.F) {
	f.Add(true, "The node is managed by VPC resource controller version v1.7.15")
	f.Add(true, "Version: v1.7.15-eksbuild.1.")
	f.Add(true, "version \x1b[2J")
	f.Add(false, "The instance type r8a.xlarge is not supported yet by the vpc resource controller")
	f.Add(false, "The instance type t3.small is not supported for trunk interface (Security Group for Pods)")
	f.Fuzz(func(t *testing.T, notice bool, message string) {
		reason := resolve.ReasonUnsupported
		if notice {
			reason = resolve.ReasonNotice
		}
		event, ok := resolve.ParseEvent(reason, message)
		if (event.Version != "") != (ok && notice) || (event.RejectedType != "") != (ok && !notice) {
			t.Fatalf("%s was read as %+v, %t", reason, event, ok)
		}
		if !ok {
			return
		}
		if told := event.Version + event.RejectedType; !strings.Contains(message, told) || len(told) > 64 {
			t.Fatalf("%q was read as %q", message, told)
		}
		event.Node, event.At = "node", resolve.Moment{Time: fuzzNow}
		node := resolve.Node{Name: event.Node, InstanceType: event.RejectedType, Created: fuzzNow}
		_, state := savedAndRead(t, resolve.Learn(resolve.State{}, resolve.Observations{
			Events: []resolve.Event{event}, Nodes: []resolve.Node{node}, Now: fuzzNow,
		}))
		if _, rejected := state.Rejected[event.RejectedType]; state.Notice.Version != event.Version || rejected == notice {
			t.Fatalf("%+v was remembered as %+v", event, state)
		}
	})
}

func FuzzState(f *testing.F) {
	const longestError = 1024
	f.Add([]byte(`{"formatVersion":1,"platform":{"kubernetesVersion":"1.34","platformVersion":"eks.9"},"serverMinor":"1.34",
		"notice":{"version":"v1.7.15","firstSeen":"2026-02-18T08:00:00Z","at":{"time":"2026-02-18T08:00:00+01:00","sequence":7}},
		"proven":{"m8a.large":{}},"rejected":{"r8a.xlarge":{"node":"node","at":{"time":"2026-02-18T08:00:00Z"}}},
		"endedHolds":{"batch":["r8a.xlarge"]},"deletions":["2026-02-18T08:00:00.5Z"]}`))
	f.Add([]byte("\ufeff" + `{"formatVersion":1}`))
	f.Add([]byte(`{"formatVersion":2,"notice":[]}`))
	f.Add([]byte(`{"formatVersion":1,"platformSince":"2026-02-18T08:00:00+24:00"}`))
	f.Add([]byte(`{"formatVersion":1,"platformSince":"` + strings.Repeat("9", 2*longestError) + `"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		state, err := resolve.ParseState(data)
		if err != nil {
			if len(err.Error()) > longestError || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("the error is not one short line: %.2000q", err)
			}
			return
		}
		first, read := savedAndRead(t, state)
		if second, _ := savedAndRead(t, resolve.Learn(read, resolve.Observations{Now: fuzzNow})); !bytes.Equal(first, second) {
			t.Fatalf("a restart that sees nothing changed the state from\n%s\nto\n%s", first, second)
		}
		savedAndRead(t, resolve.Learn(read, resolve.Observations{
			Now:      fuzzNow,
			Events:   []resolve.Event{{Version: "v1.7.16", At: resolve.Moment{Time: fuzzNow}}},
			Nodes:    []resolve.Node{{Name: "node", InstanceType: "r8a.xlarge", Created: fuzzNow, PodENI: 18}},
			Platform: resolve.PlatformObservation{AskedAt: fuzzNow, ServerMinor: "1.35"},
		}))
	})
}
