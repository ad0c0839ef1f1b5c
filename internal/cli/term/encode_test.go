package term

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

func TestEncodedTextIsSafeAndReadsBack(t *testing.T) {
	for _, sample := range []string{
		"a\u009bb", "a\u202eb", "\u0085", "\x7f", "\x1b[2J", "\u2028", "\u2066\u200b", "\ufeff", "\u00ad", "\uffff", "\U000e0041",
		" a\n\tb\u202e\n", "\\\u202e'\"", strings.Repeat("long \u202e ", 40), "größe 日本 🙂", "yes", "1.30", "",
	} {
		value := map[string][]string{sample: {sample}}
		for format, c := range map[string]struct {
			encode func(any) ([]byte, error)
			decode func([]byte, any) error
		}{
			"JSON": {JSON, json.Unmarshal},
			"YAML": {YAML, func(data []byte, into any) error { return yaml.Unmarshal(data, into) }},
		} {
			data, err := c.encode(value)
			if err != nil || text.EscapeLines(string(data))+"\n" != string(data) {
				t.Errorf("%s of %q is not safe to show: %q, %v", format, sample, data, err)
			}
			var back map[string][]string
			if err := c.decode(data, &back); err != nil || !reflect.DeepEqual(back, value) {
				t.Errorf("%s of %q reads back as %q, %v", format, sample, back, err)
			}
		}
	}
}

func TestYAMLLooksLikeKubectls(t *testing.T) {
	value := map[string]any{"pools": []any{map[string]any{"name": "größe", "count": 12345678, "types": []string{"on", "1.30"}}}, "a": nil, "b": []any{}}
	want, _ := yaml.Marshal(value)
	if got, err := YAML(value); err != nil || string(got) != string(want) {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}
