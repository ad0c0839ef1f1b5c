package text

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
)

// Escape makes text from users or events safe to show on one line: control
// characters, direction overrides and invalid UTF-8 are spelled out.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// EscapeLines is Escape for text whose line breaks and indentation are wanted.
func EscapeLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)

// ShellQuote returns word as one argument for a shell, safe to show and to paste.
func ShellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	if Escape(word) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Only $'...' can spell a control character without containing it.
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

// Command joins words into a command line that is safe to paste.
func Command(words ...string) string {
	return strings.Join(lo.Map(words, func(word string, _ int) string { return ShellQuote(word) }), " ")
}

// PluginCommand is Command for one of our own commands. kubectl is the program and its flags, of which it takes
// none before a plugin's name.
func PluginCommand(kubectl, pluginFlags []string, words ...string) string {
	return Command(slices.Concat(kubectl[:1], []string{"trunkcompat"}, words, kubectl[1:], pluginFlags)...)
}

// Clip makes a message one line of printable text, of at most limit bytes. Errors can quote anything.
func Clip(message string, limit int) string {
	message = strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, message)
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len("...")], "") + "..."
}
