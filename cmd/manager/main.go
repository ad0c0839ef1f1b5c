// Command manager is the trunkcompat operator.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/version"
)

type options struct {
	namespace, clusterName          string
	metricsAddress, probeAddress    string
	webhookAddress, webhookCertPath string
	profileAddress                  string
	metricsSecure, leaderElect      bool
	enableWebhook, readOnly         bool
}

func main() {
	var o options
	flag.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), kube.DefaultNamespace),
		"The namespace of the operator's ConfigMaps, Secret and Lease. Defaults to $POD_NAMESPACE.")
	flag.StringVar(&o.clusterName, "cluster-name", "", "The cluster's name in EKS. Discovered if empty.")
	flag.StringVar(&o.metricsAddress, "metrics-bind-address", ":8443", "Where to serve metrics, or 0 for nowhere.")
	flag.BoolVar(&o.metricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to those whom RBAC allows to get /metrics.")
	flag.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz, or 0 for nowhere.")
	flag.StringVar(&o.profileAddress, "pprof-bind-address", "", "Where to serve Go's profiles, without authentication. Nowhere if empty.")
	flag.BoolVar(&o.leaderElect, "leader-elect", false, "Elect a leader. Needed with more than one replica.")
	flag.BoolVar(&o.enableWebhook, "enable-webhook", false, "Serve the webhooks that add the entry to NodePools and the affinity to pods.")
	flag.StringVar(&o.webhookAddress, "webhook-bind-address", ":9443", "Where to serve the webhook.")
	flag.StringVar(&o.webhookCertPath, "webhook-cert-path", "",
		"A folder with your own tls.crt and tls.key. If empty, the operator issues a certificate.")
	flag.BoolVar(&o.readOnly, "read-only", false, "Only report: write to no NodePool, NodeClaim, node or pod, whatever the policies say.")
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()

	switch {
	case *printVersion:
		fmt.Println("trunkcompat manager", version.String())
		return
	case flag.NArg() > 0:
		// Flags after it would be ignored, as in --leader-elect true --enable-webhook.
		fmt.Fprintf(os.Stderr, "manager: unexpected argument %q: write a flag's value as --flag=value\n", flag.Arg(0))
		os.Exit(2)
	case o.readOnly && o.enableWebhook:
		fmt.Fprintln(os.Stderr, "manager: --read-only does not go with --enable-webhook, since the webhooks change NodePools and pods")
		os.Exit(2)
	}
	if os.Getenv("GOGC") == "" {
		// The heap is small and mostly still, so collecting sooner costs little and lowers the peak.
		debug.SetGCPercent(40)
	}
	logger := zap.New(zap.UseFlagOptions(&logging))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("Starting trunkcompat", "version", version.String())
	if err := serve(signals.SetupSignalHandler(), o); err != nil {
		logger.Error(err, "Stopped")
		os.Exit(1)
	}
}
