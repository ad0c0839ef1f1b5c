package manifest

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// nodeOverhead is what a node counts towards MaxAliasSize besides its text.
const nodeOverhead = 16

// yamlReader builds nodes from the YAML library's, which know only where they start.
type yamlReader struct {
	doc         *document
	src         *source
	aliasBudget *int
	anchors     map[*yaml.Node]measured
	firstLine   int
	// The last position that was looked up, so that a long line is walked only once.
	line, column, offset int
}

// measured is a node with its size and height once its aliases are expanded.
type measured struct {
	*node
	size, height int
}

func (d *document) parseYAML(aliasBudget *int) error {
	var parsed, rest yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	if err := decoder.Decode(&parsed); err != nil {
		return d.syntaxError(err)
	}
	// The library stops silently where the document's top-level value ends.
	if err := decoder.Decode(&rest); err == nil {
		return d.syntaxError(errors.New("a second document starts here"))
	} else if !errors.Is(err, io.EOF) {
		return d.syntaxError(err)
	}
	r := yamlReader{doc: d, src: d.src, aliasBudget: aliasBudget, anchors: map[*yaml.Node]measured{}, firstLine: d.src.line(d.start)}
	root, err := r.read(parsed.Content[0], 1)
	d.root = root.node
	return err
}

func (d *document) syntaxError(err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return d.src.tooDeep(d.start)
	}
	return syntaxError{d.yamlProblem(err)}
}

