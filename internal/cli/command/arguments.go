package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// ExactArguments is cobra.ExactArgs with an error that shows the right form.
func ExactArguments(count int, usage string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != count {
			return errors.New(usage)
		}
		return nil
	}
}

// NoArguments catches a forgotten -f, and the further files of a shell's wildcard.
func NoArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give each file its own -f, or name their folder", args[0])
	}
	return nil
}

// DescribePaths names the files that a flag was given.
func DescribePaths(paths []string) string {
	return text.ListOf(paths, func(path string) string {
		if path == "-" {
			return manifest.StdinName
		}
		return path
	})
}

// AddControllerVersion adds --controller-version.
func AddControllerVersion(flags *pflag.FlagSet, version *v1alpha1.ControllerVersion) {
	const usage = "The VPC Resource Controller's `version`, such as v1.7.15 (default: from the policy or the cluster)"
	flags.Func("controller-version", usage, setVersion(version, "it is not a controller version such as v1.7.15"))
}

// AddKarpenterVersion adds --karpenter-version.
func AddKarpenterVersion(flags *pflag.FlagSet, version *string) {
	const usage = "The `version` of Karpenter to report on, such as v1.14.1 (default: the one that runs)"
	flags.Func("karpenter-version", usage, setVersion(version, "it is not a version such as v1.14.1"))
}

// setVersion takes an empty value for none, as a script's unset variable gives it.
func setVersion[V ~string](target *V, problem string) func(string) error {
	return func(typed string) error {
		version, err := ParseVersion(typed)
		if *target = V(version); err != nil && typed != "" {
			return errors.New(problem)
		}
		return nil
	}
}

// ParseVersion takes a version with or without its "v".
func ParseVersion(typed string) (v1alpha1.ControllerVersion, error) {
	version := "v" + strings.TrimPrefix(strings.TrimSpace(typed), "v")
	if _, err := catalog.ParseVersion(version); err != nil {
		return "", fmt.Errorf("%.70q is not a controller version such as v1.7.15", typed)
	}
	return v1alpha1.ControllerVersion(version), nil
}
