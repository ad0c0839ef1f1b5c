package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/config/crd"
)

// Policy is a TrunkCompatibilityPolicy in a file.
type Policy struct{ Object }

// policyRules are the CRD's rules in the forms that the API server's own code takes.
type policyRules struct {
	structure *schema.Structural
	openAPI   validation.SchemaValidator
	cel       *cel.Validator
}

var loadPolicyRules = sync.OnceValues(func() (rules policyRules, err error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err = yaml.Unmarshal(crd.Policy, &definition); err != nil {
		return rules, err
	}
	var props apiextensions.JSONSchemaProps
	declared := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(declared, &props, nil); err != nil {
		return rules, err
	}
	// A status in a file is ignored, as it is when the file is applied.
	delete(props.Properties, "status")
	if rules.structure, err = schema.NewStructural(&props); err != nil {
		return rules, err
	}
	rules.cel = cel.NewValidator(rules.structure, true, celconfig.PerCallLimit)
	rules.openAPI, _, err = validation.NewSchemaValidator(&props)
	return rules, err
})

// Decode returns the policy with its defaults, or everything that the API server would hold against it.
func (p *Policy) Decode(ctx context.Context) (v1alpha1.TrunkCompatibilityPolicy, error) {
	return p.decode(ctx, nil)
}

func (p *Policy) decode(ctx context.Context, kept []Setting) (policy v1alpha1.TrunkCompatibilityPolicy, err error) {
	rules, err := loadPolicyRules()
	if err != nil {
		return policy, fmt.Errorf("loading the policy's schema: %w", err)
	}
	var value map[string]any
	if err := utiljson.Unmarshal(p.JSON, &value); err != nil {
		return policy, p.At("").Errorf("%v", err)
	}
	delete(value, "status")
	for _, setting := range kept {
		_ = unstructured.SetNestedField(value, setting.Value, setting.path()...) // the rules refuse a parent that is no object
	}
	if faults := rules.apply(ctx, value); len(faults) > 0 {
		return policy, p.problems(faults)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(value, &policy); err != nil {
		return policy, p.At("").Errorf("%v", err)
	}
	// The schema cannot check a selector; the operator would report it as InvalidSelector.
	return policy, p.problems(metav1validation.ValidateLabelSelector(&policy.Spec.NodePoolSelector,
		metav1validation.LabelSelectorValidationOptions{}, field.NewPath("spec", "nodePoolSelector")))
}

// apply fills in value's defaults and checks it, in the API server's order.
func (r policyRules) apply(ctx context.Context, value map[string]any) (faults field.ErrorList) {
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(value, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		faults = append(faults, field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error()))
	} else if metadata == nil || metadata.Name == "" {
		faults = append(faults, field.Required(field.NewPath("metadata", "name"), ""))
	}
	pruned := pruning.PruneWithOptions(value, r.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	for _, path := range slices.Concat(unknown, pruned) {
		faults = append(faults, field.Forbidden(field.NewPath(path), "unknown field; check its spelling and indentation"))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(value, r.structure)
	defaulting.Default(value, r.structure)

	invalid := validation.ValidateCustomResource(nil, value, r.openAPI)
	if len(invalid) == 0 {
		invalid, _ = r.cel.Validate(ctx, nil, r.structure, value, nil, celconfig.RuntimeCELCostBudget)
		invalid = append(invalid, listtype.ValidateListSetsAndMaps(nil, r.structure, value)...)
	}
	return append(faults, invalid...)
}

// problems gives each fault its line, in the file's order.
func (p *Policy) problems(faults field.ErrorList) error {
	slices.SortStableFunc(faults, func(a, b *field.Error) int { return cmp.Compare(p.At(a.Field).Line, p.At(b.Field).Line) })
	problem := func(fault *field.Error, _ int) error {
		return p.At(fault.Field).Errorf("%s: %s", fault.Field, describe(fault))
	}
	return errors.Join(lo.Map(faults, problem)...)
}

func describe(fault *field.Error) string {
	switch {
	case fault.Type == field.ErrorTypeForbidden:
		return fault.Detail
	case fault.Type == field.ErrorTypeRequired && fault.Field == "spec.nodePoolSelector":
		return "required; {} selects every NodePool"
	case fault.Type == field.ErrorTypeTypeInvalid:
		if _, rule, found := strings.Cut(fault.Detail, " in body "); found {
			wanted, _, _ := strings.Cut(rule, ":")
			if strings.HasSuffix(wanted, "string") {
				wanted += "; put it in quotes"
			}
			return wanted
		}
	}
	return fault.ErrorBody()
}
