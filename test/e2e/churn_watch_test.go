package e2e_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	longestWait = time.Minute
	// A loop is loopLength nodes that never ran a pod, each launched within loopGap of the last one's end.
	// Fewer can come of scaling down just after a launch.
	loopLength = 4
	loopGap    = time.Minute
)

// churnWatch looks at the pods and instances once a second, and ends the test at a long wait or a loop.
type churnWatch struct {
	t     *testing.T
	l     *lab.Lab
	start time.Time
	// excusedUntil is when Karpenter can launch a node for pod-eni pods again.
	excusedUntil time.Time

	// running is how many pods ran at the last look, or -1 if one did not.
	running int
	// waits are the longest that each pod has waited without an excuse.
	waits map[types.UID]time.Duration
	// used and wasted are by node name.
	used   map[string]bool
	wasted map[string]wastedNode
}

// wastedNode ended without having run a pod.
type wastedNode struct {
	ended  time.Time
	inARow int
}

func newChurnWatch(t *testing.T, l *lab.Lab) *churnWatch {
	return &churnWatch{t: t, l: l, start: time.Now(), waits: map[types.UID]time.Duration{}, used: map[string]bool{}, wasted: map[string]wastedNode{}}
}

func (w *churnWatch) elapsed() time.Duration { return time.Since(w.start) }

func (w *churnWatch) logf(format string, args ...any) {
	w.t.Helper()
	w.t.Logf("%6s %s", w.elapsed().Round(time.Second), fmt.Sprintf(format, args...))
}

func (w *churnWatch) until(done func() bool) {
	for {
		w.lookAtPods()
		w.lookAtInstances()
		if done() {
			return
		}
		if w.elapsed() > *churnFor+lab.Timeout {
			w.fail("the workloads have not settled")
		}
		time.Sleep(time.Second)
	}
}

func (w *churnWatch) lookAtPods() {
	var pods corev1.PodList
	lab.Must(w.t, w.l.Client.List(w.t.Context(), &pods, client.InNamespace(metav1.NamespaceDefault)))
	w.running = len(pods.Items)
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning {
			w.used[pod.Spec.NodeName] = true
			w.waits[pod.UID] = max(w.waits[pod.UID], 0) // so that it is counted
			continue
		}
		w.running = -1
		waited := time.Since(pod.CreationTimestamp.Time)
		if _, needsTrunk := pod.Spec.Containers[0].Resources.Requests[fixture.PodENI]; needsTrunk {
			waited = min(waited, time.Since(w.excusedUntil))
		}
		w.waits[pod.UID] = max(w.waits[pod.UID], waited)
		if waited > longestWait {
			w.fail(fmt.Sprintf("pod %s has waited for %s: %+v", pod.Name, waited.Round(time.Second), pod.Status.Conditions))
		}
	}
}

func (w *churnWatch) lookAtInstances() {
	for _, instance := range instancesOf(w.l, churnName) {
		name := instance.DNSName()
		if _, noted := w.wasted[name]; noted || !instance.Terminated || w.used[name] {
			continue
		}
		node := wastedNode{ended: time.Now(), inARow: 1}
		for _, earlier := range w.wasted {
			// The next launch can come just before the last instance is seen to end.
			if gap := instance.Launched.Sub(earlier.ended); gap > -10*time.Second && gap < loopGap && node.ended.Sub(earlier.ended) > 5*time.Second {
				node.inARow = max(node.inARow, earlier.inARow+1)
			}
		}
		w.wasted[name] = node
		w.logf("an %s has ended without running a pod (%d in a row)", instance.Type.Name, node.inARow)
		if node.inARow >= loopLength {
			w.fail("nodes are launched and deleted in a loop")
		}
	}
}

func (w *churnWatch) fail(why string) {
	pods, _ := w.l.Kubectl(w.t.Context(), "get", "pods,nodeclaims", "-o", "wide")
	policy, _ := w.l.Kubectl(w.t.Context(), "get", "trunkcompat", "-o", "yaml")
	w.t.Fatalf("after %s, %s\n%s\n%s", w.elapsed().Round(time.Second), why, pods, policy)
}

func (w *churnWatch) summarize() {
	var longest time.Duration
	for _, waited := range w.waits {
		longest = max(longest, waited)
	}
	w.logf("%d pods were seen, and the longest wait was %s; %d nodes never ran a pod", len(w.waits), longest.Round(time.Second), len(w.wasted))
}
