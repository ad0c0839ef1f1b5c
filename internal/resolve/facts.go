// Package resolve works out which controller a cluster runs and which instance types that allows,
// from plain facts. It also defines the state in which those facts outlive the events that brought them.
package resolve

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

// ClockSkew is how far two components' clocks may differ.
const ClockSkew = time.Minute

// Node is what matters about a Node. It holds nothing that a heartbeat changes.
type Node struct {
	Name, InstanceType, NodePool, Region string
	Created                              time.Time
	// PodENI is the allocatable vpc.amazonaws.com/pod-eni: the only sign of a working trunk.
	PodENI int
	// PrivateIPv4 is what the controller gives a Windows node instead.
	PrivateIPv4 int
	Windows     bool
	// OtherCompute marks Auto Mode, Fargate and hybrid nodes, which have no trunk to judge.
	OtherCompute bool
	DoNotDisrupt bool
	// Tainted is when the node got our taint, or zero if it has none.
	Tainted time.Time
}

// Served reports whether the controller has given the node a trunk, or on Windows its addresses.
func (n Node) Served() bool { return n.PodENI > 0 || n.PrivateIPv4 > 0 }

// Moment orders events. Their times count in seconds, so the order of their writes settles a tie.
type Moment struct {
	Time     time.Time `json:"time"`
	Sequence uint64    `json:"sequence,omitempty"`
}

// Compare orders moments as cmp.Compare orders numbers.
func (m Moment) Compare(other Moment) int {
	return cmp.Or(m.Time.Compare(other.Time), cmp.Compare(m.Sequence, other.Sequence))
}

// After reports whether m is the later moment.
func (m Moment) After(other Moment) bool { return m.Compare(other) > 0 }

// Event is a notice of the controller's version, or its rejection of a node's type.
type Event struct {
	Node string
	At   Moment
	// Version is set on a notice.
	Version string
	// RejectedType is set on a rejection.
	RejectedType string
}

// The reasons of the controller's events that we learn from.
const (
	ReasonNotice      = "ControllerVersionNotice"
	ReasonUnsupported = "Unsupported"
)

// maxMessageLength is far above the controller's messages, and keeps the patterns cheap on forged ones.
const maxMessageLength = 1024

var (
	noticeMessage = regexp.MustCompile(`(?i)\bversion:?\s+(\S+)`)
	// "not supported for trunk interface" and "for Windows" are about types that the table does have.
	rejectionMessage = regexp.MustCompile(`(?i)\binstance type\s+(\S+)\s+is not (?:supported yet|yet supported)\b`)
)

// ParseEvent reads the message of one of the controller's events. ok is false when it tells nothing.
func ParseEvent(reason, message string) (event Event, ok bool) {
	if len(message) > maxMessageLength {
		return Event{}, false
	}
	switch reason {
	case ReasonNotice:
		version := strings.TrimRight(firstGroup(noticeMessage, message), ".,")
		if _, err := catalog.ParseVersion(version); err == nil {
			return Event{Version: version}, true
		}
	case ReasonUnsupported:
		if name := firstGroup(rejectionMessage, message); instancetype.ValidName(name) {
			return Event{RejectedType: name}, true
		}
	}
	return Event{}, false
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	return strings.Clone(lo.NthOrEmpty(pattern.FindStringSubmatch(text), 1))
}

// Rejects reports whether an event is a believable rejection of this very node. Names get reused, so an
// event from well before the node's creation is about another one.
func (e Event) Rejects(node Node) bool {
	return e.RejectedType != "" && e.Node == node.Name && e.RejectedType == node.InstanceType &&
		!node.Served() && !node.OtherCompute &&
		!e.At.Time.Before(node.Created.Add(-ClockSkew))
}

// PlatformObservation is the result of asking which platform the cluster is on.
type PlatformObservation struct {
	// AskedAt is when the question was put, and PreviousAt when it was last answered this well.
	AskedAt, PreviousAt time.Time
	// Platform is DescribeCluster's answer, if there was one.
	Platform catalog.Platform
	// ServerMinor is the API server's Kubernetes version, if it is an EKS one.
	ServerMinor string
	// Provisional says that AWS has yet to answer or fail.
	Provisional bool
}

// Observations are everything that can be seen at one time.
type Observations struct {
	// Cluster is the UID of the namespace kube-system, if that can be read.
	Cluster string
	Nodes   []Node
	Events  []Event
	// Awaited names the nodes whose NodeClaims wait for the controller.
	Awaited  []string
	Platform PlatformObservation
	Now      time.Time
}
