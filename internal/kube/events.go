package kube

import (
	"cmp"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// DecodeEvent reads a notice or a rejection. ok is false for every other event.
func DecodeEvent(event *corev1.Event) (fact resolve.Event, ok bool) {
	if event.Source.Component != ControllerComponent || event.InvolvedObject.Kind != "Node" {
		return resolve.Event{}, false
	}
	fact, ok = resolve.ParseEvent(event.Reason, event.Message)
	at, believable := believableTime(event)
	if !ok || !believable {
		return resolve.Event{}, false
	}
	fact.At = resolve.Moment{Time: at, Sequence: Sequence(event.ResourceVersion)}
	fact.Version, fact.RejectedType = shared(fact.Version), shared(fact.RejectedType)
	if fact.RejectedType != "" {
		fact.Node = event.InvolvedObject.Name
	}
	return fact, true
}

// EventTime returns when an event last happened.
func EventTime(event *corev1.Event) time.Time {
	return cmp.Or(lo.FromPtr(event.Series).LastObservedTime.Time,
		event.LastTimestamp.Time, event.EventTime.Time, event.FirstTimestamp.Time, event.CreationTimestamp.Time)
}

// believableTime is false for an event that claims to have happened after the API server stored it. It stays
// false once that time has come.
func believableTime(event *corev1.Event) (at time.Time, ok bool) {
	at = EventTime(event)
	if stored := lastWritten(event); !stored.IsZero() && at.After(stored) {
		return stored.UTC(), !at.After(stored.Add(resolve.ClockSkew))
	}
	return at.UTC(), true
}

func lastWritten(object metav1.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		last = lo.Latest(last, lo.FromPtr(entry.Time).Time)
	}
	return last
}

// NothingToLaunch selects the events in which Karpenter says that a NodePool has no instance type.
const NothingToLaunch = "source=karpenter,involvedObject.kind=NodePool,reason=NoCompatibleInstanceTypes"

// maxQuotedBytes is twice the longest of Karpenter's messages.
const maxQuotedBytes = 240

// PoolEvent is one of the events that NothingToLaunch selects.
type PoolEvent struct {
	resolve.PoolEvent
	Pool    string
	PoolUID types.UID
}

// DecodePoolEvent returns nil for an event that is dated in the future.
func DecodePoolEvent(event *corev1.Event) *PoolEvent {
	at, ok := believableTime(event)
	if !ok {
		return nil
	}
	fact := resolve.PoolEvent{At: at, Message: text.Clip(event.Message, maxQuotedBytes)}
	return &PoolEvent{fact, event.InvolvedObject.Name, event.InvolvedObject.UID}
}
