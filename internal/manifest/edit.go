package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Edited is a file's new contents.
type Edited struct {
	File *File
	// Data is in the file's own encoding.
	Data []byte
	// Changed are the pools whose text changed.
	Changed []*Pool

	text string
}

// Edit gives each of the file's pools that is in entries that entry, or none
// for nil, and drops the operator's annotations from it. Every other byte stays.
func (f *File) Edit(entries map[*Pool]*requirements.Entry) (*Edited, error) {
	listed := lo.Filter(f.Pools, func(pool *Pool, _ int) bool { return lo.HasKey(entries, pool) })
	byDocument := lo.GroupBy(listed, func(pool *Pool) *document { return pool.doc })
	out := &Edited{File: f}
	var text strings.Builder
	copied := 0
	for _, doc := range f.docs {
		e := &editor{source: f.src, known: map[splice]bool{}}
		var changed []*Pool
		for _, pool := range byDocument[doc] {
			before := e.asked
			e.forPool(pool).dropAnnotations()
			e.forPool(pool).setEntry(wanted(entries[pool]))
			if e.asked > before {
				changed = append(changed, pool)
			}
			// An entry is many times the size of a pool, so stop before all of them are in memory.
			if text.Len()+e.added > MaxFileSize {
				return nil, f.outgrown()
			}
		}
		if len(changed) == 0 {
			continue
		}
		end := doc.start + len(doc.text)
		edited, ok := e.apply(doc.start, end)
		if !ok || !doc.becomes(edited, changed, entries) {
			return nil, changed[0].whyNotEditable()
		}
		text.WriteString(f.src.text[copied:doc.start] + edited)
		copied, out.Changed = end, append(out.Changed, changed...)
	}
	out.text = text.String() + f.src.text[copied:]

	var err error
	if out.Data, err = f.src.encoding.NewEncoder().Bytes([]byte(out.text)); err != nil {
		return nil, fmt.Errorf("encoding %s: %w", f.Name, err)
	}
	if len(out.Data) > MaxFileSize {
		return nil, f.outgrown()
	}
	if len(out.Changed) > 0 && countValues(out.text) > MaxValues {
		return nil, Position{File: f.Name}.Errorf("would grow beyond the limit of %d values; split it", MaxValues)
	}
	return out, nil
}

func (f *File) outgrown() error {
	return Position{File: f.Name}.Errorf("would grow beyond the limit of %d MiB; split it", MaxFileSize>>20)
}

// becomes reports whether edited means what the document does with the pools' new entries, and nothing else.
func (d *document) becomes(edited string, pools []*Pool, entries map[*Pool]*requirements.Entry) bool {
	got, ok := d.reread(edited)
	if !ok {
		return false
	}
	want := runtime.DeepCopyJSONValue(d.decoded)
	for _, pool := range pools {
		object, _ := pool.route.in(want).(map[string]any)
		pool.intend(object, wanted(entries[pool]))
	}
	return reflect.DeepEqual(got, want)
}

// reread returns what the document's edited text means, if that is still one document of the same format.
func (d *document) reread(edited string) (any, bool) {
	next := &document{src: newSource(d.src.name, edited, d.src.encoding), text: maskInvalidUTF8(edited), isJSON: true}
	if !d.isJSON {
		docs, err := next.src.documents()
		if err != nil || len(docs) != 1 {
			return nil, false
		}
		next = docs[0]
	} else if !json.Valid([]byte(next.text)) {
		return nil, false
	}
	// Only the meaning is needed, and the nodes take several times its memory.
	next.root = &node{}
	value, err := next.value()
	return value, err == nil
}

// intend makes in the decoded pool the change that the editor is to make in its text.
func (p *Pool) intend(object map[string]any, entry *wantedEntry) {
	field, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "annotations")
	if annotations, _ := field.(map[string]any); len(annotations) > 0 {
		for _, key := range operatorAnnotations {
			delete(annotations, key)
		}
		if len(annotations) == 0 {
			unstructured.RemoveNestedField(object, "metadata", "annotations")
		}
	}

	fields := strings.Split(requirementsField, ".")
	field, _, _ = unstructured.NestedFieldNoCopy(object, fields...)
	old, _ := field.([]any)
	nodes := p.templateSpec().get("requirements").items()
	list := []any{}
	for i, item := range old {
		if !isOurs(nodes[i]) {
			list = append(list, item)
		} else if entry != nil && i == len(old)-1 && entry.matches(nodes[i]) {
			list, entry = append(list, item), nil
		}
	}
	if entry != nil {
		list = append(list, entry.value())
	}
	if len(old)+len(list) > 0 {
		// It fails only where the comparison with the edited text fails too.
		_ = unstructured.SetNestedSlice(object, list, fields...)
	}
}

// whyNotEditable explains why the pool cannot be edited.
func (p *Pool) whyNotEditable() error {
	if alias := p.doc.root.firstAlias(); alias != nil {
		return p.problem(requirementsField, "cannot be changed on its own, because parts of this document are shared through YAML anchors "+
			"(*%s on line %d); give each pool its own requirements and annotations", alias.value, p.doc.src.position(alias.start).Line)
	}
	return p.problem(requirementsField, "is written in a form that cannot be edited safely; write its requirements as a plain list")
}

func (n *node) firstAlias() *node {
	if n.kind == aliasNode {
		return n
	}
	for _, child := range n.children {
		if alias := child.firstAlias(); alias != nil {
			return alias
		}
	}
	return nil
}

// Join returns the files as one stream that kubectl can read. A single file keeps its encoding; several become UTF-8.
func Join(files []*Edited) []byte {
	if len(files) == 1 {
		return files[0].Data
	}
	isYAML := slices.ContainsFunc(files, func(f *Edited) bool { return !f.File.IsJSON() })
	var out bytes.Buffer
	for _, f := range files {
		text, newline := strings.TrimPrefix(f.text, byteOrderMark), f.File.src.newline(0)
		if isYAML && !strings.HasPrefix(text, "---") {
			out.WriteString("---" + newline)
		}
		out.WriteString(text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			out.WriteString(newline)
		}
	}
	return out.Bytes()
}
