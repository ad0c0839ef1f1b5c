package text

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8, without a byte-order mark. PowerShell saves redirected output as UTF-16.
func Decode(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what is invalid, and never fails
	return decoded
}
