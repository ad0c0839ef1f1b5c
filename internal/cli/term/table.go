package term

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

const columnGap = 2

// Table writes rows in aligned columns, under the first row as their header. Cells may be styled.
// Where a terminal is too narrow, a long cell stays whole and its row goes on below it.
func (p *Printer) Table(rows [][]string) {
	widths := p.columnWidths(rows)
	for _, row := range rows {
		line, start := "", 0
		for i, cell := range row {
			overlaps := i > 0 && width(line)+columnGap > start
			if cell != "" && (overlaps || (i > 0 && i < len(row)-1 && start+width(cell) > p.columns)) {
				p.Verbatim(line + "\n")
				line = ""
			}
			if cell != "" {
				lines := wrap(line+strings.Repeat(" ", start-width(line)), strings.Repeat(" ", start), cell, p.columns)
				last := strings.LastIndex(strings.TrimSuffix(lines, "\n"), "\n") + 1
				p.Verbatim(lines[:last])
				line = strings.TrimSuffix(lines[last:], "\n")
			}
			start += widths[i] + columnGap
		}
		p.Verbatim(line + "\n")
	}
}

// columnWidths narrows the first column, which has the names, and then the widest, until the table fits.
func (p *Printer) columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	excess := func() int { return lo.Sum(widths) + columnGap*(len(widths)-1) - p.columns }
	widths[0] = max(width(rows[0][0]), widths[0]-max(0, excess()))
	for excess() > 0 && slices.Max(widths) > 1 {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// SomeRows prints a Table with some of the rows, or all under Verbose.
func (p *Printer) SomeRows(header []string, rows [][]string, some int) {
	shown, rest := Some(p, rows, some)
	p.Table(append([][]string{header}, shown...))
	if rest != "" {
		p.Printf("%s\n", rest)
	}
}
