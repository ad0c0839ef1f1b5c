package lab

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Proxy returns a handler that passes requests on to the cluster, as its administrator.
func (l *Lab) Proxy() http.Handler {
	l.t.Helper()
	target, err := url.Parse(l.Config.Host)
	Must(l.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(l.Config)
	Must(l.t, err)
	return proxy
}

// Hang is a server that never answers.
var Hang = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

// Kubeconfig writes one with a context for each server's URL, by name. It has no credentials.
func Kubeconfig(t T, dir string, servers map[string]string) (path string) {
	t.Helper()
	config := clientcmdapi.NewConfig()
	for name, server := range servers {
		config.Clusters[name], config.Contexts[name] = &clientcmdapi.Cluster{Server: server}, &clientcmdapi.Context{Cluster: name}
	}
	path = filepath.Join(dir, "contexts")
	Must(t, clientcmd.WriteToFile(*config, path))
	return path
}
