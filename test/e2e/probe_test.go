package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/probe"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

var (
	nodeKind = corev1.SchemeGroupVersion.WithKind("Node")
	podKind  = corev1.SchemeGroupVersion.WithKind("Pod")
)

func TestProbeInAnEmptyCluster(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Operator: true, VPCController: lab.BeforeR8a})
	l.StartReplica()
	lab.Must(t, l.Create(t.Context(), lab.Policy(), fixture.NodePool{Name: "web"}.Object()))
	l.WaitReason(v1alpha1.ReasonVersionUnknown)

	t.Log("The probe tells the version, and the operator learns it too.")
	runProbe(t, l)
	waitObjects(t, l, nodeKind, 0)
	l.WaitHealthy(lab.BeforeR8a)

	t.Log("A killed probe leaves its Node, which the operator takes for neither an offender nor evidence.")
	killed := startUnansweredProbe(t, l)
	killed.Kill()
	signal(t, l.VPCController, syscall.SIGCONT)
	waitObjects(t, l, fixture.CNINodeKind, 1)
	l.EditPolicy(`{"replaceNodes": "Always"}`) // for a status that is newer than the Node
	l.WaitHealthy(lab.BeforeR8a)
	l.WaitStatus(t, func(s lab.Status) bool { return s.OffendingNodeCount == 0 && s.Controller.Exact })
	stored := lab.State("")
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	if state, err := resolve.ParseState([]byte(stored.Data[resolve.StateKey])); err != nil || len(state.Proven)+len(state.Rejected) > 0 {
		t.Errorf("the state is %+v, %v", state, err)
	}

	t.Log("The next probe deletes it.")
	if result := runProbe(t, l); len(result.Leftovers) != 1 {
		t.Errorf("it deleted the leftovers %v, want one", result.Leftovers)
	}

	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Logf("A probe deletes its Node after the signal %q.", sent)
		plugin := startUnansweredProbe(t, l)
		signal(t, plugin, sent)
		<-plugin.Done()
		if err := countObjects(t, l, nodeKind, 0); err != nil || !strings.Contains(plugin.Log(), "error: interrupted") {
			t.Fatalf("%v\n%s", err, plugin.Log())
		}
		signal(t, l.VPCController, syscall.SIGCONT)
	}

	t.Log("Kubernetes collects the rest.")
	start := time.Now()
	for _, kind := range []schema.GroupVersionKind{fixture.CNINodeKind, podKind} {
		waitObjects(t, l, kind, 0)
		t.Logf("No %s is left after %s.", kind.Kind, time.Since(start).Round(100*time.Millisecond))
	}
	if instances := l.AWS.Instances(); len(instances) > 0 {
		t.Errorf("EC2 has the instances %+v", instances)
	}
}

func runProbe(t *testing.T, l *lab.Lab) (result probe.Result) {
	t.Helper()
	start := time.Now()
	output, err := l.Exec(t.Context(), "", lab.Command{Path: lab.PluginProgram.Path(t), Args: []string{"probe", "-o", "json", "--timeout", lab.Timeout.String()}})
	lab.Must(t, err)
	t.Logf("It took %s.", time.Since(start).Round(time.Millisecond))
	if lab.Must(t, json.Unmarshal([]byte(output), &result)); result.Version != lab.BeforeR8a {
		t.Fatalf("the probe says %s", output)
	}
	return result
}

// startUnansweredProbe pauses the controller, and returns a probe that is waiting on its Node.
func startUnansweredProbe(t *testing.T, l *lab.Lab) *lab.Process {
	t.Helper()
	signal(t, l.VPCController, syscall.SIGSTOP)
	plugin := l.Run(lab.Command{Path: lab.PluginProgram.Path(t), Args: []string{"probe", "--timeout", lab.Timeout.String()}})
	lab.Must(t, plugin.WaitUntil(t.Context(), func() error { return countObjects(t, l, nodeKind, 1) }))
	return plugin
}

func signal(t *testing.T, process *lab.Process, sent syscall.Signal) {
	t.Helper()
	lab.Must(t, syscall.Kill(process.PID(), sent))
}

func waitObjects(t *testing.T, l *lab.Lab, kind schema.GroupVersionKind, want int) {
	t.Helper()
	lab.Eventually(t, func() error { return countObjects(t, l, kind, want) })
}

func countObjects(t *testing.T, l *lab.Lab, kind schema.GroupVersionKind, want int) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	err := l.Client.List(t.Context(), list)
	if len(list.Items) != want {
		err = errors.Join(err, fmt.Errorf("there are %d of %s, want %d", len(list.Items), kind.Kind, want))
	}
	return err
}
