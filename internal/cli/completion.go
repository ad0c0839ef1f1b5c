package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/plan"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// completer is the name of the program that kubectl asks for a plugin's completions. A link to the plugin will do.
const completer = "kubectl_complete-trunkcompat"

// Arguments returns the arguments for Run, from those of the process.
func Arguments(argv []string) []string {
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completer {
		return append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	}
	return argv[1:]
}

// addCompletions uses only the built-in catalogue and the kubeconfig, so that Tab never waits for a cluster.
func addCompletions(e *command.Env, root *cobra.Command) {
	versions := func(releases []*catalog.Release) []string {
		return lo.Map(releases, func(r *catalog.Release, _ int) string { return r.Version.String() })
	}
	controllers := func() []string { return versions(catalog.Embedded().Releases()) }
	contexts := func() []string {
		names, _ := e.Contexts() // there is nowhere to show an error
		return slices.DeleteFunc(names, func(name string) bool { return text.Escape(name) != name })
	}
	ofFlags := map[string]cobra.CompletionFunc{
		"controller-version": oneOf(controllers),
		"karpenter-version":  oneOf(func() []string { return versions(catalog.Embedded().KarpenterReleases()) }),
		"context":            oneOf(contexts),
		"contexts":           listOf(contexts),
		"fail-on": listOf(func() []string {
			return lo.Map(plan.Conditions, func(c plan.Condition, _ int) string { return string(c) })
		}),
		"output":       oneOf(func() []string { return []string{string(command.JSON), string(command.YAML)} }),
		"namespace":    cobra.NoFileCompletions,
		"cluster-name": cobra.NoFileCompletions,
	}
	ofArguments := map[string]cobra.CompletionFunc{
		"explain": upTo(1, oneOf(func() []string { return catalog.Embedded().InstanceTypes() })),
		"show":    upTo(1, oneOf(controllers)),
		"diff":    upTo(2, oneOf(controllers)),
	}
	var add func(*cobra.Command)
	add = func(cmd *cobra.Command) {
		for name, complete := range ofFlags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails for a flag that the command lacks
		}
		if !cmd.HasSubCommands() {
			cmd.ValidArgsFunction = lo.ValueOr(ofArguments, cmd.Name(), cobra.NoFileCompletions)
		}
		for _, child := range cmd.Commands() {
			add(child)
		}
	}
	add(root)
}

func oneOf(choices func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		found := lo.Filter(choices(), func(choice string, _ int) bool { return strings.HasPrefix(choice, typed) })
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// listOf completes the last of some values with commas between them.
func listOf(choices func() []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		lists := lo.Map(lo.Without(choices(), strings.Split(before, ",")...), func(choice string, _ int) string { return before + choice })
		found, directive := oneOf(func() []string { return lists })(cmd, args, typed)
		return found, directive | cobra.ShellCompDirectiveNoSpace
	}
}

func upTo(count int, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= count {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}
