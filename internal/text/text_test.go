package text

import (
	"os/exec"
	"testing"
)

func TestText(t *testing.T) {
	for _, tc := range []struct{ got, want string }{
		{Escape(`größe "x" \ 日本`), `größe "x" \ 日本`},
		{Escape("a\x1b[2Jb\r\n\u202e\u009b\xff"), `a\x1b[2Jb\r\n\u202e\u009b\xff`},
		{EscapeLines("a\n\tb\a\n"), "a\n  b\\a"},
		{Command("kubectl", "get", "a b", "--x=y"), "kubectl get 'a b' --x=y"},
		{Count(1, "node"), "1 node"},
		{Count(0, "policy"), "0 policies"},
		{Count(2, "key"), "2 keys"},
		{Count(1029, "type"), "1,029 types"},
		{List([]string{"a", "b"}, 2), "a, b"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if tc.got != tc.want {
			t.Errorf("got %q, want %q", tc.got, tc.want)
		}
	}
}

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "it's", "$(echo x)`echo y`", "*", "~", "a\nb\x1b1'\\", "größe\t"} {
		quoted := ShellQuote(word)
		if Escape(quoted) != quoted {
			t.Errorf("%q is not safe to show", quoted)
		}
		out, err := exec.CommandContext(t.Context(), "bash", "-c", "printf '<%s>' "+quoted).Output()
		if err != nil || string(out) != "<"+word+">" {
			t.Errorf("%s gave %q, %v; want %q", quoted, out, err, word)
		}
	}
}

func TestClip(t *testing.T) {
	if got := Clip("a\x1b[31m\nb ééé", 15); got != "a [31m b ééé" {
		t.Errorf("got %q", got)
	}
	if got := Clip("ééééé", 8); got != "éé..." {
		t.Errorf("got %q", got)
	}
}
