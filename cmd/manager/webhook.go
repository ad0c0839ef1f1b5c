package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/controllers"
	"github.com/trunkcompat/trunkcompat/internal/certs"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

func addWebhook(mgr manager.Manager, o options, operator *controllers.Operator, cache *cluster.Cache) error {
	host, portText, err := net.SplitHostPort(o.webhookAddress)
	port, _ := strconv.Atoi(portText)
	if err != nil || port <= 0 {
		return fmt.Errorf("--webhook-bind-address must be like :9443 or 127.0.0.1:9443, not %q", o.webhookAddress)
	}
	serving := webhook.Options{Host: host, Port: port, CertDir: o.webhookCertPath}
	if o.webhookCertPath == "" {
		client, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err != nil {
			return err
		}
		rotator := &certs.Rotator{Client: client, Namespace: o.namespace, Paused: operator.StandsAside}
		rotate := func(ctx context.Context) {
			if cache.WaitUntilLoaded(ctx) == nil { // until then, another operator's Lease cannot be seen
				rotator.Run(ctx)
			}
		}
		serving.TLSOpts = append(serving.TLSOpts, func(config *tls.Config) { config.GetCertificate = rotator.GetCertificate })
		if err := errors.Join(mgr.Add(everyReplica(rotate)), mgr.AddReadyzCheck("certificate", once(rotator.Tried))); err != nil {
			return err
		}
	}
	server := webhook.NewServer(serving)
	server.Register(controllers.WebhookPath, &admission.Webhook{Handler: operator.Webhook})
	return mgr.Add(server)
}
