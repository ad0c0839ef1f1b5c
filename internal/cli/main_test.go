package cli

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// withCluster points the plugin at a cluster that holds these objects. It has Karpenter's CRDs and ours, and no operator.
func withCluster(t *testing.T, objects ...client.Object) *lab.Lab {
	t.Helper()
	return withLab(t, lab.Options{}, objects...)
}

func withLab(t *testing.T, opts lab.Options, objects ...client.Object) *lab.Lab {
	t.Helper()
	l := lab.New(t, opts)
	isolate(t)
	t.Setenv("KUBECONFIG", l.Kubeconfig)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: kube.DefaultNamespace}}
	lab.Must(t, client.IgnoreAlreadyExists(l.Client.Create(t.Context(), namespace)))
	lab.Must(t, l.Create(t.Context(), objects...))
	return l
}

// createForTest creates objects, and deletes them when the test ends. It is for a subtest in its parent's cluster.
func createForTest(t *testing.T, l *lab.Lab, objects ...client.Object) {
	t.Helper()
	t.Cleanup(func() {
		for _, object := range objects {
			lab.Must(t, client.IgnoreNotFound(l.Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))))
		}
	})
	lab.Must(t, l.Create(t.Context(), objects...))
}
