package snapshot

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/internal/doctor"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

func (c *Cluster) eachPod(ctx context.Context, visit func(*corev1.Pod) error) error {
	read := 0
	_, err := kube.Each(ctx, c.CoreV1().Pods("").List, metav1.ListOptions{FieldSelector: kube.UnfinishedPods}, func(pod *corev1.Pod) error {
		if read++; read%progressStep == 0 {
			c.options.Progress("Reading pods: %s", text.Number(read))
		}
		return visit(pod)
	})
	return err
}

// CountPodENIPods counts, by node, the unfinished pods that have their own security groups.
func (c *Cluster) CountPodENIPods(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, c.eachPod(ctx, func(pod *corev1.Pod) error {
		counts[pod.Spec.NodeName] += min(branchesOf(pod), 1)
		return nil
	})
}

// pods keeps only counts of the bound pods, and one copy of what the unbound ones have in common.
func (c *Cluster) pods(ctx context.Context) (doctor.Pods, error) {
	pods := doctor.Pods{Branches: map[string]int{}}
	demands := map[string]*doctor.Demand{}
	err := c.eachPod(ctx, func(pod *corev1.Pod) error {
		pods.Count++
		branches := branchesOf(pod)
		if branches > 0 {
			pods.Asking++
			pods.Branches[pod.Spec.NodeName] += branches
		}
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			return nil
		}
		demand := doctor.NewDemand(pod, branches)
		key, err := json.Marshal(demand)
		if err != nil {
			return err
		}
		if demands[string(key)] == nil {
			demands[string(key)], pods.Waiting = demand, append(pods.Waiting, demand)
		}
		demand = demands[string(key)]
		demand.Names = append(demand.Names, pod.Name)
		return nil
	})
	return pods, explain(err, "list", corev1.Resource("pods"))
}

func branchesOf(pod *corev1.Pod) int {
	var branches int64
	for i := range pod.Spec.Containers {
		request := pod.Spec.Containers[i].Resources.Requests[kube.ResourcePodENI]
		branches += request.Value()
	}
	return int(branches)
}
