package manifest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

var operatorAnnotations = []string{v1alpha1.PoliciesAnnotation, v1alpha1.RevisionAnnotation}

// lineWidth is where a family's values wrap.
const lineWidth = 120

// wantedEntry is our entry as it is to stand in a file. Nil stands for none.
type wantedEntry requirements.Requirement

func wanted(entry *requirements.Entry) *wantedEntry {
	if entry == nil {
		return nil
	}
	return new(wantedEntry(entry.Requirement()))
}

// requirement reads an item of a pool's requirements.
func (n *node) requirement() requirements.Requirement {
	values := lo.Map(n.get("values").items(), func(value *node, _ int) string { return value.scalar() })
	return requirements.Requirement{Key: n.get("key").scalar(), Operator: requirements.Operator(n.get("operator").scalar()), Values: values}
}

func isOurs(n *node) bool { return n.requirement().IsOurs() }

// matches reports whether our entry n already says the same as e, in whatever order a formatter has put its values.
func (e *wantedEntry) matches(n *node) bool {
	found := n.requirement()
	return len(n.resolve().children) == len(e.value()) && found.Operator == e.Operator &&
		slices.Equal(slices.Sorted(slices.Values(found.Values)), slices.Sorted(slices.Values(e.Values)))
}

// value returns the entry as it is decoded.
func (e *wantedEntry) value() map[string]any {
	return map[string]any{"key": e.Key, "operator": string(e.Operator), "values": lo.ToAnySlice(e.Values)}
}

// style is a way of writing the entry.
type style struct {
	// indent starts each line after the first, and step is one more level of it.
	indent, step string
	// flow writes braces, and expanded gives each field in them a line of its own.
	flow, expanded bool
	// quoted writes JSON's strings, and oneLine suits JSON that has no line breaks.
	quoted, oneLine bool
}

// format writes the entry, with "\n" between its lines.
func (e *wantedEntry) format(s style) string {
	if s.oneLine {
		data, _ := json.Marshal(e.value()) // strings cannot fail
		return string(data)
	}
	inner := s.indent
	if s.expanded {
		inner += s.step
	}
	fields := []string{
		s.word("key") + ": " + s.word(e.Key),
		s.word("operator") + ": " + s.word(string(e.Operator)),
		s.word("values") + ": [" + e.wrappedValues(s, inner+s.step) + "]",
	}
	switch {
	case s.expanded:
		return "{\n" + inner + strings.Join(fields, ",\n"+inner) + "\n" + s.indent + "}"
	case s.flow:
		return "{" + strings.Join(fields, ", ") + "}"
	default:
		return strings.Join(fields, "\n"+inner)
	}
}

// wrappedValues starts a line for each family, so that a change to one family leaves the lines of the others alone.
func (e *wantedEntry) wrappedValues(s style, indent string) string {
	var out strings.Builder
	var lastFamily string
	var width int
	for i, value := range e.Values {
		family := instancetype.Family(value)
		word := s.word(value)
		switch {
		case i == 0:
		case family != lastFamily || width+len(", ")+len(word)+len(",") > lineWidth:
			out.WriteString(",\n" + indent)
			width = len(indent)
		default:
			out.WriteString(", ")
			width += len(", ")
		}
		out.WriteString(word)
		lastFamily, width = family, width+len(word)
	}
	return out.String()
}

// plainWord matches what every version of YAML reads as a string.
var plainWord = regexp.MustCompile(`^(key|operator|values|requirements|In|NotIn|[a-z][a-z0-9-]*\.[a-z0-9./-]+)$`)

func (s style) word(text string) string {
	if !s.quoted && plainWord.MatchString(text) {
		return text
	}
	data, _ := json.Marshal(text) // a string cannot fail
	return string(data)
}
