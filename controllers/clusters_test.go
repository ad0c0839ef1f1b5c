package controllers_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestClusters(t *testing.T) {
	ordinary := fixture.NodeClaim{Name: "ordinary", NodePool: "web", InstanceType: "r8a.xlarge"}
	booting := ordinary
	booting.Stage = fixture.Registered
	windows := fixture.NodeClaim{Name: "win", NodePool: "web", InstanceType: "m7i.large", Requests: fixture.WindowsIP, Stage: fixture.Registered}
	offends := func(node string, reason v1alpha1.OffenceReason) v1alpha1.OffendingNode {
		return v1alpha1.OffendingNode{Name: node, InstanceType: "r8a.xlarge", NodePool: "web", Reason: reason}
	}
	stranded := func(w *world) {
		w.launch(stuck("stuck", "web", "r8a.xlarge"))
		w.create(podENIPod("waits", "Job", "report"))
	}
	both := func(w *world) {
		w.launch(ordinary)
		stranded(w)
	}
	const report = "stuckNodeClaims: {action: Report}"
	bothOffend := []v1alpha1.OffendingNode{offends("stuck", v1alpha1.OffenceStuck), offends("ordinary", v1alpha1.OffenceUnsupported)}
	for _, c := range []struct {
		name, notice, spec string
		arrange            func(*world)

		ready          string
		types          []string
		count, writes  int
		inexact        bool
		held, rejected []string
		offending      []v1alpha1.OffendingNode
	}{
		{
			name: "a node never got its trunk", arrange: stranded, spec: report,
			ready: v1alpha1.ReasonStuckNodeClaims, types: []string{"!r8a.xlarge"}, offending: bothOffend[:1],
		},
		{
			name: "no pod waits for it", arrange: func(w *world) { w.launch(stuck("stuck", "web", "r8a.xlarge")) }, spec: report,
			types: []string{"!r8a.xlarge"}, offending: []v1alpha1.OffendingNode{offends("stuck", v1alpha1.OffenceAbandoned)},
		},
		{
			name: "an unsupported node runs ordinary pods", arrange: func(w *world) { w.launch(ordinary) },
			ready: v1alpha1.ReasonWebhookNotWorking, types: []string{"r8a.xlarge", "!r8a.large"}, held: []string{"r8a.xlarge"}, offending: bothOffend[1:],
		},
		{
			name: "an unsupported node is booting for ordinary pods", arrange: func(w *world) { w.launch(booting) }, spec: "protect: NodePools",
			ready: v1alpha1.ReasonHeld, types: []string{"r8a.xlarge", "!r8a.large"}, held: []string{"r8a.xlarge"}, offending: bothOffend[1:],
		},
		{
			name: "a stuck pod ends the hold under WhenStuck", arrange: both, spec: "replaceNodes: WhenStuck, " + report,
			ready: v1alpha1.ReasonStuckNodeClaims, types: []string{"!r8a.xlarge"}, offending: bothOffend, writes: 2,
		},
		{
			name: "but not by default", arrange: both,
			ready: v1alpha1.ReasonStuckNodeClaims, types: []string{"r8a.xlarge"}, held: []string{"r8a.xlarge"}, offending: bothOffend,
		},
		{
			name: "a refusal on Windows rejects the type",
			arrange: func(w *world) {
				w.launch(windows)
				pod := podENIPod("waits", "Job", "report")
				one := corev1.ResourceList{fixture.WindowsIP: resource.MustParse("1")}
				pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: one, Limits: one}
				w.create(pod)
				w.create(fixture.Rejection("win", "m7i.large", time.Now()))
			},
			ready: v1alpha1.ReasonOffendingNodes, types: []string{"!m7i.large", "m7i.xlarge"}, rejected: []string{"m7i.large"},
			offending: []v1alpha1.OffendingNode{{Name: "win", InstanceType: "m7i.large", NodePool: "web", Reason: v1alpha1.OffenceUnsupported}},
		},
		{
			name: "a t3 node is not offending",
			arrange: func(w *world) {
				w.launch(fixture.NodeClaim{Name: "t3", NodePool: "web", InstanceType: "t3.small"})
				w.create(fixture.NoTrunk("t3", "t3.small", time.Now()))
			},
			types: []string{"t3.small"},
		},
		{
			name: "a supported node that is booting is not offending",
			arrange: func(w *world) {
				w.launch(fixture.NodeClaim{Name: "new", NodePool: "web", InstanceType: "m5.large"}.StuckSince(time.Now()))
			},
			types: []string{"m5.large"},
		},
		{
			name: "a node proves what a lower bound leaves in doubt", notice: "-",
			arrange: func(w *world) {
				w.eks.SetPlatform("1.34", "eks.14")
				w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
				w.create(fixture.Node{Name: "proof", NodePool: "web", InstanceType: "r8a.xlarge", PodENI: 18}.Object())
			},
			types: []string{"r8a.xlarge", "!r8a.large"}, inexact: true,
		},
		{name: "a release that the catalogue lacks", notice: "v1.7.17", types: []string{"r8a.xlarge"}, count: 1079, inexact: true},
		{name: "a rebuilt release", notice: "v1.7.15-eksbuild.1", types: []string{"!r8a.xlarge"}, count: 1046},
		{
			name: "forged and broken notices are ignored",
			arrange: func(w *world) {
				foreign := fixture.VersionNotice("some-node", "v1.8.3", time.Now())
				foreign.Source.Component = "kubelet"
				w.create(foreign, fixture.VersionNotice("some-node", "v1.8.3", time.Now().Add(time.Hour)),
					fixture.VersionNotice("some-node", "abc1234", time.Now()), fixture.VersionNotice("some-node", "", time.Now()))
			},
			types: []string{"!r8a.xlarge"}, count: 1046,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			switch c.notice {
			case "":
				w.notice("v1.7.15")
			case "-":
			default:
				w.notice(c.notice)
			}
			w.pool("web")
			if c.arrange != nil {
				c.arrange(w)
			}
			w.policy("default", c.spec)
			if c.ready == "" {
				c.ready = v1alpha1.ReasonProtected
			}
			s := w.start().await("default", ready(c.ready), func(s status) bool {
				return s.NodePools[0].State == v1alpha1.PoolProtected || (s.NodePools[0].State == v1alpha1.PoolHeld && c.held != nil)
			})
			entry := w.entry("web")
			w.must(lists(entry, c.types))
			if c.count != 0 && (len(entry) != c.count || int(s.AllowedInstanceTypeCount) != c.count) {
				t.Errorf("the entry has %d types and the status %d, want %d", len(entry), s.AllowedInstanceTypeCount, c.count)
			}
			if s.Controller.Exact == c.inexact || !slices.Equal(s.NodePools[0].HeldInstanceTypes, c.held) || !slices.Equal(s.RejectedInstanceTypes, c.rejected) {
				t.Errorf("got %+v with %+v", s, s.Controller)
			}
			if diff := cmp.Diff(c.offending, s.OffendingNodes); diff != "" {
				t.Error(diff)
			}
			if generation := w.getPool("web").GetGeneration(); generation-1 > int64(max(c.writes, 1)) {
				t.Errorf("the entry was written %d times", generation-1)
			}
		})
	}
}

