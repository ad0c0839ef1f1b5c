package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func TestAStateThatWasStoredWithAByteOrderMarkOpens(t *testing.T) {
	stored := &corev1.ConfigMap{Data: map[string]string{resolve.StateKey: "\ufeff" + `{"formatVersion":1,"serverMinor":"1.34"}`}}
	state, err := resolve.ParseState([]byte(DecodeDocument(stored, resolve.StateKey).Text))
	if err != nil || state.ServerMinor != "1.34" {
		t.Errorf("got %+v, %v", state, err)
	}
}
