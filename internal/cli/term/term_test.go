package term

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func printerFor(t *testing.T, out io.Writer, columns int) *Printer {
	t.Helper()
	t.Setenv("TERM", "xterm")
	if columns == 0 {
		return NewPrinter(out)
	}
	return NewTerminalPrinter(out, columns)
}

func TestPrinter(t *testing.T) {
	for _, tc := range []struct {
		name, noColor string
		columns       int
		want          string
	}{
		{"a pipe", "", 0, "no     x\nthree  y\n"},
		{"a terminal", "", 80, "busy\r\x1b[K\x1b[31mno\x1b[0m     x\nthree  y\n"},
		{"NO_COLOR", "1", 80, "busy\r\x1b[Kno     x\nthree  y\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("NO_COLOR", tc.noColor)
			var out strings.Builder
			p := printerFor(t, &out, tc.columns)
			p.Progress("busy")
			p.Table([][]string{{p.Bad("no"), "x"}, {"three", "y"}})
			if out.String() != tc.want {
				t.Errorf("got %q, want %q", out.String(), tc.want)
			}
		})
	}
}

func TestAParagraphWrapsOnlyOnATerminal(t *testing.T) {
	for columns, want := range map[int]string{0: "- one two three\\a\n", 10: "- one two\n  three\\a\n"} {
		var out strings.Builder
		if printerFor(t, &out, columns).Paragraph("- ", "  ", "one two three\a"); out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}

func TestALongNameStaysWholeAndItsRowGoesOnBelow(t *testing.T) {
	var out strings.Builder
	printerFor(t, &out, 24).Table([][]string{{"NAME", "A", "STATE"}, {"a-name-of-some-length", "1", "fine"}, {"short", "2", "bad"}})
	const want = `NAME            A  STATE
a-name-of-some-length
                1  fine
short           2  bad
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestNothingIsTooWideAndNothingIsLost(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // it is seeded on purpose
	for range 300 {
		var out, all strings.Builder
		columns := 30 + random.IntN(90)
		p := printerFor(t, &out, columns)
		words := func() string {
			some := make([]string, random.IntN(4))
			for i := range some {
				some[i] = strings.Repeat(string("ab"[random.IntN(2)])+"é", 1+random.IntN(1<<random.IntN(7)))
			}
			all.WriteString(strings.Join(some, ""))
			return strings.Join(some, " ")
		}
		p.Printf("  %s %s\n", p.Bad(words()), words())
		p.Paragraph("  ", "    ", words())
		p.Table([][]string{{words(), words(), words(), words()}, {p.Good(words()), words(), words(), p.Bold(words())}})
		for line := range strings.Lines(out.String()) {
			if width(line) > columns+1 {
				t.Fatalf("a line is wider than %d:\n%s", columns, out.String())
			}
		}
		if got := strings.Join(strings.Fields(styleCodes.ReplaceAllString(out.String(), "")), ""); got != all.String() {
			t.Fatalf("some text was lost:\n%s", out.String())
		}
	}
}
