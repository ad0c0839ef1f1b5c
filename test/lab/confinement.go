package lab

import (
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ConfinementName is that of the admission policy which confines the operator, and of its binding.
const ConfinementName = "trunkcompat-confinement"

// ConfinementDenial is in the error for each write that this policy refuses.
const ConfinementDenial = "ValidatingAdmissionPolicy '" + ConfinementName + "'"

func (l *Lab) installConfinement() {
	for kind, object := range map[string]client.Object{
		"ValidatingAdmissionPolicy":        &admissionv1.ValidatingAdmissionPolicy{},
		"ValidatingAdmissionPolicyBinding": &admissionv1.ValidatingAdmissionPolicyBinding{},
	} {
		l.readObject("config/confinement/manifests.yaml", kind+"/"+ConfinementName, object)
		Must(l.t, l.Client.Create(l.t.Context(), object))
	}
	l.WaitConfined(l.operator.account, Namespace)
}

// WaitConfined waits until the policy holds for the operator's account in a namespace. The API server loads policies once a second.
func (l *Lab) WaitConfined(account Access, namespace string) {
	l.t.Helper()
	Eventually(l.t, func() error {
		foreign := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "not-ours"}}
		if err := account.Client.Create(l.t.Context(), foreign, client.DryRunAll); !strings.Contains(fmt.Sprint(err), ConfinementDenial) {
			return errors.Join(errors.New("the operator is not confined"), err)
		}
		return nil
	})
}
