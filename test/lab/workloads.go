package lab

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// workloadControllers are the controllers of kube-controller-manager that pods and nodes depend on.
var workloadControllers = []string{
	"daemonset-controller", "deployment-controller", "disruption-controller", "garbage-collector-controller",
	"job-controller", "namespace-controller", "node-lifecycle-controller", "pod-garbage-collector-controller",
	"replicaset-controller", "serviceaccount-controller", "statefulset-controller",
}

func (l *Lab) startWorkloads() {
	flags := []string{"--kubeconfig=" + l.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	l.Run(Command{Path: l.tool("kube-scheduler"), Args: flags})
	controllerManager := l.Run(Command{Path: l.tool("kube-controller-manager"), Args: append(flags,
		"--controllers="+strings.Join(workloadControllers, ","),
		"--node-monitor-grace-period=168h", // the kubelet's stand-in sends no heartbeats
	)})
	l.runStandIn("kubelet", func(mgr manager.Manager) error { return addKubelet(mgr, l.AWS) })
	Must(l.t, controllerManager.WaitUntil(l.t.Context(), func() error {
		return l.Client.Get(l.t.Context(), client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "default"}, &corev1.ServiceAccount{})
	}))
}

func (l *Lab) tool(name string) string {
	l.t.Helper()
	path, err := Tool(name)
	Must(l.t, err)
	return path
}

// runStandIn runs controllers in this process until the test ends.
func (l *Lab) runStandIn(name string, addControllers func(manager.Manager) error) {
	logFile, err := os.Create(filepath.Join(l.Dir, name+".log"))
	Must(l.t, err)
	mgr, err := manager.New(l.Config, manager.Options{
		Logger:     logr.FromSlogHandler(slog.NewTextHandler(logFile, nil)),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 4, CacheSyncTimeout: Timeout},
	})
	Must(l.t, err)
	Must(l.t, addControllers(mgr))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			l.t.Errorf("the stand-in for %s stopped: %v", name, err)
		}
	})
	l.t.Cleanup(func() {
		cancel()
		running.Wait()
		_ = logFile.Close()
	})
}

// Pods lists the pods of a fixture.Workload, but for those that are being deleted.
func (l *Lab) Pods(ctx context.Context, workload string) (pods []corev1.Pod, err error) {
	var list corev1.PodList
	err = l.Client.List(ctx, &list, client.MatchingLabels{fixture.WorkloadLabel: workload})
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods, err
}

// WaitRunning waits until a fixture.Workload has just so many pods, all running, and returns each one's node.
func (l *Lab) WaitRunning(ctx context.Context, workload string, count int) ([]corev1.Node, error) {
	nodes := make([]corev1.Node, count)
	return nodes, Wait(ctx, func() error {
		pods, err := l.Pods(ctx, workload)
		if err != nil {
			return err
		}
		if len(pods) != count {
			return fmt.Errorf("%s has %d pods, not %d", workload, len(pods), count)
		}
		for i, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("pod %s is %s: %+v", pod.Name, pod.Status.Phase, pod.Status.Conditions)
			}
			if err := l.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &nodes[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
