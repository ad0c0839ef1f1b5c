package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
	"github.com/trunkcompat/trunkcompat/internal/version"
)

// errNoCluster means that no cluster is configured, as opposed to one that does not answer.
var errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")

// env is what every command gets: the streams and the global flags.
type env struct {
	stdin          io.Reader
	stdout, stderr *term.Printer

	kube        *genericclioptions.ConfigFlags
	clusterName string
	output      outputFormat
	// requestTimeout is kubectl's flag, whose default cannot be told from a 0 that was given.
	requestTimeout *pflag.Flag

	stalls stalls
}

func newEnv(streams genericiooptions.IOStreams) *env {
	return &env{
		stdin:  streams.In,
		stdout: term.NewPrinter(streams.Out),
		stderr: term.NewPrinter(streams.ErrOut),
		kube:   genericclioptions.NewConfigFlags(true),
	}
}

func (e *env) addFlags(flags *pflag.FlagSet) {
	// As in kubectl, the connection flags are listed by "options" and not in every help text.
	e.kubeFlags().VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Name != "kubeconfig" && f.Name != "context" && f.Name != "namespace"
		flags.AddFlag(f)
	})
	e.requestTimeout = flags.Lookup("request-timeout")
	flags.StringVar(&e.clusterName, "cluster-name", "", "The cluster's name in EKS (default: discovered)")
	flags.VarP(&e.output, "output", "o", "Print json or yaml instead of text")
}

// kubeFlags returns kubectl's usual flags.
func (e *env) kubeFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	e.kube.AddFlags(flags)
	flags.Lookup("namespace").Usage = "The operator's namespace (default " + cluster.DefaultNamespace + ")"
	flags.Lookup("request-timeout").Usage = "How long one request may take, such as 90s, or 0 for no limit. " +
		"Without this flag, a request ends when the API server has sent nothing for " + silenceLimit.String()
	flags.Lookup("request-timeout").DefValue = ""
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	flags.AddGoFlag(logging.Lookup("v"))
	return flags
}

// namespace returns the operator's namespace. The context's own namespace is
// ignored, because it is usually that of some application.
func (e *env) namespace() string {
	if *e.kube.Namespace != "" {
		return *e.kube.Namespace
	}
	return cluster.DefaultNamespace
}

// restConfig returns the connection that the flags, the kubeconfig or the pod's
// service account describe, or errNoCluster.
func (e *env) restConfig() (*rest.Config, error) {
	config, err := e.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && e.isFallback(config.Host) {
		return nil, errNoCluster
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "kubectl-trunkcompat/" + version.String()
	// The API server's own fairness rules pace us.
	config.QPS = -1
	config.WarningHandler = rest.NewWarningWriter(e.stderr, rest.WarningWriterOptions{Deduplicate: true})
	limits := patience{silence: silenceLimit, total: requestLimit}
	if e.timeoutGiven() {
		limits, config.Timeout = patience{total: config.Timeout}, 0
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return impatientTransport{next: next, patience: limits, stalls: &e.stalls, warnf: e.warnf}
	})
	return config, nil
}

func (e *env) timeoutGiven() bool { return e.requestTimeout != nil && e.requestTimeout.Changed }

// firstContact bounds the first request, so that a command that can do without a cluster does not wait long for one.
func (e *env) firstContact(ctx context.Context) (context.Context, context.CancelFunc) {
	if e.timeoutGiven() {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, answerTimeout)
}

// isFallback reports whether host is the localhost:8080 that client-go tries when nobody named a server.
func (e *env) isFallback(host string) bool {
	if host != clientcmd.ClusterDefaults.Server || *e.kube.APIServer != "" {
		return false
	}
	raw, err := e.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return true
	}
	for _, named := range raw.Clusters {
		if named.Server == host {
			return false
		}
	}
	return true
}

// warnf prints one warning on standard error.
func (e *env) warnf(format string, args ...any) {
	e.stderr.Printf("%s %s\n", e.stderr.Warn("warning:"), term.Escape(fmt.Sprintf(format, args...)))
}

// kubectlWords starts a suggested command, so that once pasted it reaches the cluster that was examined.
func (e *env) kubectlWords() []string {
	return append([]string{"kubectl"}, givenFlags(
		[2]string{"--kubeconfig", *e.kube.KubeConfig}, [2]string{"--context", *e.kube.Context},
		[2]string{"--cluster", *e.kube.ClusterName}, [2]string{"--server", *e.kube.APIServer})...)
}

// kubectl returns a command for this cluster that is safe to paste.
func (e *env) kubectl(words ...string) string {
	return term.Command(append(e.kubectlWords(), words...)...)
}

// givenFlags returns name=value for each flag that has a value.
func givenFlags(flags ...[2]string) []string {
	var words []string
	for _, flag := range flags {
		if flag[1] != "" {
			words = append(words, flag[0]+"="+flag[1])
		}
	}
	return words
}
