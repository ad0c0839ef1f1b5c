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
	return f.pluginWith(f.PluginFlags, words)
}

// pluginWith passes on a version that was given, to the commands that take one.
func (f *Facts) pluginWith(flags, words []string) string {
	if version := f.Planner.Inputs().Version; version != "" && words[0] != "status" {
		words = append(words, "--controller-version="+string(version))
	}
	return text.PluginCommand(f.Kubectl, flags, words...)
}

// doctorPod follows one pod. There, --namespace is the pod's.
func (f *Facts) doctorPod(pod *Pod) string {
	flags := slices.DeleteFunc(slices.Clone(f.PluginFlags), func(flag string) bool { return strings.HasPrefix(flag, "--namespace=") })
	return f.pluginWith(flags, []string{"doctor", "pod/" + pod.Name, "--namespace", pod.Namespace})
}

func (f *Facts) describePod(pod *Pod) string {
	return f.kubectl("describe", "pod", pod.Name, "--namespace", pod.Namespace)
}

// setEnv returns the command that sets one of a workload's variables.
func (f *Facts) setEnv(w Workload, assignment string) string {
	return f.kubectl("set", "env", strings.ToLower(w.Kind)+"/"+w.Name, "--namespace", w.Namespace, "--containers", w.Container, assignment)
}
