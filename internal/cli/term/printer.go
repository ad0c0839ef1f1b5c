// Package term prints for people: colour, tables, paragraphs and progress.
package term

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Printer writes to one stream. It keeps the first write error, so that a
// command checks once, at its end. It is safe for concurrent use.
type Printer struct {
	terminal, colour bool
	columns          int // where a paragraph wraps on a terminal

	mu       sync.Mutex
	out      io.Writer
	err      error
	progress bool // a progress line is on the screen
}

// NewPrinter returns a Printer that uses colour only if out is a terminal and NO_COLOR is empty.
func NewPrinter(out io.Writer) *Printer {
	file, ok := out.(*os.File)
	p := newPrinter(out, ok && term.IsTerminal(int(file.Fd())))
	if p.terminal {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			p.columns = min(columns, maxColumns)
		}
	}
	return p
}

func newPrinter(out io.Writer, terminal bool) *Printer {
	terminal = terminal && os.Getenv("TERM") != "dumb"
	return &Printer{out: out, terminal: terminal, columns: maxColumns, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// Write writes data as it is, after erasing any progress line.
func (p *Printer) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.eraseProgress()
	if p.err != nil {
		return 0, p.err
	}
	var n int
	n, p.err = p.out.Write(data)
	return n, p.err
}

// Printf formats and writes. Pass text from users or the cluster through text.Escape first.
func (p *Printer) Printf(format string, args ...any) {
	_, _ = fmt.Fprintf(p, format, args...)
}

// Err returns the first error that a write met.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Bold styles a heading.
func (p *Printer) Bold(text string) string { return p.style("1", text) }

// Good styles what is as it should be.
func (p *Printer) Good(text string) string { return p.style("32", text) }

// Warn styles what needs a look.
func (p *Printer) Warn(text string) string { return p.style("33", text) }

// Bad styles what is broken.
func (p *Printer) Bad(text string) string { return p.style("31", text) }

func (p *Printer) style(code, text string) string {
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Table writes rows in aligned columns. Cells may be styled.
func (p *Printer) Table(rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+2))
		}
		p.Printf("%s\n", strings.TrimRight(line.String(), " "))
	}
}

var styleCodes = regexp.MustCompile("\x1b\\[[0-9]+m")

func width(text string) int {
	return utf8.RuneCountInString(styleCodes.ReplaceAllString(text, ""))
}

// State styles the state of a NodePool.
func (p *Printer) State(state v1alpha1.NodePoolState) string {
	name := text.Escape(string(state))
	switch state {
	case v1alpha1.PoolProtected:
		return p.Good(name)
	case v1alpha1.PoolBlocked, v1alpha1.PoolDrifted:
		return p.Bad(name)
	case v1alpha1.PoolHeld, v1alpha1.PoolUnknown:
		return p.Warn(name)
	default:
		return name
	}
}
