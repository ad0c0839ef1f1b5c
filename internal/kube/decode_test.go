package kube

import (
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

func TestAStateThatWasStoredWithAByteOrderMarkOpens(t *testing.T) {
	const saved = "\ufeff" + `{"formatVersion":1,"serverMinor":"1.34"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(saved))
	if err != nil {
		t.Fatal(err)
	}
	for encoding, stored := range map[string]*corev1.ConfigMap{
		"UTF-8":  {Data: map[string]string{resolve.StateKey: saved}},
		"UTF-16": {BinaryData: map[string][]byte{resolve.StateKey: utf16}},
	} {
		state, err := resolve.ParseState([]byte(DecodeDocument(stored, resolve.StateKey).Text))
		if err != nil || state.ServerMinor != "1.34" {
			t.Errorf("%s: got %+v, %v", encoding, state, err)
		}
	}
}
