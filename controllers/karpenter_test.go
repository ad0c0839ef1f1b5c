package controllers_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func poolIs(state v1alpha1.NodePoolState, says string) func(status) bool {
	return func(s status) bool {
		return len(s.NodePools) == 1 && s.NodePools[0].State == state && strings.Contains(s.NodePools[0].Message, says)
	}
}

func TestAnUpgradeOfKarpenterChangesTheStatusAndNoPool(t *testing.T) {
	w := newWorld(t)
	ahead := func(want int32) func(status) bool {
		return func(s status) bool { return s.Karpenter != nil && *s.Karpenter.AheadInstanceTypeCount == want }
	}
	karpenter := fixture.KarpenterDeployment("1.9.0")
	w.create(karpenter)
	w.pool("web")
	w.policy("default", pinned)
	w.start().await("default", ready(v1alpha1.ReasonProtected), ahead(61))
	w.rest()

	// Without the chart's label it is found by its name.
	w.patch(karpenter, `{"metadata": {"labels": null}, "spec": {"template": {"spec": {"containers": [{"name": "controller", "image": "mirror/controller:1.14.1"}]}}}}`)
	w.await("default", ready(v1alpha1.ReasonProtected), ahead(316))
	w.remove(karpenter)
	w.await("default", func(s status) bool { return s.Karpenter == nil })
	if writes := w.rest(); slices.ContainsFunc(writes, func(write string) bool { return !strings.HasSuffix(write, "/status") }) {
		t.Errorf("it wrote %v", writes)
	}
}

func TestAReservedPoolFollowsItsReservations(t *testing.T) {
	w := newWorld(t)
	class := lab.NodeClass().Object()
	w.create(class)
	t.Cleanup(func() { w.must(w.cluster.Client.Delete(context.Background(), class)) })
	reserve := func(types ...string) {
		class.Object["status"] = map[string]any{"capacityReservations": lo.Map(types, func(name string, i int) any {
			return map[string]any{"id": awsapi.ReservationID(i), "instanceType": name, "availabilityZone": fixture.Zone, "instanceMatchCriteria": "targeted", "ownerID": "111122223333"}
		})}
		w.must(w.cluster.Client.Status().Update(t.Context(), class))
	}
	w.pool("training", fixture.In(requirements.KeyCapacityType, "reserved"))
	w.policy("default", pinned)
	w.start().await("default", ready(v1alpha1.ReasonProtected))

	reserve("p6-b300.48xlarge")
	w.await("default", poolIs(v1alpha1.PoolBlocked, "p6-b300"))
	w.awaitUntouched("training")
	reserve("p6-b300.48xlarge", "p5.48xlarge")
	w.awaitEntry("training", "p5.48xlarge", "!p6-b300.48xlarge")
}

func TestTheBackstopOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	w.pool("web", family("c5", "m5", "r8a"))
	w.policy("default", pinned+", instanceTypes: {exclude: [c5.large]}")
	w.start().await("default", ready(v1alpha1.ReasonProtected))

	// Neither a future event, nor one from another source or about an earlier pool of this name, counts.
	future, stranger, earlier := fixture.NothingToLaunch(w.getPool("web"), time.Now().Add(time.Hour)), fixture.NothingToLaunch(w.getPool("web"), time.Now()), fixture.NothingToLaunch(w.getPool("web"), time.Now())
	stranger.Source.Component, stranger.ReportingController, earlier.InvolvedObject.UID = "kubelet", "kubelet", "earlier"
	w.create(future, stranger, earlier)
	w.rest()
	w.awaitEntry("web", "m5.large", "!r8a.large")

	event := fixture.NothingToLaunch(w.getPool("web"), time.Now())
	w.create(event)
	w.await("default", ready(v1alpha1.ReasonProtected), poolIs(v1alpha1.PoolProtected, event.Message))
	ordinary := podENIPod("ordinary", "", "")
	ordinary.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
	w.create(ordinary)
	lab.Eventually(t, func() error {
		w.create(fixture.NothingToLaunch(w.getPool("web"), time.Now()))
		time.Sleep(4 * time.Second)
		return lists(w.entry("web"), []string{"m5.large", "r8a.large", "!c5.large"})
	})
	w.await("default", ready(v1alpha1.ReasonBlocked), poolIs(v1alpha1.PoolBlocked, event.Message))
	w.awaitEvent(nodepool.EventEntryWritten, "Karpenter found no instance type", "Opened r8a")
	w.cluster.ExpireEvents()
	w.await("default", func(s status) bool { return s.UnprotectedPodCount != nil })
	w.rest()
	if writes := w.start().rest(); len(writes) > 0 {
		t.Errorf("a restart caused %v", writes)
	}
}
