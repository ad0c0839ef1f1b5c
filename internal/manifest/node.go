package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	sequenceNode
	mappingNode
	aliasNode
)

// node is a value and the place where it is written. The methods that look
// something up follow aliases and merge keys, and take a nil node.
type node struct {
	// The node is text[start:end]. Its content starts at body, after any anchor or tag.
	start, body, end int
	kind             nodeKind
	// flow is set on a list or map that is written in brackets.
	flow bool
	// null is set on a scalar that stands for nothing, and merge on the key "<<".
	null, merge bool
	value       string
	// children are a list's items or a map's values.
	children []*node
	// byKey is what fields returns, once it has been asked.
	byKey map[string]*node
	// key is set on a map's values.
	key    *node
	parent *node
	target *node // of an alias
}

func (n *node) resolve() *node {
	if n != nil && n.kind == aliasNode {
		return n.target
	}
	return n
}

func (n *node) is(kind nodeKind) bool { return n != nil && n.resolve().kind == kind }

// scalar returns a scalar's text, and "" for anything else.
func (n *node) scalar() string {
	if !n.is(scalarNode) || n.resolve().null {
		return ""
	}
	return n.resolve().value
}

// items returns a list's items.
func (n *node) items() []*node {
	if !n.is(sequenceNode) {
		return nil
	}
	return n.resolve().children
}

// get returns a map's value for key.
func (n *node) get(key string) *node { return n.fields()[key] }

// fields returns a map's values by key. As in kubectl, what is written last wins, a merge key too.
func (n *node) fields() map[string]*node {
	if !n.is(mappingNode) {
		return nil
	}
	if n = n.resolve(); n.byKey != nil {
		return n.byKey
	}
	n.byKey = make(map[string]*node, len(n.children))
	for _, child := range n.children {
		if !child.key.merge {
			n.byKey[child.key.scalar()] = child
			continue
		}
		// Of several maps that one key merges, the first wins.
		for _, merged := range slices.Backward(append([]*node{child}, child.items()...)) {
			maps.Copy(n.byKey, merged.fields())
		}
	}
	return n.byKey
}

// outerStart returns where a child starts, its key included.
func (n *node) outerStart() int {
	if n.key != nil {
		return n.key.start
	}
	return n.start
}

// locate returns the offset of as much of a field's path as exists.
func (n *node) locate(field string) int {
	for field = strings.TrimLeft(field, ".]"); field != ""; field = strings.TrimLeft(field, ".]") {
		field = strings.TrimPrefix(field, "[")
		// A label's key has dots of its own, so try the rest of the path first.
		step := strings.TrimSuffix(field, "]")
		if i := strings.IndexAny(field, ".[]"); n.get(step) == nil && i >= 0 {
			step = field[:i]
		}
		next := n.get(step)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items()) {
			next = n.items()[i]
		}
		if next == nil {
			break
		}
		n, field = next, field[len(step):]
	}
	return n.outerStart()
}

// path leads from a decoded document to one of its objects. It has an index for each list or List on the way.
type path []int

func (p path) index(i int) path { return append(slices.Clip(p), i) }

// in returns the value at the path, or nil.
func (p path) in(value any) any {
	for _, i := range p {
		if list, ok := value.(map[string]any); ok {
			value = list["items"]
		}
		items, _ := value.([]any)
		value = lo.NthOrEmpty(items, i)
	}
	return value
}
