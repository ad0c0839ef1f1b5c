package doctor

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Demand is the unbound pods of one namespace that ask for the same.
type Demand struct {
	Namespace string
	Pods      []*Pod
	Wants
	requirements.Pod
	// SpreadsOverZones says that they have a hard topology spread constraint on the zone.
	SpreadsOverZones bool

	affinity nodeaffinity.RequiredNodeAffinity
}

// NewDemand returns what a pod asks of a node. It has no Pods yet.
func NewDemand(pod *corev1.Pod, wants Wants) *Demand {
	spreads := slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && requirements.NormalKey(c.TopologyKey) == requirements.KeyZone
	})
	asks, affinity := requirements.NewPod(&pod.Spec), nodeaffinity.GetRequiredNodeAffinity(pod)
	return &Demand{Namespace: pod.Namespace, Wants: wants, Pod: asks, SpreadsOverZones: spreads, affinity: affinity}
}

// findings gives each of the pods the same error.
func (d *Demand) findings(message string, todo Fix) []Finding {
	return lo.Map(d.Pods, func(pod *Pod, _ int) Finding {
		return pod.finding(Error, "This pod in namespace "+d.Namespace+" is Pending. "+message, todo, message+todo.Advice)
	})
}

func (d *Demand) selectsNode(node *Node) bool {
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}
	matches, _ := d.affinity.Match(object) // an invalid term matches nothing
	return matches
}

func (d *Demand) fitsNode(node *Node) bool {
	return !node.Cordoned && d.Tolerates(node.Taints) && d.selectsNode(node)
}

// waitingFor lists the demands that could use a node, if the controller served it.
func (f *Facts) waitingFor(node *Node) []*Demand {
	candidate := *node
	if claim := f.claimOf(node.Name); claim.Waiting() {
		// Karpenter expects any other taint to go while the node starts.
		candidate.Taints = f.pool(claim.NodePool).Pool.Taints
	}
	return filter(f.Pods.Value.Waiting, func(d *Demand) bool {
		needsNode := (node.Windows && d.WindowsAddress) || (!node.Windows && d.Branches > 0)
		return needsNode && d.fitsNode(&candidate)
	})
}

// strandedBy lists the demands for which an unserved node is to blame. A pod that has room elsewhere may wait for
// a volume, say, unless Karpenter counts on this node or the scheduler misses the controller's resource.
func (f *Facts) strandedBy(node *Node) []*Demand {
	const missed = "Insufficient vpc.amazonaws.com/"
	awaited := f.claimOf(node.Name).Waiting()
	return filter(f.waitingFor(node), func(d *Demand) bool {
		return awaited || !f.someNodeHasRoom(d) || strings.Contains(d.Pods[0].latestEvents().Scheduler, missed)
	})
}

// hasRoom reports whether a node has as many branch ENIs or Windows addresses free as a pod wants.
func (f *Facts) hasRoom(node *Node, wants Wants) bool {
	used := f.Pods.Value.ByNode[node.Name]
	branchesFit := wants.Branches == 0 || used.Branches+wants.Branches <= node.PodENI
	return branchesFit && (!wants.WindowsAddress || used.WindowsAddresses < node.PrivateIPv4)
}

// someNodeHasRoom reports whether a running node could take the pods, as far as the controller's resources go.
func (f *Facts) someNodeHasRoom(d *Demand) bool {
	return remember(f.indexed().hasRoom, d, func() bool {
		return slices.ContainsFunc(f.Nodes.Value, func(node *Node) bool { return f.hasRoom(node, d.Wants) && d.fitsNode(node) })
	})
}