var (
	yamlMessage   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	noBreakSpace  = regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// slips are the usual causes of a syntax error that the library's message does not reveal.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("(?m)^```"), "the file has a Markdown code fence; remove it"},
	{regexp.MustCompile(`(?m)^\s*(//|/\*)`), "neither JSON nor YAML has comments that start with a slash; remove it"},
	{noBreakSpace, "invalid YAML: the line has a no-break space, as text from a web page may; use plain spaces"},
	{regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`), "invalid YAML: the line is indented with a tab; use spaces"},
}

// yamlProblem restates a YAML library's error with the line in the whole file.
func (d *document) yamlProblem(err error) *Problem {
	match := yamlMessage.FindStringSubmatch(err.Error())
	position, message := d.src.position(d.src.skipSpace(d.start)), match[2]
	if line, err := strconv.Atoi(match[1]); err == nil {
		position.Line = min(d.src.line(d.start)+line, len(d.src.lines))
	}
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		return d.src.position(d.start+max(0, strings.Index(d.text, "*"+anchor[1]))).Errorf(
			`*%s has no anchor in its own document, and kubectl does not look past a "---"; write the value out`, anchor[1])
	}
	for _, slip := range slips {
		if found := slip.pattern.FindStringIndex(d.text); found != nil {
			if at := d.src.position(d.start + found[1] - 1); at.Line <= position.Line+1 {
				return at.Errorf("%s", slip.message)
			}
		}
	}
	return position.Errorf("invalid YAML: %s", message)
}

func (r *yamlReader) read(in *yaml.Node, depth int) (measured, error) {
	n := &node{start: r.offsetOf(in), value: in.Value}
	n.body = r.skipProperties(in, n.start)
	out := measured{node: n, size: nodeOverhead + len(in.Value)}
	switch in.Kind {
	case yaml.AliasNode:
		target, finished := r.anchors[in.Alias]
		if !finished {
			return out, r.src.position(n.start).Errorf("the alias *%s is inside its own anchor", in.Value)
		}
		if *r.aliasBudget -= target.size; *r.aliasBudget < 0 {
			return out, r.src.position(n.start).Errorf("YAML aliases expand to more than the limit of %d MiB", MaxAliasSize>>20)
		}
		n.kind, n.target, n.end = aliasNode, target.node, n.start+len("*")+len(in.Value)
		out.size, out.height = target.size, target.height
	case yaml.SequenceNode, yaml.MappingNode:
		if err := r.readChildren(in, &out, depth); err != nil {
			return out, err
		}
	default:
		n.null, n.merge, n.end = in.Tag == "!!null", in.Tag == "!!merge", r.scalarEnd(in, n.body)
	}
	if depth-1+out.height > MaxDepth {
		return out, r.src.tooDeep(n.start)
	}
	if in.Anchor != "" {
		r.anchors[in] = out
	}
	return out, nil
}

func (r *yamlReader) readChildren(in *yaml.Node, out *measured, depth int) error {
	n := out.node
	if depth > MaxDepth {
		return r.src.tooDeep(n.start)
	}
	n.kind, n.flow, n.end, out.height = sequenceNode, in.Style&yaml.FlowStyle != 0, n.body, 1
	if in.Kind == yaml.MappingNode {
		n.kind = mappingNode
	}
	var key *node
	for i, content := range in.Content {
		child, err := r.read(content, depth+1)
		if err != nil {
			return err
		}
		in.Content[i] = nil // so that the two trees are never both in memory whole
		out.size, out.height, n.end = out.size+child.size, max(out.height, child.height+1), max(n.end, child.end)
		if n.kind == mappingNode && i%2 == 0 {
			// An unquoted {{ action }} parses as a map whose key is a map.
			if key = child.node; !key.is(scalarNode) {
				return syntaxError{r.src.position(key.start).Errorf("invalid YAML: a key must be a string")}
			}
			continue
		}
		child.key, child.parent = key, n
		n.children = append(n.children, child.node)
	}
	// A lone pair in a list, as in [a: b], has no braces.
	if n.flow && (n.kind == sequenceNode || r.src.at(n.body) == '{') {
		n.end = r.src.skipSpace(max(n.end, n.body+1))
		for strings.IndexByte(",:?", r.src.at(n.end)) >= 0 {
			n.end = r.src.skipSpace(n.end + 1)
		}
		n.end = min(n.end+1, len(r.src.text))
	}
	return nil
}

// offsetOf turns a node's line and column, which counts characters, into an offset.
func (r *yamlReader) offsetOf(in *yaml.Node) int {
	line, end := r.firstLine+in.Line-1, r.doc.start+len(r.doc.text)
	if line >= len(r.src.lines) {
		return end
	}
	if in.Line != r.line || in.Column < r.column {
		r.line, r.column, r.offset = in.Line, 1, max(r.src.lines[line], r.doc.start)
	}
	for ; r.column < in.Column && r.offset < end; r.column++ {
		_, size := utf8.DecodeRuneInString(r.src.text[r.offset:])
		r.offset += size
	}
	return min(r.offset, end)
}

// skipProperties returns the offset past a node's own anchor and tag.
func (r *yamlReader) skipProperties(in *yaml.Node, offset int) int {
	anchored, tagged := in.Anchor != "", in.Style&yaml.TaggedStyle != 0
	empty := in.Kind == yaml.ScalarNode && in.Value == "" && in.Style&^yaml.TaggedStyle == 0
	for anchored || tagged {
		offset = r.src.skipSpace(offset)
		switch {
		case anchored && r.src.at(offset) == '&':
			anchored, offset = false, min(offset+len("&")+len(in.Anchor), len(r.src.text))
		case tagged && r.src.at(offset) == '!':
			for tagged = false; r.src.at(offset) > ' '; {
				offset++
			}
		default:
			return offset
		}
		if !empty {
			offset = r.src.skipSpace(offset)
		}
	}
	return offset
}

// scalarEnd returns the end of the scalar whose content starts at offset.
func (r *yamlReader) scalarEnd(in *yaml.Node, offset int) int {
	text := r.src.text
	if in.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0 {
		quote := r.src.at(offset)
		for offset++; offset < len(text); offset++ {
			if quote == '"' && text[offset] == '\\' || quote == '\'' && strings.HasPrefix(text[offset:], "''") {
				offset++
			} else if text[offset] == quote {
				return offset + 1
			}
		}
		return len(text)
	}
	if in.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		offset = r.src.lineEnd(offset)
	}
	// The other styles have no escapes, so the text and the value differ only in white space.
	for rest := trimSpace(in.Value); rest != "" && offset < len(text); rest = trimSpace(rest[1:]) {
		offset = min(len(text)-len(trimSpace(text[offset:]))+1, len(text))
	}
	return offset
}

func trimSpace(text string) string { return strings.TrimLeft(text, " \t\r\n\u0085\u2028\u2029") }
