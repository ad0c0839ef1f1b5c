package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

const requirementsField = "spec.template.spec.requirements"

var (
	comparisons = []string{"Gt", "Lt", "Gte", "Lte"}
	operators   = append([]string{"In", "NotIn", "Exists", "DoesNotExist"}, comparisons...)
)

// Pool is a NodePool in a file. Its JSON is ready for planning: an unquoted
// number in a value has become a string, and a requirement whose value is still
// a placeholder has become "Exists".
type Pool struct {
	Object
	// Placeholders are the keys whose values are not known yet.
	Placeholders []string
	// UnknownTemplateLabels says that a template label was left out, because its value is not known yet.
	UnknownTemplateLabels bool
	// Warnings are faults that do not keep us from planning.
	Warnings []*Problem
}

func newPool(o *Object) (*Pool, error) {
	value, err := o.value()
	if err != nil {
		return nil, err
	}
	p := &Pool{Object: *o}
	if p.Name == "" {
		return nil, p.At("metadata.name").Errorf("the NodePool has no metadata.name")
	}
	if !p.templateSpec().is(mappingNode) {
		return nil, p.problem("spec.template.spec", "has no spec.template.spec; "+ifAPatch)
	}
	if group := p.templateSpec().get("nodeClassRef").get("group").scalar(); isPlaceholder(group) {
		return nil, p.placeholderProblem("spec.template.spec.nodeClassRef.group", group)
	}
	if err := p.readRequirements(value); err != nil {
		return nil, err
	}
	if _, err := p.readLabels(value, "metadata", "labels"); err != nil {
		return nil, err
	}
	if err := p.readTemplateLabels(value); err != nil {
		return nil, err
	}
	p.JSON, err = json.Marshal(value)
	return p, err
}

func (p *Pool) templateSpec() *node { return p.node.get("spec").get("template").get("spec") }

func (p *Pool) problem(field, format string, args ...any) *Problem {
	return p.At(field).Errorf("NodePool %s %s", p.Name, fmt.Sprintf(format, args...))
}

func (p *Pool) placeholderProblem(field, value string) *Problem {
	return p.problem(field, "has %q, a placeholder or a typo, where it decides which instance types the pool launches; "+
		"fill it in first, as in: envsubst < FILE | kubectl trunkcompat render -f -", value)
}

// isPlaceholder reports whether value cannot be meant literally, whichever tool's syntax it is in.
func isPlaceholder(value string) bool { return len(validation.IsValidLabelValue(value)) > 0 }

// namesTypes reports whether a label's values are instance types or families.
func namesTypes(key string) bool {
	return strings.HasSuffix(key, "/instance-type") || strings.HasSuffix(key, "/instance-family")
}

