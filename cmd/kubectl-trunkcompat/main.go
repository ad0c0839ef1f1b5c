// Command kubectl-trunkcompat is trunkcompat's kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	// A kubeconfig may name the oidc provider.
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/trunkcompat/trunkcompat/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once, even while it waits for input.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.Arguments(os.Args), genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
