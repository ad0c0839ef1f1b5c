package packaging

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

var onePodENI = corev1.ResourceList{"vpc.amazonaws.com/pod-eni": resource.MustParse("1")}

// recorder is a webhook that admits everything, and notes the names that it was asked about.
type recorder struct {
	port      int
	authority []byte
	asked     sync.Map
}

func startRecorder(t *testing.T, host string) *recorder {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	lab.Must(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	lab.Must(t, err)
	r := &recorder{authority: chain}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		r.asked.Store(review.Request.Name, true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	r.port = server.Listener.Addr().(*net.TCPAddr).Port
	return r
}

// wasAsked also forgets the name.
func (r *recorder) wasAsked(name string) bool {
	_, asked := r.asked.LoadAndDelete(name)
	return asked
}

func (r *recorder) waitUntilCalled(t *testing.T, l *lab.Lab) {
	t.Helper()
	lab.Eventually(t, func() error {
		pod := podWith("first", corev1.PodSpec{Containers: containers(corev1.ResourceRequirements{Limits: onePodENI})})
		err := l.Client.Create(t.Context(), pod, client.DryRunAll)
		if err == nil && !r.wasAsked(pod.Name) {
			return errors.New("the API server does not call the webhook")
		}
		return err
	})
}

func containers(resources ...corev1.ResourceRequirements) (list []corev1.Container) {
	for i, r := range resources {
		list = append(list, corev1.Container{Name: strings.Repeat("c", i+1), Image: "app", Resources: r})
	}
	return list
}

func podWith(name string, spec corev1.PodSpec) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Spec: spec}
}

func TestThePodWebhookGetsOnlyPodENIPodsAndDryRunsOfAStatus(t *testing.T) {
	l := lab.New(t, lab.Options{})
	webhook := startRecorder(t, "127.0.0.1")
	l.InstallPodWebhookAt(fmt.Sprint("127.0.0.1:", webhook.port), webhook.authority)
	// Under Ignore, a condition that fails would pass for one that is false.
	kubectl(t, l, "patch", podWebhookID, "--type=json", `--patch=[{"op":"replace","path":"/webhooks/0/failurePolicy","value":"Fail"},`+
		`{"op":"replace","path":"/webhooks/0/timeoutSeconds","value":30}]`)

	var (
		none     = corev1.ResourceRequirements{}
		cpu      = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
		podENI   = corev1.ResourceRequirements{Requests: onePodENI, Limits: onePodENI}
		asLimit  = corev1.ResourceRequirements{Limits: onePodENI}
		withInit = func(r corev1.ResourceRequirements) corev1.PodSpec {
			return corev1.PodSpec{Containers: containers(none), InitContainers: []corev1.Container{{Name: "init", Image: "app", Resources: r}}}
		}
	)
	webhook.waitUntilCalled(t, l)

	for name, c := range map[string]struct {
		spec          corev1.PodSpec
		sent, invalid bool
	}{
		"no-resources":     {spec: corev1.PodSpec{Containers: containers(none)}},
		"other-resources":  {spec: withInit(cpu)},
		"no-containers":    {invalid: true},
		"first-container":  {spec: corev1.PodSpec{Containers: containers(podENI, cpu)}, sent: true},
		"later-container":  {spec: corev1.PodSpec{Containers: containers(none, cpu, podENI)}, sent: true},
		"init-container":   {spec: withInit(podENI), sent: true},
		"implied-by-limit": {spec: corev1.PodSpec{Containers: containers(asLimit)}, sent: true},
	} {
		for _, options := range [][]client.CreateOption{{client.DryRunAll}, nil} {
			if err := l.Client.Create(t.Context(), podWith(name, c.spec), options...); err != nil && (!c.invalid || !apierrors.IsInvalid(err)) {
				t.Errorf("%s: %v", name, err)
			}
			if sent := webhook.wasAsked(name); sent != c.sent {
				t.Errorf("%s %v: sent = %t", name, options, sent)
			}
		}
	}
	kubectl(t, l, "label", "pod/first-container", "--namespace=default", "updated=yes")
	if webhook.wasAsked("first-container") {
		t.Error("an update of a pod was sent")
	}

	kubectl(t, l, "apply", "-f", lab.Path("config", "samples", "default.yaml"))
	policy := &v1alpha1.TrunkCompatibilityPolicy{}
	lab.Must(t, l.Client.Get(t.Context(), client.ObjectKey{Name: "default"}, policy))
	lab.Must(t, l.Client.Update(t.Context(), policy, client.DryRunAll))
	lab.Must(t, l.Client.Status().Update(t.Context(), policy))
	if webhook.wasAsked(policy.Name) {
		t.Error("a write of a policy, or a real update of its status, was sent")
	}
	lab.Must(t, l.Client.Status().Update(t.Context(), policy, client.DryRunAll))
	if !webhook.wasAsked(policy.Name) {
		t.Error("a dry run of a status update was not sent")
	}
}
