package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value.
type document struct {
	src  *source
	root *node
	// start is the offset of text in the source.
	start int
	// text is what the parsers see: the source's, with what would trip them masked, byte for byte.
	text   string
	isJSON bool
	// masked is set if placeholders had to be masked.
	masked bool

	decoded any
}

var separator = regexp.MustCompile(`^\x{feff}?(---|\.\.\.)([\s#]|$)`)

// documents splits the text at its separators, as kubectl does, so an anchor reaches no further than its document.
func (s *source) documents() ([]*document, error) {
	var docs []*document
	aliasBudget := MaxAliasSize
	add := func(start, end int) error {
		found, err := s.parseSection(start, end, &aliasBudget)
		docs = append(docs, found...)
		return err
	}
	start := 0
	for _, line := range s.lines {
		if c := s.at(line); c != '-' && c != '.' && c != byteOrderMark[0] {
			continue
		}
		if match := separator.FindStringSubmatchIndex(s.text[line:min(line+8, len(s.text))]); match != nil {
			if err := add(start, line); err != nil {
				return nil, err
			}
			start = line + match[3]
		}
	}
	err := add(start, len(s.text))
	return docs, err
}

// parseSection parses the text between two separators: a YAML document, or any number of JSON values.
func (s *source) parseSection(start, end int, aliasBudget *int) ([]*document, error) {
	// Files that were joined with cat have a byte-order mark each.
	if first := s.skipSpace(start); first < end && strings.HasPrefix(s.text[first:], byteOrderMark) {
		start = first + len(byteOrderMark)
	}
	first := s.skipSpace(start)
	for strings.HasPrefix(s.text[first:], "%YAML") {
		first = s.skipSpace(s.lineEnd(first))
	}
	if first >= end {
		return nil, nil
	}

	text := maskInvalidUTF8(s.text[start:end])
	var jsonErr error
	if s.at(first) == '{' || s.at(first) == '[' {
		var docs []*document
		if docs, jsonErr = s.parseJSON(first, text[first-start:]); !errors.As(jsonErr, new(syntaxError)) {
			return docs, jsonErr
		}
	}

	doc := &document{src: s, start: start, text: text}
	err := doc.parseYAML(aliasBudget)
	if errors.As(err, new(syntaxError)) && placeholder.MatchString(text) {
		// In brackets, ${NAME} is not YAML until envsubst, Flux or Terraform has replaced it.
		doc.text, doc.masked = placeholder.ReplaceAllString(text, "$$($1)"), true
		err = doc.parseYAML(aliasBudget)
	}
	var syntax syntaxError
	if !errors.As(err, &syntax) {
		return []*document{doc}, err
	}
	if template := doc.templateProblem(); template != nil {
		return nil, template
	}
	if jsonErr != nil && s.at(s.skipSpace(first+1)) == '"' {
		errors.As(jsonErr, &syntax)
	}
	return nil, syntax.Problem
}

// syntaxError is a problem that another reading of the same text may not have.
type syntaxError struct{ *Problem }

var (
	placeholder       = regexp.MustCompile(`\$\{([\w.:=/()-]+)\}`)
	maskedPlaceholder = regexp.MustCompile(`\$\(([\w.:=/()-]+)\)`)
	templateAction    = regexp.MustCompile(`(?m)^[^#\n]*?(\{\{|\{%|%\{)`)
)

// templateProblem explains a document that does not parse because it is a template.
func (d *document) templateProblem() error {
	match := templateAction.FindStringSubmatchIndex(d.text)
	if match == nil {
		return nil
	}
	return d.src.position(d.start + match[2]).Errorf(
		"this is a template, not a manifest; expand it first, as in: helm template CHART | kubectl trunkcompat render -f -")
}

// maskInvalidUTF8 hides, say, a comment in Latin-1, which kubectl tolerates too.
func maskInvalidUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	masked := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			masked[i] = '_'
		}
	}
	return string(masked)
}

// value returns what the document means to kubectl. Callers must not change it.
func (d *document) value() (any, error) {
	if d.decoded != nil {
		return d.decoded, nil
	}
	data := []byte(d.text)
	if !d.isJSON {
		var err error
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, d.yamlProblem(err)
		}
	}
	if d.masked {
		data = maskedPlaceholder.ReplaceAll(data, []byte("$${$1}"))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&d.decoded); err != nil {
		return nil, d.src.position(d.root.start).Errorf("%v", err)
	}
	return d.decoded, nil
}

// checkKeys refuses a map that has a key twice, since kubectl would silently drop the first.
func (d *document) checkKeys(n *node) error {
	if n.kind != mappingNode {
		return nil
	}
	seen := make(map[string]*node, len(n.children))
	for _, child := range n.children {
		key := child.key
		if first := seen[key.scalar()]; first != nil && !key.merge {
			advice := "keep one of them"
			if key.value == "apiVersion" || key.value == "kind" {
				advice = `separate objects with a line of "---"`
			}
			return d.src.position(key.start).Errorf("the key %q is already on line %d; %s",
				key.scalar(), d.src.position(first.start).Line, advice)
		}
		seen[key.scalar()] = key
	}
	return nil
}

func (d *document) checkAllKeys(n *node) error {
	n = n.resolve()
	if err := d.checkKeys(n); err != nil {
		return err
	}
	for _, child := range n.children {
		if err := d.checkAllKeys(child); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) tooDeep(offset int) error {
	return s.position(offset).Errorf("lists and maps nest deeper than the limit of %d levels", MaxDepth)
}

// countValues estimates the values in text without parsing it, from the punctuation that comes before each.
func countValues(text string) (count int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '?', '[', '{':
			count++
		case '-':
			if rest := text[i+1:]; len(trimSpace(rest)) < len(rest) {
				count++
			}
		}
	}
	return count
}
