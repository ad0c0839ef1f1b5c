package term

import (
	"strings"
	"testing"
)

func TestPrinter(t *testing.T) {
	for _, tc := range []struct {
		name, noColor string
		terminal      bool
		want          string
	}{
		{"a pipe", "", false, "no     x\nthree  y\n"},
		{"a terminal", "", true, "busy\r\x1b[K\x1b[31mno\x1b[0m     x\nthree  y\n"},
		{"NO_COLOR", "1", true, "busy\r\x1b[Kno     x\nthree  y\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("TERM", "xterm")
			t.Setenv("NO_COLOR", tc.noColor)
			var out strings.Builder
			p := newPrinter(&out, tc.terminal)
			p.Progress("busy")
			p.Table([][]string{{p.Bad("no"), "x"}, {"three", "y"}})
			if out.String() != tc.want {
				t.Errorf("got %q, want %q", out.String(), tc.want)
			}
		})
	}
}

func TestAParagraphWrapsOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for terminal, want := range map[bool]string{false: "- one two three\\a\n", true: "- one two\n  three\\a\n"} {
		var out strings.Builder
		p := newPrinter(&out, terminal)
		p.columns = 10
		if p.Paragraph("- ", "  ", "one two three\a"); out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
