package cluster

import (
	"strings"

	jsonpatch "gomodules.xyz/jsonpatch/v2"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// AdmissionPatch returns the operations that make an incoming pool hold a decision and a revision.
func (p NodePool) AdmissionPatch(d plan.Decision, revision string) ([]jsonpatch.Operation, error) {
	var operations []jsonpatch.Operation
	if !d.Entry.Equal(p.Entry) || (d.Changes && p.Untidy) {
		list, err := p.requirementsWith(d.Entry)
		if err != nil {
			return nil, err
		}
		operations = append(operations, jsonpatch.NewOperation("add", "/"+strings.Join(requirementsPath, "/"), list))
	}
	annotated := p.annotated
	annotate := func(key, have, want string) {
		path := annotationPath(key)
		if have == want {
			return
		}
		if !annotated {
			annotated = true
			operations = append(operations, addAnnotations)
		}
		if want == "" {
			operations = append(operations, jsonpatch.NewOperation("remove", path, nil))
		} else {
			operations = append(operations, jsonpatch.NewOperation("add", path, want))
		}
	}
	annotate(v1alpha1.PoliciesAnnotation, p.policiesAnnotation, strings.Join(d.Policies, ","))
	annotate(v1alpha1.RevisionAnnotation, p.Revision, revision)
	entries, changed, err := p.admittedFields(len(d.Policies) > 0)
	if changed {
		operations = append(operations, jsonpatch.NewOperation("add", "/metadata/managedFields", entries))
	}
	return operations, err
}

// HandOverPatch returns the operations that leave our annotation blank, which makes the entry the user's.
func (p NodePool) HandOverPatch() []jsonpatch.Operation {
	blank := jsonpatch.NewOperation("add", annotationPath(v1alpha1.PoliciesAnnotation), "")
	if p.annotated {
		return []jsonpatch.Operation{blank}
	}
	return []jsonpatch.Operation{addAnnotations, blank}
}

var addAnnotations = jsonpatch.NewOperation("add", "/metadata/annotations", struct{}{})

func annotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}
