package term

import (
	"fmt"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

const (
	maxColumns = 100
	labelWidth = 14
)

// Paragraph escapes and wraps words, with first before its first line and rest
// before the others. It wraps only on a terminal, so that a script finds a message on one line.
func (p *Printer) Paragraph(first, rest, words string) {
	line, empty := first, true
	for word := range strings.SplitSeq(text.Escape(words), " ") {
		if !empty && p.terminal && width(line)+1+width(word) > p.columns {
			p.Printf("%s\n", line)
			line, empty = rest, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	p.Printf("%s\n", line)
}

// Field prints a Paragraph beside a label.
func (p *Printer) Field(label, text string) {
	p.Paragraph(fmt.Sprintf("%-*s", labelWidth, label+":"), strings.Repeat(" ", labelWidth), text)
}
