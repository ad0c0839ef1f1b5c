package lab

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddAdmissionRule makes the API server refuse each write of a resource that fails a CEL expression.
// It waits until refused, a dry run of such a write, fails for that reason.
func (l *Lab) AddAdmissionRule(name string, resource schema.GroupVersionResource, expression string, refused func() error) {
	l.t.Helper()
	_, err := l.Apply(l.t.Context(), fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [%[2]q], apiVersions: [%[3]s], resources: [%[4]s], operations: [CREATE, UPDATE]}]
  validations: [{expression: %[5]q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, name, resource.Group, resource.Version, resource.Resource, expression))
	Must(l.t, err)
	Eventually(l.t, func() error {
		if err := refused(); err == nil || !strings.Contains(err.Error(), name) {
			return errors.Join(errors.New("the rule is not in force"), err)
		}
		return nil
	})
}
