// Package manifest finds NodePools and policies in YAML and JSON files, and
// edits our entry in those files without touching any other byte.
//
// Every document is read twice. What it means comes from the library that
// kubectl uses. Where each value stands comes from a tree of nodes, which
// guides the edits. An edited document is read again, and is refused unless it
// means the original plus the intended change.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// The limits on one file.
const (
	// MaxFileSize is the size of the largest file that is read, in bytes.
	MaxFileSize = 32 << 20
	// MaxValues bounds the memory for parsing, which goes by values and not by bytes. MaxFileSize of entries has fewer.
	MaxValues = 2_500_000
	// MaxDepth is how deep lists and maps may nest.
	MaxDepth = 100
	// MaxAliasSize is roughly how many bytes YAML aliases may expand to.
	MaxAliasSize = 8 << 20
)

const (
	poolKind         = "NodePool"
	poolAPIVersion   = "karpenter.sh/v1"
	policyKind       = v1alpha1.Kind
	policyAPIVersion = "trunkcompat.io/v1alpha1"
)

// Position is a place in a file. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns a Problem at this position.
func (p Position) Errorf(format string, args ...any) *Problem {
	return &Problem{Position: p, Message: fmt.Sprintf(format, args...)}
}

// Problem is something wrong with a file.
type Problem struct {
	Position Position
	Message  string
}

// Error is one line, whatever the names in it, so that problems can be listed one to a line.
func (p *Problem) Error() string {
	return strings.ReplaceAll(p.Position.String()+": "+p.Message, "\n", `\n`)
}

// File is one input.
type File struct {
	// Name is the path as it was given, or StdinName.
	Name     string
	Pools    []*Pool
	Policies []*Policy

	data []byte
	src  *source
	docs []*document
	// skipped is set on a file that was not parsed, because it holds nothing of ours.
	skipped bool
}

// IsJSON reports whether the file holds JSON and nothing else.
func (f *File) IsJSON() bool {
	if f.skipped {
		return isJSONStream(f.src.text)
	}
	return len(f.docs) > 0 && !slices.ContainsFunc(f.docs, func(d *document) bool { return !d.isJSON })
}

// Object is a NodePool or a policy in a file.
type Object struct {
	Name string
	// JSON is the object as kubectl would send it.
	JSON []byte

	doc   *document
	node  *node
	route path // from the document's root, through any lists
}

func newFile(name string, data []byte) (*File, error) {
	if len(data) > MaxFileSize {
		return nil, Position{File: name}.Errorf("is larger than the limit of %d MiB; split it", MaxFileSize>>20)
	}
	src, err := decodeSource(name, data)
	if err != nil {
		return nil, err
	}
	return &File{Name: name, data: data, src: src}, nil
}

func (f *File) parse() (err error) {
	if countValues(f.src.text) > MaxValues {
		return Position{File: f.Name}.Errorf("has more than the limit of %d values; split it", MaxValues)
	}
	// Terraform without a heredoc can pass for YAML: one long string.
	if f.docs, err = f.src.documents(); err != nil || len(f.docs) > 0 && f.docs[0].root.is(scalarNode) {
		if err = cmp.Or(f.src.terraformProblem(), err); err != nil {
			return err
		}
	}
	return errors.Join(lo.Map(f.docs, func(doc *document, _ int) error { return f.collect(doc, doc.root, nil) })...)
}

// collect adds the object n to the file if it is one of ours, or its items if it is a list.
func (f *File) collect(doc *document, n *node, route path) error {
	n = n.resolve()
	if n.kind == sequenceNode {
		for i, item := range n.children {
			if err := f.collect(doc, item, route.index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := doc.checkKeys(n); err != nil {
		return err
	}
	kind, apiVersion := n.get("kind").scalar(), n.get("apiVersion").scalar()
	if items := n.get("items"); strings.HasSuffix(kind, "List") && items.is(sequenceNode) {
		return f.collect(doc, items, route)
	}

	o := &Object{Name: n.get("metadata").get("name").scalar(), doc: doc, node: n, route: route}
	switch {
	case kind == poolKind && apiVersion == poolAPIVersion:
		pool, err := newPool(o)
		if err == nil {
			f.Pools = append(f.Pools, pool)
		}
		return err
	case kind == policyKind && apiVersion == policyAPIVersion:
		value, err := o.value()
		if err == nil {
			o.JSON, err = json.Marshal(value)
		}
		f.Policies = append(f.Policies, &Policy{*o})
		return err
	default:
		return errors.Join(o.nearMiss(kind, apiVersion), doc.checkPatches(n))
	}
}

var kindForm = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

// nearMiss refuses an object that is meant to be one of ours, since passing over it would let a check succeed.
func (o *Object) nearMiss(kind, apiVersion string) error {
	group, _, grouped := strings.Cut(strings.ToLower(apiVersion), "/")
	switch {
	case strings.HasSuffix(kind, "List"):
	case kind == poolKind && (strings.Contains(group, "karpenter") || !grouped), kind == "Provisioner" && group == "karpenter.sh":
		return o.At("apiVersion").Errorf("%s %s has apiVersion %q, but only %s NodePools are supported; migrate it to Karpenter v1 first",
			kind, o.Name, apiVersion, poolAPIVersion)
	case kind == policyKind:
		return o.At("apiVersion").Errorf("policy %s has apiVersion %q; use %s", o.Name, apiVersion, policyAPIVersion)
	case group == "karpenter.sh" && (strings.HasPrefix(strings.ToLower(kind), "nodepool") || !kindForm.MatchString(kind)):
		return o.At("kind").Errorf("there is no kind %q; write %s", kind, poolKind)
	case group == v1alpha1.GroupVersion.Group:
		return o.At("kind").Errorf("there is no kind %q; write %s", kind, policyKind)
	}
	return nil
}

// value returns a copy of what the object means.
func (o *Object) value() (map[string]any, error) {
	if err := o.doc.checkAllKeys(o.node); err != nil {
		return nil, err
	}
	whole, err := o.doc.value()
	if err != nil {
		return nil, err
	}
	value, ok := o.route.in(whole).(map[string]any)
	if !ok {
		return nil, o.At("").Errorf("cannot tell which object this is; write it without YAML merge keys or tags")
	}
	return runtime.DeepCopyJSON(value), nil
}

// At returns the position of a field, written as Kubernetes does in its
// messages: "spec.include[2]". For a missing field it is that of the nearest
// parent, and for "" that of the object.
func (o *Object) At(field string) Position {
	return o.doc.src.position(o.node.locate(field))
}
