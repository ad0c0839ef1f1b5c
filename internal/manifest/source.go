package manifest

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

const byteOrderMark = "\ufeff"

// source is a file's text. All offsets count its bytes.
type source struct {
	name string
	// text starts with the file's byte-order mark, if it has one.
	text string
	// encoding turns text back into the file's bytes.
	encoding encoding.Encoding
	// lines holds the offset at which each line starts.
	lines []int
}

// encodings are those that kubectl takes.
var encodings = []encoding.Encoding{
	encoding.Nop, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// decodeSource takes only a file that can be written back byte for byte.
func decodeSource(name string, data []byte) (*source, error) {
	decoded := text.Decode(data)
	if !bytes.Equal(decoded, data) {
		decoded = append([]byte(byteOrderMark), decoded...)
	}
	for _, enc := range encodings {
		if back, err := enc.NewEncoder().Bytes(decoded); err == nil && bytes.Equal(back, data) && !slices.Contains(decoded, 0) {
			return newSource(name, string(decoded), enc), nil
		}
	}
	return nil, Position{File: name}.Errorf("is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8")
}

func newSource(name, text string, enc encoding.Encoding) *source {
	s := &source{name: name, text: text, encoding: enc, lines: make([]int, 1, 1+strings.Count(text, "\n"))}
	for i := 0; i < len(text); i++ {
		if size := breakSize(text[i:]); size > 0 {
			i += size - 1
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

// breakSize returns the size of the line break that text starts with, if any. YAML 1.1 has six.
func breakSize(text string) int {
	if text == "" || text[0] > '\r' && text[0] < utf8.RuneSelf {
		return 0
	}
	for _, lineBreak := range [...]string{"\n", "\r\n", "\r", "\u0085", "\u2028", "\u2029"} {
		if strings.HasPrefix(text, lineBreak) {
			return len(lineBreak)
		}
	}
	return 0
}

// line returns the index of the line that offset is on.
func (s *source) line(offset int) int { return sort.SearchInts(s.lines, offset+1) - 1 }

func (s *source) position(offset int) Position {
	return Position{File: s.name, Line: s.line(offset) + 1}
}

func (s *source) lineStart(offset int) int { return s.lines[s.line(offset)] }

// lineEnd returns the offset of the next line break, or the end of the text.
func (s *source) lineEnd(offset int) int {
	for offset < len(s.text) && breakSize(s.text[offset:]) == 0 {
		offset++
	}
	return offset
}

// nextLine returns the start of the line after offset's, or the end of the text.
func (s *source) nextLine(offset int) int {
	end := s.lineEnd(offset)
	return end + breakSize(s.text[end:])
}

// indentation returns the blanks that start offset's line.
func (s *source) indentation(offset int) string {
	start := s.lineStart(offset)
	return s.text[start:s.skipBlanks(start)]
}

// column returns how many characters precede offset on its line.
func (s *source) column(offset int) int {
	return utf8.RuneCountInString(s.text[s.lineStart(offset):offset])
}

// startsLine reports whether only blanks precede offset on its line.
func (s *source) startsLine(offset int) bool { return s.skipBlanks(s.lineStart(offset)) >= offset }

// endsLine reports whether only blanks and a comment follow offset on its line.
func (s *source) endsLine(offset int) bool {
	offset = s.skipBlanks(offset)
	return s.at(offset) == '#' || offset == len(s.text) || breakSize(s.text[offset:]) > 0
}

// at returns the byte at offset, or 0 at the end of the text.
func (s *source) at(offset int) byte {
	if offset < len(s.text) {
		return s.text[offset]
	}
	return 0
}

func (s *source) skipBlanks(offset int) int {
	for s.at(offset) == ' ' || s.at(offset) == '\t' {
		offset++
	}
	return offset
}

// skipSpace returns the offset of the next token, past blanks, line breaks and comments.
func (s *source) skipSpace(offset int) int {
	for offset < len(s.text) && s.endsLine(offset) {
		offset = s.nextLine(offset)
	}
	return s.skipBlanks(offset)
}

// newline returns the line break in use just before offset. It goes by the table of lines, since one line may be the whole file.
func (s *source) newline(offset int) string {
	for line := min(max(1, s.line(offset)), len(s.lines)-1); line > 0; line-- {
		for _, lineBreak := range [...]string{"\r\n", "\n", "\r"} {
			if strings.HasSuffix(s.text[:s.lines[line]], lineBreak) {
				return lineBreak
			}
		}
	}
	return "\n"
}
