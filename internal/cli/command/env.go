// Package command has what the plugin's commands share: the streams, the global flags and the way to the cluster.
package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/snapshot"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// ErrFindings is returned by a command that has worked and has printed findings.
var ErrFindings = errors.New("there are findings")

// Env is what every command gets: the streams and the global flags.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr *term.Printer
	ClusterName    string
	Output         Format

	kube *genericclioptions.ConfigFlags
	// requestTimeout is kubectl's flag, whose default cannot be told from a 0 that was given.
	requestTimeout *pflag.Flag
}

// NewEnv returns an Env whose flags have their defaults.
func NewEnv(streams genericiooptions.IOStreams) *Env {
	return &Env{
		Stdin:  streams.In,
		Stdout: term.NewPrinter(streams.Out),
		Stderr: term.NewPrinter(streams.ErrOut),
		kube:   genericclioptions.NewConfigFlags(true),
	}
}

// AddFlags adds the global flags.
func (e *Env) AddFlags(flags *pflag.FlagSet) {
	// As in kubectl, the connection flags are listed by "options" and not in every help text.
	e.KubeFlags().VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Name != "kubeconfig" && f.Name != "context" && f.Name != "namespace"
		flags.AddFlag(f)
	})
	e.requestTimeout = flags.Lookup("request-timeout")
	flags.StringVar(&e.ClusterName, "cluster-name", "", "The cluster's name in EKS (default: discovered)")
	flags.VarP(&e.Output, "output", "o", "Print json or yaml instead of text")
}

// KubeFlags returns kubectl's usual flags.
func (e *Env) KubeFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	e.kube.AddFlags(flags)
	flags.Lookup("namespace").Usage = "The operator's namespace (default " + kube.DefaultNamespace + ")"
	flags.Lookup("request-timeout").Usage = "How long one request may take, such as 90s, or 0 for no limit. " +
		"Without this flag, a request ends when the API server has sent nothing for " + snapshot.SilenceLimit.String()
	flags.Lookup("request-timeout").DefValue = ""
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	flags.AddGoFlag(logging.Lookup("v"))
	return flags
}

// Namespace returns the operator's namespace. The context's own namespace is
// ignored, because it is usually that of some application.
func (e *Env) Namespace() string {
	return cmp.Or(*e.kube.Namespace, kube.DefaultNamespace)
}

// Warnf prints one warning on standard error.
func (e *Env) Warnf(format string, args ...any) {
	e.Stderr.Printf("%s %s\n", e.Stderr.Warn("warning:"), text.Escape(fmt.Sprintf(format, args...)))
}

// KubectlWords starts a suggested command, so that once pasted it reaches the cluster that was examined.
func (e *Env) KubectlWords() []string {
	return slices.Concat([]string{"kubectl"}, given("--kubeconfig", *e.kube.KubeConfig), given("--context", *e.kube.Context),
		given("--cluster", *e.kube.ClusterName), given("--server", *e.kube.APIServer))
}

// PluginFlags are the further flags that a suggested command of our own needs.
func (e *Env) PluginFlags() []string {
	return slices.Concat(given("--namespace", *e.kube.Namespace), given("--cluster-name", e.ClusterName))
}

// Kubectl returns a command for this cluster that is safe to paste.
func (e *Env) Kubectl(words ...string) string {
	return text.Command(append(e.KubectlWords(), words...)...)
}

func given(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag + "=" + value}
}
