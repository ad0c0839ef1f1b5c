package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	crwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/controllers"
	"github.com/trunkcompat/trunkcompat/controllers/webhook"
	"github.com/trunkcompat/trunkcompat/internal/certs"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

func addWebhook(mgr manager.Manager, o options, operator *controllers.Operator, client *kube.Client) error {
	host, portText, err := net.SplitHostPort(o.webhookAddress)
	port, _ := strconv.Atoi(portText)
	if err != nil || port <= 0 {
		return fmt.Errorf("--webhook-bind-address must be like :9443 or 127.0.0.1:9443, not %q", o.webhookAddress)
	}
	serving := crwebhook.Options{Host: host, Port: port, CertDir: o.webhookCertPath}
	if o.webhookCertPath == "" {
		rotator := &certs.Rotator{Client: client, Namespace: o.namespace, Paused: operator.StandsAside}
		rotate := func(ctx context.Context) {
			if operator.Cache.WaitUntilLoaded(ctx) == nil { // until then, another operator's Lease cannot be seen
				rotator.Run(ctx)
			}
		}
		serving.TLSOpts = append(serving.TLSOpts, func(config *tls.Config) { config.GetCertificate = rotator.GetCertificate })
		if err := errors.Join(mgr.Add(everyReplica(rotate)), mgr.AddReadyzCheck("certificate", once(rotator.Tried))); err != nil {
			return err
		}
	}
	server := crwebhook.NewServer(serving)
	server.Register(webhook.Path, &admission.Webhook{Handler: operator.Webhook})
	server.Register(webhook.PodPath, &admission.Webhook{Handler: admission.HandlerFunc(operator.Webhook.HandlePod)})
	return mgr.Add(server)
}
