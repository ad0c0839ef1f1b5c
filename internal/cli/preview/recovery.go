package preview

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// drains reports whether the pool's stuck NodeClaims are deleted whatever runs on them.
func (p Pool) drains() bool { return p.Preview.After.Policy.StuckAction.Value == v1alpha1.StuckDelete }

// RecoverySteps has a sentence for each step that Recover would take, in their order. None of them evicts a pod.
func (p Pool) RecoverySteps(names int) (steps []string) {
	if n := len(p.RecreatedPods); n > 0 {
		steps = append(steps, fmt.Sprintf("Delete %s waiting for NodePool %s, so that %s made afresh with the affinity: %s.",
			text.Count(n, "Pending pod"), p.Name, text.Plural(n, "it is", "they are"), text.List(p.RecreatedPods, names)))
	}
	if n := len(p.TaintedNodes); n > 0 {
		steps = append(steps, fmt.Sprintf("Taint %s in NodePool %s with %s, so that Karpenter stops counting on %s: %s.",
			text.Count(n, "node"), p.Name, v1alpha1.NoTrunkTaint, text.Plural(n, "it", "them"), listClaims(p.TaintedNodes, names)))
	}
	if n := len(p.DeletedNodeClaims); n > 0 && !p.drains() {
		steps = append(steps, fmt.Sprintf("Delete %s in NodePool %s, if only DaemonSet and static pods run there: %s.",
			text.Count(n, "NodeClaim"), p.Name, listClaims(p.DeletedNodeClaims, names)))
	}
	if kept := lo.Reject(p.TaintedNodes, func(node Node, _ int) bool { return slices.Contains(p.DeletedNodeClaims, node) }); len(kept) > 0 {
		steps = append(steps, fmt.Sprintf("Keep %s in NodePool %s until the pods that run there have ended: %s.",
			text.Count(len(kept), "NodeClaim"), p.Name, listClaims(kept, names)))
	}
	if n := len(p.UntaintedNodes); n > 0 {
		steps = append(steps, fmt.Sprintf("Take the taint %s off %s in NodePool %s: %s.",
			v1alpha1.NoTrunkTaint, text.Count(n, "node"), p.Name, text.List(p.UntaintedNodes, names)))
	}
	return steps
}
