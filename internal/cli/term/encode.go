package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// JSON returns value as indented JSON that is safe to show: it has an escape for all that Escape spells out.
func JSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return escapeRest(out.String(), func(r rune) (escape string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escape += fmt.Sprintf(`\u%04x`, unit)
		}
		return escape
	}), nil
}

// YAML returns the same data as JSON does, and is as safe to show.
func YAML(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var plain any
	if err := utiljson.Unmarshal(data, &plain); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(quoteUnsafe(plain)); err != nil {
		return nil, err
	}
	return escapeRest(out.String(), func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }), nil
}

// escapeRest escapes the characters that an encoder has left in its quoted strings and that are not safe to show.
func escapeRest(text string, escape func(rune) string) []byte {
	var out bytes.Buffer
	for _, r := range text {
		if r < unicode.MaxASCII || strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return out.Bytes()
}

// doubleQuoted is a string in the only style of YAML that has escapes.
type doubleQuoted string

func (s doubleQuoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(s)}, nil
}

// quoteUnsafe marks the strings in decoded JSON, keys too, that need an escape.
func quoteUnsafe(value any) any {
	switch value := value.(type) {
	case string:
		if text.Escape(value) != value {
			return doubleQuoted(value)
		}
	case []any:
		for i, item := range value {
			value[i] = quoteUnsafe(item)
		}
	case map[string]any:
		fields := make(map[any]any, len(value))
		for key, field := range value {
			fields[quoteUnsafe(key)] = quoteUnsafe(field)
		}
		return fields
	}
	return value
}
