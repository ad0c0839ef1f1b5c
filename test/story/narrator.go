package story

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

// globbed matches the arguments that need quotes when a reader pastes a command.
var globbed = regexp.MustCompile(`\S*[[*{]\S*`)

// narrator prints the story's text, and each command with its real output.
type narrator struct {
	out    io.Writer
	access lab.Access
	// env has the stand-in for AWS, and a PATH on which kubectl finds our plugin.
	env []string
}

func (n narrator) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(n.out, format, args...)
}

func (n narrator) say(format string, args ...any) {
	n.printf("\n"+format+"\n", args...)
}

// show runs kubectl once for each command, whose arguments are separated by spaces.
func (n narrator) show(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := n.kubectl(ctx, command, ""); err != nil {
			return err
		}
	}
	return nil
}

func (n narrator) apply(ctx context.Context, manifest string) error {
	_, err := n.kubectl(ctx, "apply -f -", manifest)
	return err
}

func (n narrator) kubectl(ctx context.Context, command, stdin string) (string, error) {
	program, err := lab.Tool("kubectl")
	if err != nil {
		return "", err
	}
	shown := globbed.ReplaceAllString(command, "'$0'")
	if stdin == "" {
		n.printf("\n  $ kubectl %s\n", shown)
	} else {
		n.printf("\n  $ kubectl %s <<EOF\n", shown)
		n.indent(stdin + "EOF\n")
	}
	output, err := n.access.Exec(ctx, stdin, lab.Command{Path: program, Args: strings.Fields(command), Env: n.env})
	n.indent(output)
	return output, err
}

func (n narrator) indent(text string) {
	for line := range strings.Lines(text) {
		n.printf("  %s\n", strings.TrimSuffix(line, "\n")) // jsonpath ends without one
	}
}