func TestUpgradeOpensATypeDespiteItsOldRefusal(t *testing.T) {
	w := newWorld(t)
	w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
	w.notice("v1.7.15")
	w.pool("web")
	w.create(fixture.Node{Name: "refused", NodePool: "web", InstanceType: "r8a.xlarge"}.Object(), fixture.Rejection("refused", "r8a.xlarge", time.Now()))
	w.policy("default", "")
	w.start().await("default", func(s status) bool { return len(s.RejectedInstanceTypes) == 1 && s.Platform != nil })

	w.eks.SetPlatform("1.34", "eks.10")
	w.notice("v1.7.16")
	w.awaitEntry("web", "r8a.xlarge")
	// The new notice, not the interval, makes the operator ask EKS again.
	w.await("default", ready(v1alpha1.ReasonProtected), version("v1.7.16", v1alpha1.SourceNodeEvent),
		func(s status) bool { return s.Platform.PlatformVersion == "eks.10" && s.RejectedInstanceTypes == nil })
}

func TestVersionOlderThanTheCatalogueWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.notice("v1.4.10")
	w.pool("web")
	w.policy("default", "")
	s := w.start().await("default", ready(v1alpha1.ReasonVersionUnknown))
	w.rest()
	if w.getPool("web").GetGeneration() != 1 || s.NodePools[0].State != v1alpha1.PoolUnknown ||
		!strings.Contains(message(s, v1alpha1.ConditionReady), "v1.4.10") {
		t.Errorf("got %+v", s)
	}
}

func TestRestartWithoutEventsOrAWSChangesNothing(t *testing.T) {
	for name, lose := range map[string][]client.Object{
		"the events have expired": {&corev1.Event{}},
		"the state is gone too":   {&corev1.Event{}, &corev1.ConfigMap{}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.eks.Fail(awsapi.DescribeCluster, awsapi.NoFault)
			w.notice("v1.7.16")
			w.pool("web")
			w.policy("default", "")
			w.start().await("default", ready(v1alpha1.ReasonProtected), func(s status) bool { return s.Platform != nil })
			w.rest()
			before, pool := w.await("default"), w.getPool("web")

			w.stop()
			for _, kind := range lose {
				w.must(w.cluster.Client.DeleteAllOf(t.Context(), kind, client.InNamespace(namespace)))
			}
			w.eks.Fail(awsapi.DescribeCluster, awsapi.Denied)
			after := w.start().await("default", mentions("AccessDenied"))
			w.rest()
			if diff := cmp.Diff(before.Controller, after.Controller) + cmp.Diff(before.Platform, after.Platform) + cmp.Diff(pool, w.getPool("web")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func mentions(text string) func(status) bool {
	return func(s status) bool { return strings.Contains(message(s, v1alpha1.ConditionVersionResolved), text) }
}

func TestPinReportsANoticeThatDisagrees(t *testing.T) {
	w := newWorld(t)
	w.notice("v1.7.16")
	w.pool("web")
	w.policy("default", pinned)
	w.start().await("default", version("v1.7.15", v1alpha1.SourcePinned), mentions("disagrees: it says v1.7.16"))
}
