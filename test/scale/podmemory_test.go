package scale_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

const (
	podsPerPool     = nodesPerPool * podsPerNode
	podsPerWorkload = 10
	// One pool in so many has pods from before the webhook.
	unprotectedEvery = 10
)

// BenchmarkPodMemory has a new manager protect a cluster with 100 pods in each pool, first under Both and then under Pods.
func BenchmarkPodMemory(b *testing.B) {
	r := newRun(b, *fleetPools)
	r.progress("creating the objects")
	r.populate()
	r.progress("creating the pods")
	r.populatePods()
	behind := (r.pools + unprotectedEvery - 1) / unprotectedEvery
	unprotected := behind * podsPerPool / 2

	r.progress("protect Both")
	r.cluster.EditPolicy(`{"protect":"Both","suspend":false}`)
	r.cluster.EditPolicy(includeR8a)
	r.start(true)
	r.awaitPods(unprotected, r.pools)

	// The change of policy lists the pods again, and takes entries off, while new pods are being admitted.
	r.progress("protect Pods")
	r.cluster.EditPolicy(`{"protect":"Pods","instanceTypes":{"include":null}}`)
	lab.Must(b, forEach(b.Context(), r.pools*podsPerWorkload, func(ctx context.Context, i int) error {
		_, err := r.affinityFor(ctx, teamPod(i*podsPerWorkload))
		return err
	}))
	r.awaitPods(unprotected, behind)
	r.stop()

	b.ReportMetric(0, "ns/op") // that would be the time to fill the cluster
	b.ReportMetric(r.peak.residentMiB, "peak-MiB")
	fmt.Printf("%d pods on %d nodes, %d of them unprotected: peak %.0f MiB, with %.0f of mapped files; target 128 MiB\n",
		r.pools*podsPerPool, r.pools*nodesPerPool, unprotected, r.peak.residentMiB, r.peak.filesMiB)
}

// teamPod is appPod as a ReplicaSet creates it, for one pool.
func teamPod(i int) *corev1.Pod {
	pod, workload := appPod(i), fmt.Sprint("workload-", i/podsPerWorkload)
	pod.Name, pod.GenerateName = "", fmt.Sprint(workload, "-", i, "-")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: workload, UID: types.UID(workload), Controller: new(true)}}
	pod.Spec.NodeName, pod.Spec.NodeSelector = "", map[string]string{"example.com/team": poolName(i / podsPerPool)}
	return pod
}

// populatePods gives the pod-eni pods a copy of the affinity of protect Pods, which does for Both too, but for those of a few pools.
func (r *run) populatePods() {
	r.cluster.EditPolicy(`{"mode":"Enforce","protect":"Pods","suspend":true}`) // a suspended policy writes no entry
	r.start(true)
	var affinity *corev1.Affinity
	lab.Eventually(r.B, func() (err error) {
		affinity, err = r.affinityFor(r.Context(), teamPod(0))
		return err
	})
	r.stop()

	lab.Must(r.B, forEach(r.Context(), r.pools*podsPerPool, func(ctx context.Context, i int) error {
		pod := teamPod(i)
		if kube.Branches(pod) > 0 && i/podsPerPool%unprotectedEvery != 0 {
			pod.Spec.Affinity = affinity.DeepCopy()
		}
		return r.cluster.Create(ctx, pod)
	}))
}

func (r *run) affinityFor(ctx context.Context, pod *corev1.Pod) (*corev1.Affinity, error) {
	if err := r.cluster.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return nil, err
	}
	if pod.Spec.Affinity == nil {
		return nil, errors.New("a pod-eni pod got no affinity")
	}
	return pod.Spec.Affinity, nil
}

// awaitPods waits until the status counts so many unprotected pods, and so many pools have an entry.
func (r *run) awaitPods(unprotected, entries int) {
	r.cluster.WaitStatus(r.B, func(s lab.Status) bool {
		pods := lo.FromPtr(meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionPodsProtected))
		return int(lo.FromPtr(s.UnprotectedPodCount)) == unprotected && pods.Reason == v1alpha1.ReasonUnprotectedPods
	})
	lab.Eventually(r.B, func() error {
		time.Sleep(time.Second) // listing them all is costly too
		pools, err := r.metadata.Resource(kube.NodePools).List(r.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		if n := lo.CountBy(pools.Items, hasEntry); n != entries {
			return fmt.Errorf("%d pools have an entry, not %d", n, entries)
		}
		return nil
	})
	r.awaitProtected(r.pools)
}

func hasEntry(pool metav1.PartialObjectMetadata) bool {
	return pool.Annotations[v1alpha1.PoliciesAnnotation] != ""
}
