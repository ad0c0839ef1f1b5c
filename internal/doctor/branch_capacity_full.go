package doctor

import (
	"cmp"
	"fmt"
	"slices"
)

// branchCapacityFull finds nodes whose branch ENIs are all taken while a pod that could go there waits for one.
func branchCapacityFull(f *Facts) ([]Finding, error) {
	var findings []Finding
	// Full nodes explain a pod only if it has nowhere else to go.
	answers := map[*Demand]bool{}
	hasOtherWay := func(d *Demand) bool {
		return remember(answers, d, func() bool { return f.someNodeHasRoom(d) || f.somePoolCanLaunch(d) })
	}
	for i := range f.Nodes.Value {
		node := &f.Nodes.Value[i]
		if node.PodENI == 0 || f.hasRoom(node, Wants{Branches: 1}) {
			continue
		}
		waiting := f.waitingFor(node)
		if len(waiting) == 0 {
			continue
		}
		message := fmt.Sprintf("All %d branch ENIs of this %s are taken, and %s waiting for one.", node.PodENI, node.InstanceType, describePods(waiting))
		findings = append(findings, Finding{
			Severity: Warning,
			Object:   "Node/" + node.Name,
			Message:  message,
			Fix:      fix("Add nodes, use a larger type, or narrow the SecurityGroupPolicy so that fewer pods take a branch ENI."),
			Pods:     f.podsOf(slices.DeleteFunc(waiting, hasOtherWay)),
			Cause:    message,
		})
	}
	return findings, cmp.Or(f.Nodes.Err, f.Pods.Err)
}
