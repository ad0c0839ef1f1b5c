package simulation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Where a pod may run is always the scheduler's own verdict on a node's labels.

const keyPool = "karpenter.sh/nodepool"

var (
	onePodENI = corev1.ResourceList{podENI: resource.MustParse("1")}

	// typesToCome stand for a further size of each family, and for further families.
	typesToCome = []string{"r8a.next", "m5.next", "c3.next", "i4i.next", "m9g.next", "t3.next", "c6g.next", "z1.next", "z1g.next"}
	everyType   = slices.Concat(instanceTypes, typesToCome)
)

// place is a node of some type in some pool. Without a pool, the node has none of Karpenter's labels.
type place struct{ pool, instanceType string }

// places has those that a pod may use.
type places map[place]bool

var everyNode = func() map[place]*corev1.Node {
	nodes := map[place]*corev1.Node{}
	add := func(at place, keys ...string) map[string]string {
		labels := map[string]string{}
		for _, key := range keys {
			labels[key], _ = label(key, at.instanceType)
		}
		nodes[at] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
		return labels
	}
	for _, name := range everyType {
		add(place{"", name}, keyType, keyArch)
		for _, pool := range []string{"web", "batch"} {
			add(place{pool, name}, keyType, keyArch, keyFamily)[keyPool] = pool
		}
	}
	return nodes
}()

func placesOf(spec corev1.PodSpec) places {
	found, required := places{}, nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec})
	for at, node := range everyNode {
		if must(required.Match(node)) {
			found[at] = true
		}
	}
	return found
}

// hasType reports whether one of the places is a node of Karpenter's with this type.
func (p places) hasType(name string) bool { return p[place{"web", name}] || p[place{"batch", name}] }

// demand is what a workload itself asks of a node.
type demand struct {
	text   string
	spec   corev1.PodSpec
	admits places
	// byTerm has the places of each alternative. Karpenter launches a node for one of them.
	byTerm []places
}

// namesArch reports whether the demand rests on architecture, which a type's name only suggests to the operator.
func (d *demand) namesArch() bool { return strings.Contains(d.text, "arm64") }

func newDemand(text string, selector map[string]string, terms ...[]requirement) *demand {
	d := &demand{text: text, spec: corev1.PodSpec{NodeSelector: selector}}
	var all []corev1.NodeSelectorTerm
	for _, list := range terms {
		var term corev1.NodeSelectorTerm
		for _, r := range list {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values})
		}
		all = append(all, term)
		d.spec, d.byTerm = withTerms(d.spec, all...), append(d.byTerm, placesOf(withTerms(d.spec, term)))
	}
	if d.admits = placesOf(d.spec); len(terms) == 0 {
		d.byTerm = []places{d.admits}
	}
	return d
}

func withTerms(spec corev1.PodSpec, terms ...corev1.NodeSelectorTerm) corev1.PodSpec {
	required := &corev1.NodeSelector{NodeSelectorTerms: terms}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	return spec
}

var anyNode = newDemand("any node", nil)

var demands = []*demand{
	anyNode, anyNode, anyNode, anyNode, anyNode,
	newDemand("pool batch", map[string]string{keyPool: "batch"}),
	newDemand("pool web", map[string]string{keyPool: "web"}),
	newDemand("family r8a", map[string]string{keyFamily: "r8a"}),
	newDemand("family m9g", map[string]string{keyFamily: "m9g"}),
	newDemand("m5.large", map[string]string{keyType: "m5.large"}),
	newDemand("arm64", map[string]string{keyArch: "arm64"}),
	newDemand("family m5 or r8a", nil, []requirement{in(keyFamily, "m5", "r8a")}),
	newDemand("any family but m5", nil, []requirement{{Key: keyFamily, Operator: "NotIn", Values: []string{"m5"}}}),
	newDemand("a node without a family", nil, []requirement{{Key: keyFamily, Operator: "DoesNotExist"}}),
	newDemand("m5.huge or m9g.large", nil, []requirement{in(keyType, "m5.huge", "m9g.large")}),
	newDemand("family m5, or else r8a.large", nil, []requirement{in(keyFamily, "m5")}, []requirement{in(keyType, "r8a.large")}),
}
