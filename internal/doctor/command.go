package doctor

import (
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// kubectl returns a command for this cluster that is safe to paste.
func (f *Facts) kubectl(words ...string) string {
	return text.Command(slices.Concat(f.Kubectl, words)...)
}

// plugin is kubectl for one of our commands.
func (f *Facts) plugin(words ...string) string {
	return text.PluginCommand(f.Kubectl, f.PluginFlags, words...)
}

// setEnv returns the command that sets one of a workload's variables.
func (f *Facts) setEnv(w Workload, assignment string) string {
	return f.kubectl("set", "env", strings.ToLower(w.Kind)+"/"+w.Name, "--namespace", w.Namespace, "--containers", w.Container, assignment)
}
