package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// startControlPlane runs etcd and the API server itself, not through envtest, whose
// processes survive a test that panics or times out.
func (c *Cluster) startControlPlane(ctx context.Context, opts Options) (*rest.Config, error) {
	etcdURL, peerURL, port := "http://"+FreeAddress(), "http://"+FreeAddress(), FreePort()
	etcd := "etcd"
	if opts.RecentEtcd {
		etcd = "etcd-recent"
	}
	var err error
	if c.etcd, err = c.runTool(etcd,
		"--data-dir="+filepath.Join(c.Dir, "etcd"),
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
	); err != nil {
		return nil, err
	}

	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	token := rand.Text()

	c.apiServerArgs = []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + loopback, "--advertise-address=" + loopback, fmt.Sprint("--secure-port=", port),
		"--endpoint-reconciler-type=none", // it refuses a loopback address
		"--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--authorization-mode=RBAC",
		"--allow-privileged=true",
	}
	if !opts.runsWorkloads() { // nothing creates the default accounts then
		c.apiServerArgs = append(c.apiServerArgs, "--disable-admission-plugins=ServiceAccount")
	}
	for flag, content := range map[string][]byte{
		"tls-cert-file":                    servingCert,
		"tls-private-key-file":             servingKey,
		"service-account-key-file":         signingKey,
		"service-account-signing-key-file": signingKey,
		"token-auth-file":                  []byte(token + ",admin,admin,system:masters\n"),
	} {
		path := filepath.Join(c.Dir, flag)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
		c.apiServerArgs = append(c.apiServerArgs, "--"+flag+"="+path)
	}
	c.apiServerArgs = append(c.apiServerArgs, opts.APIServerArgs...)

	config := &rest.Config{
		Host:            fmt.Sprintf("https://%s:%d", loopback, port),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: servingCert},
		QPS:             -1,
	}
	return config, c.startAPIServer(ctx, config)
}

// RestartAPIServer kills the API server, and starts it on the same port with the same
// credentials and data.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.altered = true
	c.apiServer.Kill()
	return c.startAPIServer(ctx, c.Config)
}

func (c *Cluster) startAPIServer(ctx context.Context, config *rest.Config) error {
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	server, err := c.runTool("kube-apiserver", c.apiServerArgs...)
	if err != nil {
		return err
	}
	c.apiServer = server
	err = server.WaitUntil(ctx, func() error {
		for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
			if err := api.RESTClient().Get().AbsPath(path).Do(ctx).Error(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe log of etcd ends:\n%s", err, c.etcd.LogTail())
	}
	return err
}
