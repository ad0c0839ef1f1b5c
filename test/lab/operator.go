package lab

import (
	"os"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/hack/kubeyaml"
	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// Namespace is the operator's.
const Namespace = kube.DefaultNamespace

// operatorName is that of the account, its roles, their bindings and the webhook's configuration.
const operatorName = "trunkcompat"

// PodWebhookName is that of the pod webhook's configuration.
const PodWebhookName = "zz-trunkcompat-pods"

// operatorInstall is what config/ installs. Its connections pass through forwarders, so that a test can cut them.
type operatorInstall struct {
	account    Access
	hasWebhook bool
	// expectRefusals is set once the test has given RBAC a reason to refuse a manager.
	expectRefusals bool
}

func (l *Lab) installOperator() {
	l.API, l.Service = newForwarder(l.t, l.apiAddress()), newForwarder(l.t, "")
	account, err := l.ServiceAccount(l.t.Context(), Namespace, operatorName)
	Must(l.t, err)
	l.operator.account, err = l.Through(l.API.Address, account)
	Must(l.t, err)
	l.installRBAC()
	l.installConfinement()
}

func (l *Lab) apiAddress() string { return strings.TrimPrefix(l.Config.Host, "https://") }

// Reconnect cuts the managers' connections to the API server, and lets them make new ones.
func (l *Lab) Reconnect() { l.API.Route(l.apiAddress()) }

// InstallWebhook creates the webhook's configuration, aimed at Service. Replicas that start later serve
// the webhook. authority is nil unless the test brings a certificate of its own.
func (l *Lab) InstallWebhook(authority []byte) {
	l.operator.hasWebhook = true
	l.InstallWebhookAt(l.Service.Address, authority)
}

// InstallWebhookAt creates the webhook's configuration, aimed straight at an address.
func (l *Lab) InstallWebhookAt(address string, authority []byte) {
	l.createConfiguration("config/webhook/manifests.yaml", operatorName, address, authority)
}

// InstallPodWebhook creates the pod webhook's configuration, aimed at Service. It goes with InstallWebhook.
// Replicas fill in its authority as they start, and every ten seconds after that.
func (l *Lab) InstallPodWebhook() { l.InstallPodWebhookAt(l.Service.Address, nil) }

// InstallPodWebhookAt creates the pod webhook's configuration, aimed straight at an address.
func (l *Lab) InstallPodWebhookAt(address string, authority []byte) {
	l.createConfiguration("config/webhook/pods.yaml", PodWebhookName, address, authority)
}

func (l *Lab) createConfiguration(path, name, address string, authority []byte) {
	configuration := &admissionv1.MutatingWebhookConfiguration{}
	l.readObject(path, "MutatingWebhookConfiguration/"+name, configuration)
	aimAt(&configuration.Webhooks[0].ClientConfig, address, authority)
	l.setTimeLimit(&configuration.Webhooks[0])
	Must(l.t, l.Client.Create(l.t.Context(), configuration))
}

func (l *Lab) setTimeLimit(webhook *admissionv1.MutatingWebhook) {
	if !l.shippedTimeouts {
		webhook.TimeoutSeconds = new(int32(30))
	}
}

// aimAt puts an address in place of a webhook's Service.
func aimAt(webhook *admissionv1.WebhookClientConfig, address string, authority []byte) {
	*webhook = admissionv1.WebhookClientConfig{URL: new("https://" + address + *webhook.Service.Path), CABundle: authority}
}

// readObject reads the object Kind/name from a file of the repository.
func (l *Lab) readObject(path, id string, into client.Object) {
	manifest, err := os.ReadFile(Path(path))
	Must(l.t, err)
	objects, err := kubeyaml.Decode(manifest)
	Must(l.t, err)
	Must(l.t, objects.Into(id, into))
}
