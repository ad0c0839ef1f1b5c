package term

import (
	"fmt"
	"io"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Progress shows what is going on in one line, which the next write replaces.
// It shows nothing unless the stream is a terminal. Use it on standard error,
// and call ProgressDone before printing to standard output.
func (p *Printer) Progress(format string, args ...any) {
	if !p.terminal {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.eraseProgress()
	// The line must not wrap, since only one row is erased.
	_, _ = fmt.Fprintf(p.out, "%.*s", p.columns-1, text.Escape(fmt.Sprintf(format, args...)))
	p.progress = true
}

// ProgressDone erases the progress line.
func (p *Printer) ProgressDone() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.eraseProgress()
}

func (p *Printer) eraseProgress() {
	if p.progress {
		_, _ = io.WriteString(p.out, "\r\x1b[K")
		p.progress = false
	}
}
