package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// The actions that concern pods, and the settings that protect them.

func deployPod(w *world, t *rapid.T) {
	k := workload{
		kind:        pick(t, deployment, deployment, deployment, deployment, deployment, job, daemonSet, namesNode),
		wantsPodENI: pick(t, true, true, true, true, true, true, true, false),
		demand:      pick(t, demands...),
	}
	w.tell("a %s asks for %s (pod-eni: %t)", k.kind, k.demand.text, k.wantsPodENI)
	if pick(t, false, false, false, true) && w.podWebhookUp() {
		w.tell("its call to the webhook times out")
		w.podWebhookDown = true
		defer func() { w.podWebhookDown = false }()
	}
	w.createPod(k)
	p := w.pods[len(w.pods)-1]
	if pick(t, false, true) {
		p.object.Spec.NodeName = "some-node" // as the scheduler binds it
	}
}

// addPoolLater creates a pool between two lists of the pods, and perhaps after a pod that the last one missed.
func addPoolLater(w *world, t *rapid.T) {
	w.switchTo(v1alpha1.ProtectPods)
	deployPod(w, t)
	w.tell("30s pass, and pool batch is created anew")
	w.deletePool("batch")
	w.settle()
	w.wait(30 * time.Second)
	w.userWrites(newPool("batch", awsNodeClass).with())
}

func endPods(w *world, t *rapid.T) {
	i, how := pick(t, 0, 1, 2, 3), pick(t, "are restarted", "are restarted", "finishes", "is deleted")
	switch {
	case len(w.pods) == 0:
		w.tell("there are no pods")
	case how == "are restarted":
		w.tell("all pods are restarted")
		old := w.pods
		w.pods = nil
		for _, p := range old {
			w.createPod(p.workload)
		}
	case how == "finishes":
		w.tell("pod %d finishes", i%len(w.pods))
		finished := w.pods[i%len(w.pods)].object
		finished.Status.Phase, finished.ResourceVersion = corev1.PodSucceeded, "2"
	default:
		w.tell("pod %d is deleted", i%len(w.pods))
		w.pods = slices.Delete(w.pods, i%len(w.pods), i%len(w.pods)+1)
	}
}

func togglePodWebhook(w *world, _ *rapid.T) {
	w.podWebhookDown = !w.podWebhookDown
	w.tell("the pod webhook is down: %t", w.podWebhookDown)
}

func pickProtect(t *rapid.T) v1alpha1.Protect {
	return pick(t, v1alpha1.ProtectNodePools, v1alpha1.ProtectBoth, v1alpha1.ProtectPods, v1alpha1.ProtectPods)
}

func (w *world) editPolicies(edit func(*policySpec)) {
	for _, name := range slices.Sorted(maps.Keys(w.policies.rows)) {
		w.editPolicy(name, edit)
	}
}

// switchProtect changes protect in every policy. Now and then it passes through Pods, and a pod and
// a node for other pods come up meanwhile.
func switchProtect(w *world, t *rapid.T) {
	to, detour, instanceType := pickProtect(t), pick(t, false, true), pick(t, "r8a.large", "m9g.large", "m5.huge", "c3.large")
	if pick(t, false, true) {
		// Only Always would replace a node for which nothing else has changed.
		w.tell("policy a, and every other, is to have replaceNodes Always")
		w.editPolicy("a", func(*policySpec) {})
		w.editPolicies(func(spec *policySpec) { spec.ReplaceNodes = v1alpha1.ReplaceAlways })
		w.rested = w.settle() && w.healthy()
	}
	if !detour {
		w.switchTo(to)
		return
	}
	w.tell("every pod ends")
	w.pods = nil
	w.switchTo(v1alpha1.ProtectPods)
	deployPod(w, t)
	w.start(machine{pool: "web", instanceType: instanceType}, 1, false, onTime)
	w.rested = w.settle() && w.healthy()
	w.switchTo(to)
}

func (w *world) switchTo(protect v1alpha1.Protect) {
	w.tell("every policy is to protect %s", protect)
	w.editPolicies(func(spec *policySpec) { spec.Protect = protect })
	w.settle()
}

// strandPods launches a node for pod-eni pods, past the entry, under policies that hardly wait after a
// rejection. By chance, that much would seldom come together.
func strandPods(w *world, t *rapid.T) {
	wait, instanceType := pick(t, 0, 30*time.Second), pick(t, "r8a.large", "m5.large", "m9g.large", "m5.huge")
	f, forged := pick(t, onTime, onTime, never, late), pick(t, false, true)
	action, podWaits := pick(t, v1alpha1.StuckDelete, v1alpha1.StuckRecover), pick(t, true, true, true, false)
	w.tell("every policy is to %s %s after a rejection (a pod waits: %t)", action, wait, podWaits)
	if podWaits {
		w.createPod(workload{kind: pick(t, deployment, job), wantsPodENI: true, demand: anyNode})
	}
	w.editPolicies(func(spec *policySpec) {
		spec.StuckNodeClaims.Action, spec.StuckNodeClaims.AfterRefusal = action, &metav1.Duration{Duration: wait}
	})
	if p := w.manifests["web"]; p != nil {
		w.tell("pool web is applied without the entry")
		w.userWrites(p.with(p.users()...))
	}
	stranded := machine{pool: "web", instanceType: instanceType, wantsPodENI: true, trunkFails: true, occupied: pick(t, false, true)}
	stranded.doNotDisrupt = pick(t, "", "", "", "", "", "claim", "node", "pod")
	for _, m := range w.start(stranded, 1, false, f) {
		if forged {
			w.forgeRefusal(m)
		}
	}
	w.settle()
	w.tell("%s pass", wait+time.Second)
	w.wait(wait + time.Second)
}
