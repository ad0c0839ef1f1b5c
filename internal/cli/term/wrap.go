package term

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

const (
	// maxProseColumns keeps sentences readable on a wide terminal.
	maxProseColumns = 100
	labelWidth      = 14
)

// Columns returns the width of the terminal, or 0 for any other stream.
func (p *Printer) Columns() int {
	if p.columns == math.MaxInt {
		return 0
	}
	return p.columns
}

func (p *Printer) proseColumns() int {
	if p.Columns() == 0 {
		return math.MaxInt
	}
	return min(p.columns, maxProseColumns)
}

// Printf writes whole lines, and wraps each under its own indentation. Pass text from users or the cluster
// through text.Escape first.
func (p *Printer) Printf(format string, args ...any) {
	var out strings.Builder
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		words := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(words)]
		out.WriteString(wrap(indent, indent, strings.TrimSuffix(words, "\n"), p.proseColumns()))
	}
	p.Verbatim(out.String())
}

// Paragraph escapes and wraps words, with first before its first line and rest before the others.
func (p *Printer) Paragraph(first, rest, words string) { p.Styled(first, rest, text.Escape(words)) }

// Styled is Paragraph for words that have been escaped, and may have a style.
func (p *Printer) Styled(first, rest, words string) {
	p.Verbatim(wrap(first, rest, words, p.proseColumns()))
}

// Field prints a Paragraph beside a label.
func (p *Printer) Field(label, text string) {
	p.Paragraph(fmt.Sprintf("%-*s", labelWidth, label+":"), strings.Repeat(" ", labelWidth), text)
}

// Bullets prints some sentences as a list, or all under Verbose.
func (p *Printer) Bullets(sentences []string, some int) {
	shown, rest := Some(p, sentences, some)
	for _, sentence := range shown {
		p.Paragraph("  - ", "    ", sentence)
	}
	if rest != "" {
		p.Printf("  %s\n", rest)
	}
}

// wrap breaks between words, and within one only if no line has room for it.
func wrap(first, rest, words string, columns int) string {
	var out strings.Builder
	line, separator := first, ""
	breakLine := func() {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
		line, separator = rest, ""
	}
	for word := range strings.SplitSeq(words, " ") {
		if (separator != "" || strings.TrimSpace(line) != "") && width(line+separator)+width(word) > columns {
			breakLine()
		}
		// Less indentation is better than a name in two halves.
		if over := width(line) + width(word) - columns; over > 0 && over <= len(line) && strings.TrimSpace(line) == "" {
			line = line[over:]
		}
		for width(line)+width(word) > columns && width(word) > 1 {
			var head string
			head, word = cut(word, max(1, columns-width(line)))
			line += head
			breakLine()
		}
		line, separator = line+separator+word, " "
	}
	breakLine()
	return out.String()
}

var (
	styleCodes = regexp.MustCompile("\x1b\\[[0-9]+m")
	// glyph is one character, with the style codes before it.
	glyph = regexp.MustCompile("(?:" + styleCodes.String() + ")*[^\x1b]")
)

func width(text string) int {
	return utf8.RuneCountInString(styleCodes.ReplaceAllString(text, ""))
}

// cut splits a word after some columns.
func cut(word string, columns int) (head, tail string) {
	glyphs := glyph.FindAllStringIndex(word, columns)
	end := glyphs[len(glyphs)-1][1]
	return word[:end], word[end:]
}
