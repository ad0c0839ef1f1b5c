package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// machine is a NodeClaim with its Node.
type machine struct {
	name, pool, instanceType string
	wantsPodENI              bool
	// trunkFails stands for any other reason why a supported node gets no trunk.
	trunkFails bool
	// doNotDisrupt is "claim", "node", "pod" or "".
	doNotDisrupt string
	// occupied says that an ordinary pod runs there.
	occupied bool

	created, joined, tainted time.Time
	hasPodENI, deleting      bool
	// invited is set for a node that ran while the operator itself had opened its pool, which replaceNodes Always must spare.
	// It is the situation that is reached when it is spared.
	invited situation
}

func (m *machine) initialized() bool { return !m.joined.IsZero() && (m.hasPodENI || !m.wantsPodENI) }

func (m *machine) waiting() bool { return m.wantsPodENI && !m.hasPodENI }

func (m *machine) healthy() bool { return !m.deleting && !m.waiting() }

func (m *machine) stuck(after time.Duration, now time.Time) bool {
	return m.waiting() && !m.deleting && !m.joined.IsZero() && now.Sub(m.joined) > after
}

// pods are those on the machine. None of them needs a trunk.
func (m *machine) pods() []plan.Pod {
	agent := plan.Pod{Workload: plan.Workload{Kind: plan.KindDaemonSet}, Needs: plan.NeedsNothing, Node: m.name, DoNotDisrupt: m.doNotDisrupt == "pod"}
	if m.occupied {
		return []plan.Pod{agent, {Workload: plan.Workload{Kind: string(deployment)}, Needs: plan.NeedsNothing, Node: m.name}}
	}
	return []plan.Pod{agent}
}

func (w *world) machine(name string) *machine {
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == name }); i >= 0 {
		return w.machines[i]
	}
	return nil
}

func (w *world) publish(m *machine) {
	claim := kube.NodeClaim{UID: types.UID(m.name), Claim: plan.Claim{
		Name: m.name, NodePool: m.pool, InstanceType: m.instanceType, Created: m.created, Registered: m.joined, Initialized: m.initialized(),
		Deleting: m.deleting, WantsPodENI: m.wantsPodENI, DoNotDisrupt: m.doNotDisrupt == "claim",
	}}
	if !m.joined.IsZero() {
		claim.NodeName = m.name
		node := resolve.Node{Name: m.name, NodePool: m.pool, InstanceType: m.instanceType, Created: m.joined, DoNotDisrupt: m.doNotDisrupt == "node"}
		if node.Tainted = m.tainted; m.hasPodENI {
			node.PodENI = 9
		}
		w.nodes.put(m.name, node, w.revision.next())
	}
	w.claims.put(m.name, claim, w.revision.next())
}

func (w *world) terminate(m *machine) {
	w.machines = slices.DeleteFunc(w.machines, func(other *machine) bool { return other == m })
	w.nodes.remove(m.name)
	w.claims.remove(m.name)
}

// fate is what becomes of the controller's events.
type fate string

const (
	onTime fate = "on time"
	late   fate = "late"
	twice  fate = "twice"
	never  fate = "never"
)

// event is one of the controller's events, or a forgery.
type event struct {
	*corev1.Event
	// version and refusedType are what the operator should take from it.
	version, refusedType string
}

func (w *world) notice(version string) *event {
	return &event{Event: fixture.VersionNotice("any", version, w.stamp()), version: version}
}

func (w *world) refusal(node, instanceType string) *event {
	return &event{Event: fixture.Rejection(node, instanceType, w.stamp()), refusedType: instanceType}
}

// manage is the controller setting up a node, which joins if it has not yet.
func (w *world) manage(m *machine, f fate) {
	if m.joined.IsZero() {
		m.joined = w.stamp()
	}
	w.emit(w.notice(w.controller.version), f)
	switch branches, known := w.controller.table().branches[m.instanceType]; {
	case !known:
		w.emit(w.refusal(m.name, m.instanceType), f)
	case branches == 0:
		w.emit(&event{Event: fixture.NoTrunk(m.name, m.instanceType, w.stamp())}, f)
	case !m.trunkFails && !m.hasPodENI:
		m.hasPodENI = true
		w.trunked[m.instanceType] = w.stamp()
	}
	w.publish(m)
}

func (w *world) emit(e *event, f fate) {
	w.misled = w.misled || f != onTime
	if f == onTime || f == twice {
		w.storeEvent(e)
	}
	if f == late || f == twice {
		w.lateEvents = append(w.lateEvents, e)
	}
}

func (w *world) storeEvent(e *event) {
	e.ResourceVersion = w.revision.next()
	e.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: w.stamp()}}}
	w.sawEvent(e)
	if fact, ok := kube.DecodeEvent(e.Event); ok {
		w.events.put(e.ResourceVersion, fact, e.ResourceVersion)
	}
}

// expire removes the events that were stored first.
func (w *world) expire(count int) {
	for _, c := range w.events.log {
		if _, stored := w.events.rows[c.name]; stored && count > 0 {
			count--
			w.sawExpiry(c.name)
			w.events.remove(c.name)
		}
	}
}
