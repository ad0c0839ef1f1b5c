package simulation

import (
	"context"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// Recover frees the pods that wait for a stuck node. It evicts nothing, and starts no loop.

const recoverGuards = "the guards on Recover"

// ownerTurn is an owner's one chance to have its pods made afresh for a stuck node.
type ownerTurn struct{ machine, owner string }

func (a ask) recovers() bool {
	return a.some(func(s reading) bool { return s.Spec.StuckNodeClaims.Action == v1alpha1.StuckRecover }) &&
		!a.some(func(s reading) bool { return s.Spec.StuckNodeClaims.Action == v1alpha1.StuckReport })
}

// waitsFor reports whether Karpenter counts on a machine for a pod.
func (p *pod) waitsFor(m *machine) bool {
	return p.needsTrunk() && p.pending() && m.waiting() && m.tainted.IsZero() && p.admits[place{m.pool, m.instanceType}]
}

// whyNotRecovered says what forbids Recover to act on a machine, or "".
func (w *world) whyNotRecovered(m *machine) string {
	p := w.manifests[m.pool]
	switch a := w.viewOf(w.leader).askOf(p); {
	case !a.recovers() || !a.mayOpen():
		return "its policies do not all ask for that, or cannot act"
	case !w.mayBeStuck(a.policies, m, true):
		return "it is not stuck"
	case !a.unsupported(m.instanceType):
		return "its type is not unsupported"
	case m.doNotDisrupt == "claim" || m.doNotDisrupt == "node":
		return "it is marked do-not-disrupt"
	case !slices.ContainsFunc(p.launchable(), func(name string) bool { return name != neverTrunks && !a.unsupported(name) }):
		return "its pool can launch no supported type"
	default:
		return ""
	}
}

// wouldLaunchAgain reports whether, without a stuck machine, its pool could launch an unsupported type for a known pod.
func (w *world) wouldLaunchAgain(m *machine) bool {
	p := w.manifests[m.pool]
	a := w.viewOf(w.leader).askOf(p)
	return slices.ContainsFunc(where(w.listed.pods, w.exists), func(candidate *pod) bool {
		return candidate.needsTrunk() && slices.ContainsFunc(where(p.launchesFor(candidate.admits), a.view.heardOf), a.unsupported)
	})
}

func (w *world) exists(p *pod) bool { return slices.Contains(w.pods, p) }

// Allowance: a taint and a Pending pod's deletion harm nothing that runs, so they go by the leader's watches.
func (a api) TaintNode(_ context.Context, name string, now time.Time) (bool, error) {
	w, m := a.w, a.w.machine(name)
	switch {
	case w.has(freshReadsFail):
		return false, errUnavailable
	case m == nil:
		return false, errNotFound
	case !m.tainted.IsZero() || m.hasPodENI:
		return false, nil
	case w.lagging():
	case w.whyNotRecovered(m) != "":
		w.breaks(recoverGuards, "%s was tainted, though %s", name, w.whyNotRecovered(m))
	case w.wouldLaunchAgain(m):
		w.breaks(neverWorse, "%s was tainted, and its pool can launch another such node", name)
	}
	m.tainted = now.Truncate(time.Second)
	w.reach(taintedNode)
	w.acted++
	w.publish(m)
	return reply(w, true)
}

func (a api) UntaintNode(_ context.Context, name string) (bool, error) {
	w, m := a.w, a.w.machine(name)
	switch {
	case w.has(freshReadsFail):
		return false, errUnavailable
	case m == nil:
		return false, errNotFound
	case m.tainted.IsZero():
		return false, nil
	}
	if v := w.viewOf(w.leader); !w.lagging() && !m.hasPodENI && (v.policiesUnread || v.askOf(w.manifests[m.pool]).recovers()) {
		w.breaks(failureIsInert, "%s lost its taint, though it has no trunk and Recover may still be asked for", name)
	}
	m.tainted = time.Time{}
	w.reach(untaintedNode)
	w.acted++
	w.publish(m)
	return reply(w, true)
}

func (a api) DeletePod(_ context.Context, id plan.PodIdentity) error {
	w := a.w
	i := slices.IndexFunc(w.pods, func(p *pod) bool { return string(p.object.UID) == id.UID })
	if i < 0 {
		return errNotFound
	}
	p := w.pods[i]
	if p.object.ResourceVersion != id.ResourceVersion {
		return errConflict
	}
	if !p.pending() || p.kind != deployment || !p.needsTrunk() {
		w.breaks(neverWorse, "the pod of a %s was deleted (Pending: %t)", p.kind, p.pending())
	}
	// A pod may have been scheduled, and a node tainted, since the list. So any stuck machine that suits the pod will do.
	reasons := where(w.machines, func(m *machine) bool {
		return m.waiting() && p.admits[place{m.pool, m.instanceType}] && w.whyNotRecovered(m) == "" && !w.turnsTaken[ownerTurn{m.name, p.owner}]
	})
	if len(reasons) == 0 && !w.lagging() {
		w.breaks(recoverGuards, "a pod was deleted that waits for no stuck node, or whose owner has had its turn")
	}
	w.pods = slices.Delete(w.pods, i, i+1)
	w.recreated = append(w.recreated, id.Name)
	if w.createPod(p.workload); w.pods[len(w.pods)-1].object.Spec.Affinity == nil && len(reasons) == 1 {
		w.turnsTaken[ownerTurn{reasons[0].name, p.owner}] = true
	}
	w.reach(recreatedPod)
	w.acted++
	_, err := reply(w, p)
	return err
}

// checkTaintsAtRest requires that a taint goes when its reason has.
func (w *world) checkTaintsAtRest(v view) {
	for _, m := range where(w.machines, func(m *machine) bool { return !m.tainted.IsZero() }) {
		if m.hasPodENI || !v.askOf(w.manifests[m.pool]).recovers() {
			w.breaks(usersOwn, "%s keeps its taint", m.name)
		}
	}
}

// letRecover gives the operator most of a minute.
func (w *world) letRecover() (settled bool) {
	for range 3 {
		w.settle()
		w.wait(plan.FreshPodList + time.Second)
	}
	return w.settle() && w.healthy()
}

// outageUnderDefaults is day one: a pod is stuck, perhaps beside healthy nodes of its type, and someone applies a
// policy with only a selector.
func outageUnderDefaults(w *world, t *rapid.T) {
	kind, healthy, occupied := pick(t, deployment, deployment, deployment, job), pick(t, 0, 2), pick(t, false, true)
	w.tell("every policy, pod and pool is deleted")
	for _, name := range []string{"a", "b", "c"} {
		w.policies.remove(name)
	}
	for _, name := range poolNames {
		w.deletePool(name)
	}
	w.pods = nil
	w.settle()
	w.userWrites(newPool("web", awsNodeClass).with())
	w.createPod(workload{kind: kind, wantsPodENI: true, demand: anyNode})
	w.start(machine{pool: "web", instanceType: "r8a.large"}, healthy, false, onTime)
	stuck := w.start(machine{pool: "web", instanceType: "r8a.large", wantsPodENI: true, occupied: occupied}, 1, false, onTime)
	w.tell("the pod of a %s waits, and policy a is applied with only a selector", kind)
	before := w.manifests["web"]
	w.editPolicy("a", func(*policySpec) {})
	if len(stuck) == 0 || !w.letRecover() {
		return
	}
	m, v := stuck[0], w.viewOf(w.leader)
	if replaced := w.replaced(before, w.manifests["web"]); len(replaced) > 0 && !v.unreadable {
		w.breaks(neverWorse, "the defaults have %s replaced", replaced[0].name)
	}
	version := v.read(&v.policies[0]).version
	if v.unreadable || !version.exact || version.text != "v1.7.15" || m.hasPodENI || len(v.state.Proven)+len(v.state.Rejected) != 1 {
		return
	}
	freed := !w.pods[0].waitsFor(m) && len(where(w.strandsOn(w.manifests["web"], w.pods[0].admits), v.catalogued)) == 0
	switch canFree := healthy == 0 || (kind == deployment && w.podWebhookUp()); {
	case canFree && !freed:
		w.breaks(closedByDefault, "after a minute under the defaults, the pod can still be stranded")
	case canFree && m.deleting == occupied:
		w.breaks(neverWorse, "the stuck node has other pods: %t, and is deleted: %t", occupied, m.deleting)
	case !canFree && (!m.tainted.IsZero() || m.deleting):
		w.breaks(neverWorse, "Karpenter is made to launch another stuck node")
	case canFree && healthy > 0:
		w.reach(freedBesideHeld)
	}
}
