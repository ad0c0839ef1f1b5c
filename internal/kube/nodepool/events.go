package nodepool

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// The reasons of the operator's events.
const (
	EventEntryWritten     = "EntryWritten"
	EventEntryRemoved     = "EntryRemoved"
	EventEntryReverted    = "EntryReverted"
	EventHoldEnded        = "HoldEnded"
	EventPodRecreated     = "PodRecreated"
	EventNodeTainted      = "NodeTainted"
	EventNodeUntainted    = "NodeUntainted"
	EventNodeClaimDeleted = "NodeClaimDeleted"
)

// maxNoteBytes is the API server's limit on an event's message.
const maxNoteBytes = 1024

// Record puts an event on the pool. related may be nil.
func (p NodePool) Record(recorder events.EventRecorder, related runtime.Object, eventType, reason, note string) {
	regarding := &corev1.ObjectReference{
		APIVersion: kube.NodePools.GroupVersion().String(), Kind: "NodePool", Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion,
	}
	recorder.Eventf(regarding, related, eventType, reason, "Reconcile", "%s", text.Clip(note, maxNoteBytes))
}
