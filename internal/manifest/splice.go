package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// splice replaces text[start:end].
type splice struct {
	start, end int
	text       string
}

// editor collects changes to a source's lists and maps.
type editor struct {
	*source
	splices []splice
	// known holds the splices, since pools that share a list through an anchor ask for the same change more than once.
	known map[splice]bool
	// asked counts the changes with their repeats, and added is the size of their new text without.
	asked, added int
}

// replace replaces text[start:end] with text, whose "\n" become the file's own line breaks.
func (e *editor) replace(start, end int, text string) {
	s := splice{start, end, strings.ReplaceAll(text, "\n", e.newline(start))}
	if e.asked++; !e.known[s] {
		e.splices, e.known[s], e.added = append(e.splices, s), true, e.added+len(s.text)
	}
}

func (e *editor) insert(offset int, text string) { e.replace(offset, offset, text) }

// apply returns text[start:end] with the changes made, or false if they contradict each other.
func (e *editor) apply(start, end int) (string, bool) {
	slices.SortStableFunc(e.splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	for _, s := range e.splices {
		if s.start < start || s.end < s.start || s.end > end {
			return "", false
		}
		out.WriteString(e.text[start:s.start] + s.text)
		start = s.end
	}
	return out.String() + e.text[start:end], true
}

// removeLines removes the lines from start's to end's. It takes the line break
// before them and not the one after, which a file's last line may lack.
func (e *editor) removeLines(start, end int) {
	e.replace(e.lineEnd(e.lines[max(0, e.line(start)-1)]), e.lineEnd(end), "")
}

// dash returns the offset of the "-" before a block list's item.
func (e *editor) dash(list *node, i int) int {
	if i == 0 {
		return list.body
	}
	return e.skipSpace(list.children[i-1].end)
}

// afterColon returns the offset just past the ":" before a map's value.
func (e *editor) afterColon(value *node) int { return min(e.skipSpace(value.key.end)+1, len(e.text)) }

// comma returns the offset of the "," after a child in brackets, if there is one.
func (e *editor) comma(child *node) (int, bool) {
	offset := e.skipSpace(child.end)
	return offset, e.at(offset) == ','
}

// remove removes some of a list's or map's children.
func (e *editor) remove(parent *node, children []*node) {
	inside := e.text[min(parent.body+1, parent.end):max(parent.body+1, parent.end-1)]
	if parent.flow && len(children) > 0 && len(children) == len(parent.children) && !strings.Contains(inside, "#") {
		e.replace(parent.body+1, parent.end-1, "")
		return
	}
	var lastKept *node
	for i, child := range parent.children {
		switch {
		case !slices.Contains(children, child):
			lastKept = child
		case parent.flow:
			e.removeFromFlow(child, lastKept, lo.Every(children, parent.children[i:]))
		case parent.kind == sequenceNode:
			e.removeLines(e.dash(parent, i), child.end)
		default:
			e.removeLines(child.key.start, child.end)
		}
	}
}

// removeFromFlow removes a child in brackets, and one comma. It is trailing if no child after it stays.
func (e *editor) removeFromFlow(child, lastKept *node, trailing bool) {
	start, end := child.outerStart(), child.end
	if comma, ok := e.comma(child); ok {
		end = comma + 1
	} else if lastKept != nil {
		comma, _ = e.comma(lastKept)
		e.replace(comma, min(comma+1, len(e.text)), "")
	}
	switch {
	case e.startsLine(start) && e.endsLine(end):
		e.removeLines(start, end)
	case trailing:
		e.replace(len(strings.TrimRight(e.text[:start], " \t")), end, "")
	default:
		e.replace(start, e.skipBlanks(end), "")
	}
}

// blockEnd returns where a new sibling goes after a block's last child, which ends at offset:
// past the comments that are indented deeper than column, since they belong to that child.
func (e *editor) blockEnd(offset, column int) int {
	end := e.lineEnd(offset)
	for {
		next := e.skipBlanks(e.nextLine(end))
		if e.at(next) != '#' || e.column(next) <= column {
			return end
		}
		end = e.lineEnd(next)
	}
}

// appendToFlow adds a last child to a list or map in brackets that has children already.
// write gets the child's indentation, and whether it has a line of its own.
func (e *editor) appendToFlow(parent *node, write func(indent string, ownLine bool) string) {
	last := parent.children[len(parent.children)-1]
	indent := e.indentation(last.outerStart())
	comma, trailingComma := e.comma(last)
	switch {
	case e.line(last.end) == e.line(parent.end-1) || !e.startsLine(last.outerStart()):
		e.insert(last.end, ", "+write(indent, false))
	case trailingComma && e.endsLine(comma+1):
		e.insert(e.lineEnd(comma), "\n"+indent+write(indent, true)+",")
	default:
		e.insert(last.end, ",")
		e.insert(e.lineEnd(last.end), "\n"+indent+write(indent, true))
	}
}
