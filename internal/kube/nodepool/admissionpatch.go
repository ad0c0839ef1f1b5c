package nodepool

import (
	"strings"

	jsonpatch "gomodules.xyz/jsonpatch/v2"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

// AdmissionPatch returns the operations that carry out the planner's answer on an incoming pool.
func (p NodePool) AdmissionPatch(a plan.Admission) (operations []jsonpatch.Operation, err error) {
	switch a.Action {
	case plan.SetEntry:
		return p.entryPatch(a.Decision, a.Revision)
	case plan.HandOver:
		if !p.annotated {
			operations = append(operations, addAnnotations)
		}
		// A blank annotation makes the entry the user's.
		return append(operations, jsonpatch.NewOperation("add", annotationPath(v1alpha1.PoliciesAnnotation), "")), nil
	default:
		return nil, nil
	}
}

func (p NodePool) entryPatch(d plan.Decision, revision string) (operations []jsonpatch.Operation, err error) {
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

var addAnnotations = jsonpatch.NewOperation("add", "/metadata/annotations", struct{}{})

func annotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}