func (p *Pool) readRequirements(value map[string]any) error {
	field, _, _ := unstructured.NestedFieldNoCopy(value, strings.Split(requirementsField, ".")...)
	list, ok := field.([]any)
	if text, isText := field.(string); isText {
		return p.placeholderProblem(requirementsField, text)
	} else if !ok && field != nil {
		return p.problem(requirementsField, "has requirements that are not a list")
	}
	nodes := p.templateSpec().get("requirements").items()
	if len(nodes) != len(list) {
		return p.problem(requirementsField, "has requirements that cannot be followed; write them without YAML merge keys or tags")
	}
	for i, item := range list {
		at := fmt.Sprintf("%s[%d]", requirementsField, i)
		requirement, ok := item.(map[string]any)
		if !ok {
			return p.problem(at, "has a requirement that is not a map of key, operator and values")
		}
		if err := p.readRequirement(at, requirement, nodes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) readRequirement(at string, requirement map[string]any, n *node) error {
	key, _ := requirement["key"].(string)
	if key == "" {
		return p.problem(at, "has a requirement without a key")
	}
	// A placeholder in a key with a prefix of the user's own cannot turn into one of Karpenter's.
	prefix, _, _ := strings.Cut(key, "/")
	if len(validation.IsQualifiedName(key)) > 0 && (isPlaceholder(prefix) || prefix == "karpenter.k8s.aws") {
		return p.placeholderProblem(at+".key", key)
	}
	if operator, _ := requirement["operator"].(string); !slices.Contains(operators, operator) {
		return p.problem(at+".operator", "has the operator %q; use one of %s", operator, strings.Join(operators, ", "))
	}

	if minValues := requirement["minValues"]; minValues != nil {
		number, _ := minValues.(json.Number)
		if _, err := number.Int64(); err != nil {
			return p.problem(at+".minValues", "has a minValues that is not a whole number without quotes")
		}
	}
	return p.readValues(at, key, requirement, n)
}

func (p *Pool) readValues(at, key string, requirement map[string]any, n *node) error {
	values, isList := requirement["values"].([]any)
	if text, _ := requirement["values"].(string); isPlaceholder(text) {
		values = []any{text}
	} else if !isList && requirement["values"] != nil {
		return p.problem(at+".values", "has values that are not a list; write them in brackets")
	}
	if operator := requirement["operator"]; len(values) == 0 && operator != "NotIn" && operator != "Exists" && operator != "DoesNotExist" {
		return p.problem(at+".values", "has no values for the operator %s", operator)
	}
	nodes := n.get("values").items()
	for i := range values {
		field := fmt.Sprintf("%s.values[%d]", at, i)
		text, err := p.readValue(field, values[i], lo.NthOrEmpty(nodes, i))
		if err != nil {
			return err
		}
		if values[i] = text; !isPlaceholder(text) || isOurs(n) {
			continue
		}
		if namesTypes(key) {
			return p.placeholderProblem(field, text)
		}
		p.Placeholders = append(p.Placeholders, key)
		requirement["operator"] = "Exists"
		delete(requirement, "values")
		break
	}
	return p.requireBound(at, requirement, values)
}

// requireBound refuses a comparison that nothing could pass, which would otherwise be blamed on our entry.
func (p *Pool) requireBound(at string, requirement map[string]any, values []any) error {
	operator, _ := requirement["operator"].(string)
	if !slices.Contains(comparisons, operator) {
		return nil
	}
	text, _ := values[0].(string)
	if _, err := strconv.Atoi(text); err != nil || len(values) > 1 {
		return p.problem(at+".values", "needs one whole number for the operator %s", operator)
	}
	return nil
}

// readLabels makes strings of the values in the map of labels at a path, and returns that map.
func (p *Pool) readLabels(value map[string]any, fields ...string) (map[string]any, error) {
	field, _, _ := unstructured.NestedFieldNoCopy(value, fields...)
	labels, ok := field.(map[string]any)
	if !ok && field != nil {
		return nil, p.problem(strings.Join(fields, "."), "has labels that are not a map")
	}
	nodes := p.node
	for _, name := range fields {
		nodes = nodes.get(name)
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		var err error
		if labels[key], err = p.readValue(strings.Join(fields, ".")+"."+key, labels[key], nodes.get(key)); err != nil {
			return nil, err
		}
	}
	return labels, nil
}

// readTemplateLabels reads the template's labels, which constrain a pool as its requirements do.
func (p *Pool) readTemplateLabels(value map[string]any) error {
	labels, err := p.readLabels(value, "spec", "template", "metadata", "labels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if text, _ := labels[key].(string); isPlaceholder(text) {
			if namesTypes(key) {
				return p.placeholderProblem("spec.template.metadata.labels."+key, text)
			}
			delete(labels, key)
			p.UnknownTemplateLabels = true
		}
	}
	return err
}

// RequireLabel fails if a label that a selector looks at is still a placeholder.
func (p *Pool) RequireLabel(key string) error {
	if value := p.node.get("metadata").get("labels").get(key).scalar(); isPlaceholder(value) {
		return p.placeholderProblem("metadata.labels."+key, value)
	}
	return nil
}

// readValue returns a label's value as it is written, even where YAML 1.1 makes a number or a boolean of it.
func (p *Pool) readValue(field string, value any, n *node) (string, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case nil:
		return "", nil
	case json.Number, bool:
		unquoted := p.problem(field, "has the value %s, which the API server will refuse until it is in quotes", n.scalar())
		p.Warnings = append(p.Warnings, unquoted)
		return n.scalar(), nil
	default:
		return "", p.problem(field, "has a value that is not a string")
	}
}
