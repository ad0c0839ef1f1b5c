package manifest

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// poolEditor works out the changes to the text of one pool.
type poolEditor struct {
	*editor
	pool *Pool
	spec *node // spec.template.spec
	list *node // its requirements: a list, null or nil
}

func (e *editor) forPool(pool *Pool) poolEditor {
	spec := pool.templateSpec().resolve()
	return poolEditor{editor: e, pool: pool, spec: spec, list: spec.get("requirements").resolve()}
}

// setEntry makes entry the last requirement and the only one of ours. A nil entry removes ours.
func (e poolEditor) setEntry(entry *wantedEntry) {
	items := e.list.items()
	ours := slices.DeleteFunc(slices.Clone(items), func(n *node) bool { return !isOurs(n) })
	switch {
	case entry == nil:
		if len(ours) > 0 && len(ours) == len(items) && !e.list.flow && e.list.key != nil {
			e.insert(e.afterProperties(e.list), " []")
		}
	case len(ours) > 0 && ours[len(ours)-1] == items[len(items)-1]:
		if last := ours[len(ours)-1]; !entry.matches(last) {
			e.replaceEntry(last, entry)
		}
		ours = ours[:len(ours)-1]
	case len(items) > 0 && e.list.flow:
		e.appendToFlow(e.list, func(indent string, ownLine bool) string {
			return entry.format(e.flowStyle(indent, ownLine, items[len(items)-1]))
		})
	case len(items) > 0:
		e.appendToBlock(entry)
	default:
		e.startList(entry)
	}
	if len(ours) > 0 {
		e.remove(e.list, ours)
	}
}

// afterProperties returns the offset past a map value's colon, and its anchor if it has one.
func (e poolEditor) afterProperties(value *node) int {
	if value.start == value.body {
		return e.afterColon(value)
	}
	return value.start + max(0, strings.IndexAny(e.text[value.start:value.body]+" ", " \t\r\n"))
}

// dropAnnotations removes the annotations by which the operator would claim the entry.
func (e poolEditor) dropAnnotations() {
	field := e.pool.node.get("metadata").get("annotations")
	ours := lo.Compact(lo.Map(operatorAnnotations, func(key string, _ int) *node { return field.get(key) }))
	annotations := field.resolve()
	switch {
	case len(ours) == 0:
	case len(ours) < len(annotations.children):
		e.remove(annotations, ours)
	case field.flow || field.kind == aliasNode:
		e.remove(field.parent, []*node{field})
	default:
		e.removeLines(field.key.start, field.key.end)
		e.remove(annotations, ours)
	}
}

func (e poolEditor) replaceEntry(old *node, entry *wantedEntry) {
	if e.list.flow {
		e.replace(old.start, old.end, entry.format(e.flowStyle(e.indentation(old.start), e.startsLine(old.start), old)))
	} else {
		e.replace(old.start, old.end, entry.format(e.blockStyle(e.column(old.start), old)))
	}
}

func (e poolEditor) appendToBlock(entry *wantedEntry) {
	i := len(e.list.children) - 1
	last, dash := e.list.children[i], e.dash(e.list, i)
	gap := 2
	if e.line(last.start) == e.line(dash) {
		gap = max(gap, last.start-dash)
	}
	column := e.column(dash)
	e.insert(e.blockEnd(last.end, column), "\n"+spaces(column)+"-"+spaces(gap-1)+entry.format(e.blockStyle(column+gap, last)))
}

// startList adds the entry to requirements that are empty, null or missing.
func (e poolEditor) startList(entry *wantedEntry) {
	if e.list == nil && e.spec.flow || e.list != nil && e.list.parent.flow {
		e.startFlowList(entry)
		return
	}
	item := func(keyColumn int) string {
		column := keyColumn + e.listIndentation()
		return "\n" + spaces(column) + "- " + entry.format(e.blockStyle(column+len("- "), nil))
	}
	if e.list == nil {
		column := e.column(e.spec.body)
		e.insert(e.blockEnd(e.spec.end, column), "\n"+spaces(column)+"requirements:"+item(column))
		return
	}
	if e.list.key == nil {
		return // an alias of an item elsewhere; the check of the result reports it
	}
	end := e.afterProperties(e.list)
	if e.list.end > e.list.body {
		if strings.Contains(e.text[end:max(end, e.list.end)], "#") && e.list.flow {
			e.insert(e.list.body+1, entry.format(e.flowStyle(spaces(e.column(e.list.key.start)), false, nil)))
			return
		}
		e.replace(end, e.list.end, "")
		end = e.list.end
	}
	e.insert(e.lineEnd(end), item(e.column(e.list.key.start)))
}

func (e poolEditor) startFlowList(entry *wantedEntry) {
	list := func(indent string, ownLine bool) string {
		if s := e.flowStyle(indent+e.step(), ownLine, nil); s.expanded {
			return "[\n" + s.indent + entry.format(s) + "\n" + indent + "]"
		}
		return "[" + entry.format(e.flowStyle(indent, false, nil)) + "]"
	}
	field := func(indent string, ownLine bool) string {
		return e.flowStyle(indent, ownLine, nil).word("requirements") + ": " + list(indent, ownLine)
	}
	switch {
	case e.list != nil:
		start := e.list.outerStart()
		e.replace(e.list.body, e.list.end, list(e.indentation(start), e.startsLine(start)))
	case len(e.spec.children) > 0:
		e.appendToFlow(e.spec, field)
	default:
		e.insert(e.spec.body+1, field(e.indentation(e.spec.body), false))
	}
}

// blockStyle suits an item of a block list whose content starts at column, next to the item like.
func (e poolEditor) blockStyle(column int, like *node) style {
	return style{indent: spaces(column), step: e.step(), flow: like != nil && like.resolve().flow}
}

// flowStyle suits an item of a list in brackets, next to the item like.
func (e poolEditor) flowStyle(indent string, ownLine bool, like *node) style {
	root := e.pool.doc.root
	quoted := e.pool.doc.isJSON || e.at(e.spec.outerStart()) == '"'
	expanded := like == nil || len(like.children) == 0 || e.startsLine(like.children[0].outerStart())
	s := style{indent: indent, step: e.step(), flow: true, expanded: ownLine && expanded, quoted: quoted}
	s.oneLine = quoted && e.line(root.start) == e.line(root.end-1)
	return s
}

// step returns one level of the pool's own indentation.
func (e poolEditor) step() string {
	spec := e.pool.node.get("spec")
	outer, inner := e.indentation(spec.outerStart()), e.indentation(spec.get("template").outerStart())
	if strings.HasPrefix(inner, outer) && len(inner) > len(outer) {
		return inner[len(outer):]
	}
	return "  "
}

// listIndentation returns how far the pool's other block lists are indented from their keys.
func (e poolEditor) listIndentation() int {
	for queue := []*node{e.pool.node}; len(queue) > 0; queue = append(queue[1:], queue[0].children...) {
		if n := queue[0]; n.kind == sequenceNode && !n.flow && n.key != nil {
			return max(0, e.column(n.body)-e.column(n.key.start))
		}
	}
	return len(e.step())
}

func spaces(n int) string { return strings.Repeat(" ", n) }
