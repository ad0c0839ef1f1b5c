package doctor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Demand is the unbound pods of one namespace that ask for the same.
type Demand struct {
	Namespace string
	Names     []string
	// Branches is the pod-eni that each asks for.
	Branches int
	requirements.Pod
	// SpreadsOverZones says that they have a hard topology spread constraint on the zone.
	SpreadsOverZones bool

	affinity nodeaffinity.RequiredNodeAffinity
}

// NewDemand returns what a pod asks of a node. It has no Names yet.
func NewDemand(pod *corev1.Pod, branches int) *Demand {
	d := &Demand{Namespace: pod.Namespace, Branches: branches, Pod: requirements.NewPod(&pod.Spec), affinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
	d.SpreadsOverZones = slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && requirements.NormalKey(c.TopologyKey) == requirements.KeyZone
	})
	return d
}

// findings gives each of the pods the same finding.
func (d *Demand) findings(severity Severity, message string, todo Fix) []Finding {
	message = "This pod in namespace " + d.Namespace + " is Pending. " + message
	findings := make([]Finding, len(d.Names))
	for i, name := range d.Names {
		findings[i] = Finding{Severity: severity, Object: "Pod/" + name, Message: message, Fix: todo, Cause: message}
	}
	return findings
}

// waitingForBranches lists the demands that ask for pod-eni.
func (p Pods) waitingForBranches() []*Demand {
	return slices.DeleteFunc(slices.Clone(p.Waiting), func(d *Demand) bool { return d.Branches == 0 })
}

// describePods gives "pod shop/web-1 is", or "3 pods, such as shop/web-1, are".
func describePods(demands []*Demand) string {
	count := lo.SumBy(demands, func(d *Demand) int { return len(d.Names) })
	first := demands[0].Namespace + "/" + demands[0].Names[0]
	if count == 1 {
		return "pod " + first + " is"
	}
	return text.Count(count, "pod") + ", such as " + first + ", are"
}

func (d *Demand) fitsNode(node *Node) bool {
	matches, _ := d.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}) // an invalid term matches nothing
	return matches && !node.Cordoned && d.Tolerates(node.Taints)
}
