package cli

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/nodegroup"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const trunkLabel = "vpc.amazonaws.com/has-trunk-attached"

func policyForOtherPools() *v1alpha1.TrunkCompatibilityPolicy {
	policy := mainPolicy(v1alpha1.ModeEnforce)
	policy.Name, policy.Spec.NodePoolSelector.MatchLabels = "other", map[string]string{"team": "other"}
	return policy
}

var skewSituations = []situation{
	{"an r8a.xlarge is stuck under v1.7.15", func(w *world, broken bool) {
		claim := fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: either(broken, "r8a.xlarge", "r7a.xlarge")}
		w.add(withNode(claim.StuckSince(either(broken, longAgo, time.Now())))...)
		w.add(poolOf("web", ofTypes(claim.InstanceType)), branchPod("", "pay"))
	}, []string{
		"error instance-type-unsupported Node/web-1 for pay in nodeclaim-stuck", "error nodeclaim-stuck NodeClaim/web-1 for pay", "warning nodepool-exposed NodePool/web in nodeclaim-stuck",
	},
		[]string{"Support starts with v1.7.16", "First keep NodePool web from launching r8a.xlarge", "Select the pool with a TrunkCompatibilityPolicy", "delete nodeclaim web-1"}},

	{"a type that a release missing from the catalogue may be the first to support", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "managed", InstanceType: either(broken, "r8id.xlarge", "t3.large")}.Object())
	}, []string{"error instance-type-unsupported Node/managed"}, []string{"Support starts with v1.7.18 at the latest"}},

	{"a node that is not Karpenter's, unless its type is only in doubt", func(w *world, broken bool) {
		w.notice = either(broken, "v1.7.15", "") // EKS then gives v1.7.15 as a lower bound
		w.skipped = either(broken, nil, []string{"instance-type-unsupported"})
		w.add(fixture.Node{Name: "managed", InstanceType: "r8a.xlarge"}.Object())
	}, []string{"error instance-type-unsupported Node/managed"}, []string{"out of the node's group"}},

	{"a type in doubt that the controller has rejected", func(w *world, broken bool) {
		w.notice, w.skipped = "", either(broken, nil, []string{"instance-type-unsupported"})
		w.add(fixture.Node{Name: "new", InstanceType: "z9.large"}.Object(), either(broken, fixture.Rejection, fixture.NoTrunk)("new", "z9.large", time.Now()))
	}, []string{"error instance-type-unsupported Node/new"}, []string{"has rejected"}},

	{"a Windows node needs only to be in the table", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "win", InstanceType: either(broken, "r8a.xlarge", "i4i.large"), Windows: true}.Object())
	}, []string{"error instance-type-unsupported Node/win"}, []string{"Windows"}},

	{"an Auto Mode node has no trunk to judge", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "n", InstanceType: "r8a.xlarge", Labels: either(broken, nil, map[string]string{"eks.amazonaws.com/compute-type": "auto"})}.Object())
	}, []string{"error instance-type-unsupported Node/n"}, nil},

	{"the policy's own time makes a NodeClaim stuck", func(w *world, broken bool) {
		policy := mainPolicy(v1alpha1.ModeEnforce)
		policy.Spec.StuckNodeClaims.After = &metav1.Duration{Duration: either(broken, time.Minute, time.Hour)}
		w.add(withNode(fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "m5.large"}.StuckSince(time.Now().Add(-2 * time.Minute)))...)
		w.add(policy, poolOf("web", ofTypes("m5.large")), branchPod("", "pay"))
	}, []string{"error nodeclaim-stuck NodeClaim/web-1 for pay"}, []string{"not known to be the cause"}},

	{"a pool under an auditing policy has no entry", func(w *world, broken bool) {
		list := []fixture.Requirement{fixture.In(fixture.FamilyLabel, "r7a", "r8a"), ourEntry("r7a.xlarge")}
		w.add(mainPolicy(v1alpha1.ModeAudit), poolOf("web", list[:either(broken, 1, 2)]...))
	}, []string{"warning nodepool-exposed NodePool/web"}, []string{"r8a", "Set spec.mode to Enforce"}},

	{"a policy's include does not cover a pool that it does not select", func(w *world, broken bool) {
		policy := policyForOtherPools()
		policy.Spec.InstanceTypes.Include = []v1alpha1.InstanceTypePattern{"r8a.*"}
		w.add(policy, poolOf("web", fixture.In(fixture.FamilyLabel, either(broken, "r8a", "r7a"))),
			fixture.Node{Name: "managed", InstanceType: either(broken, "r8a.xlarge", "r7a.xlarge")}.Object())
	}, []string{"error instance-type-unsupported Node/managed", "warning nodepool-exposed NodePool/web"}, []string{"No enforcing policy selects the pool"}},

	{"nor does its pin, while the controller names its version", func(w *world, broken bool) {
		policy := policyForOtherPools()
		policy.Spec.ControllerVersion = "v1.7.16"
		w.notice, w.warning = either(broken, "v1.7.15", "v1.7.16"), either(broken, "says that it is v1.7.15", "")
		w.add(policy, poolOf("web", ofTypes("r8a.xlarge")))
	}, []string{"warning nodepool-exposed NodePool/web"}, nil},

	{"nor does its time for stuck NodeClaims", func(w *world, broken bool) {
		policy := policyForOtherPools()
		policy.Spec.StuckNodeClaims.After = &metav1.Duration{Duration: either(broken, time.Hour, time.Minute)}
		claim := fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "m5.large"}
		w.add(withNode(claim.StuckSince(either(broken, longAgo, time.Now().Add(-90*time.Second))))...)
		w.add(policy, poolOf("web", ofTypes("m5.large")), branchPod("", "pay"))
	}, []string{"error nodeclaim-stuck NodeClaim/web-1 for pay"}, nil},

	{"a pool whose own policy knows no version is judged by another's pin", func(w *world, broken bool) {
		pinned := policyForOtherPools()
		pinned.Spec.ControllerVersion = either[v1alpha1.ControllerVersion](broken, "v1.7.15", "v1.7.16")
		w.notice, w.faults[awsapi.DescribeCluster] = "", awsapi.Denied
		w.add(pinned, mainPolicy(v1alpha1.ModeEnforce), poolOf("web", ofTypes("r8a.xlarge")), fixture.Node{Name: "trunked", InstanceType: "m5.large", PodENI: 9}.Object())
	}, []string{"warning nodepool-exposed NodePool/web"}, nil},

	{"a pod insists on a family that our entry closes", func(w *world, broken bool) {
		w.add(poolOf("web", ourEntry("r7a.xlarge")), selecting(podOn("", "pay", nil), fixture.FamilyLabel, either(broken, "r8a", "r7a")))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"only r8a for it", "NodePool web", "a policy that has spec.protect Pods", "trunkcompat explain r8a."}},

	{"a pod insists on a supported family that a rendered entry lacks", func(w *world, broken bool) {
		w.add(poolOf("web", ourEntry("r7a.xlarge")), selecting(podOn("", "pay", nil), fixture.FamilyLabel, either(broken, "m5", "r7a")))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"only m5 for it", "render on that again"}},

	{"a policy includes an unsupported type", func(w *world, broken bool) {
		policy := mainPolicy(v1alpha1.ModeEnforce)
		policy.Spec.InstanceTypes.Include = []v1alpha1.InstanceTypePattern{"r8a.*"}
		w.add(policy, poolOf("web", ourEntry(either(broken, "r8a.xlarge", "r7a.xlarge"))))
	}, []string{"warning nodepool-exposed NodePool/web"}, []string{"which policy main includes"}},

	{"our entry is not to blame in a pool that the pod may not use", func(w *world, broken bool) {
		pod := selecting(podOn("", "pay", nil), fixture.FamilyLabel, "r8a")
		pod.Spec.Tolerations = either(broken, []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}, nil)
		w.add(tainted(poolOf("web", ourEntry("r7a.xlarge"))), pod)
	}, []string{"error blocked-by-policy Pod/pay for pay"}, nil},

	{"Karpenter finds no compatible type in a pool with our entry", func(w *world, broken bool) {
		event := fixture.NothingToLaunch(poolOf("web"), either(broken, time.Now(), longAgo))
		w.add(poolOf("web", fixture.In(fixture.FamilyLabel, "r7a", "r8a"), ourEntry("r7a.xlarge")), event)
	}, []string{"error blocked-by-policy NodePool/web"}, []string{"r8a"}},

	{"the same, unless the shortage ended a quarter of an hour ago", func(w *world, broken bool) {
		w.passed = either(broken, 4*time.Minute, 15*time.Minute)
		w.add(poolOf("web", fixture.In(fixture.FamilyLabel, "r7a", "r8a"), ourEntry("r7a.xlarge")), fixture.NothingToLaunch(poolOf("web"), time.Now()))
	}, []string{"error blocked-by-policy NodePool/web"}, []string{"filtered out all compatible", "a shortage of capacity"}},
}

var trunkSituations = []situation{
	{"an m5a.large runs 9 pod-eni pods and a tenth is Pending", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "full", InstanceType: "m5a.large", PodENI: 9}.Object(), branchPod("", "tenth"), podOn("full", "plain", nil))
		for i := range either(broken, 9, 8) {
			w.add(branchPod("full", fmt.Sprint("pay-", i)))
		}
	}, []string{"warning branch-capacity-full Node/full for tenth"}, []string{"All 9 branch ENIs", "default/tenth"}},

	{"a full node matters only to a pod that could go there", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "full", InstanceType: "m5a.large", PodENI: 1, Labels: map[string]string{"role": ""}}.Object(), branchPod("full", "pay"),
			selecting(branchPod("", "next"), "role", either(broken, "", "other")))
	}, []string{"warning branch-capacity-full Node/full for next"}, nil},

	{"the pools offer only t3", func(w *world, broken bool) {
		w.add(poolOf("small", ofTypes("t3.large", either(broken, "t3a.large", "m5.large"))), branchPod("", "pay"))
	}, []string{"error no-trunking-type Pod/pay for pay"}, []string{"t3.large, t3a.large"}},

	{"the nodes offer only t3, unless a group at zero has a trunk", func(w *world, broken bool) {
		w.add(fixture.Node{Name: "small", InstanceType: "t3.large"}.Object(), branchPod("", "pay"))
		if !broken {
			w.addGroup("batch", awsapi.Tags{nodegroup.TagKey: "38"}, "m6g.2xlarge")
		}
	}, []string{"error no-trunking-type Pod/pay for pay"}, nil},

	{"a pod requires the old trunk label, unless a node has it", func(w *world, broken bool) {
		node := trunked("n", "m5.large")
		node.Labels[either(broken, "other", trunkLabel)] = "true"
		w.add(node, poolOf("web", ofTypes("m5.large")), selecting(branchPod("", "pay"), trunkLabel, "true"))
	}, []string{"error no-trunking-type Pod/pay for pay"}, []string{"requires the node label " + trunkLabel, "no longer set"}},

	{"an ordinary pod requires that label, unless a pool sets it", func(w *world, broken bool) {
		labels := map[string]string{trunkLabel: either(broken, "false", "true")}
		w.add(fixture.NodePool{Name: "web", Requirements: []fixture.Requirement{ofTypes("m5.large")}, TemplateLabels: labels}.Object(),
			selecting(podOn("", "app", nil), trunkLabel, "true"))
	}, []string{"error no-trunking-type Pod/app for app"}, []string{trunkLabel}},

	{"ENABLE_POD_ENI is off, which matters once a pod asks", func(w *world, broken bool) {
		(*w.cniEnv())[0].Value = "false"
		w.add(either(broken, branchPod("", "pay"), podOn("", "plain", nil)))
	}, []string{"error pod-eni-disabled DaemonSet/aws-node for pay"}, []string{"set env daemonset/aws-node --namespace kube-system --containers aws-node ENABLE_POD_ENI=true"}},

	{"Karpenter reserves no ENI, unless a flag says so", func(w *world, broken bool) {
		w.karpenterContainer().Env[0].Value = "0"
		w.karpenterContainer().Args = either(broken, nil, []string{"--reserved-enis", "1"})
	}, []string{"warning reserved-enis Deployment/karpenter"}, []string{"RESERVED_ENIS=1"}},

	{"custom networking takes a second ENI", func(w *world, broken bool) {
		*w.cniEnv() = append(*w.cniEnv(), corev1.EnvVar{Name: "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", Value: "true"})
		w.karpenterContainer().Env[0].Value = either(broken, "1", "2")
	}, []string{"warning reserved-enis Deployment/karpenter"}, []string{"RESERVED_ENIS=2"}},
}

var zoneSituations = []situation{
	{"in eu-west-1 a tainted pool that nobody uses lists us-east-1a", func(w *world, broken bool) {
		w.region = "eu-west-1"
		pod := podOn("", "spread", nil)
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule}}
		w.add(pod, poolOf("default", ofTypes("m5.large")),
			tainted(poolOf("unused", ofTypes("m5.large"), fixture.In(corev1.LabelTopologyZone, "eu-west-1a", either(broken, "us-east-1a", "eu-west-1-lax-1a")))))
	}, []string{"error zone-unreachable NodePool/unused for spread"}, []string{"lists us-east-1a, outside the nodes' region eu-west-1", "default/spread"}},

	{"such a zone is not blamed for a pod that Karpenter explains otherwise", func(w *world, broken bool) {
		pod := podOn("", "spread", nil)
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule}}
		w.add(pod, fixture.PodEvent(pod, "karpenter", "FailedScheduling", "all available instance types exceed limits", time.Now()),
			poolOf("web", ofTypes("m5.large"), fixture.In(corev1.LabelTopologyZone, either(broken, "us-west-2c", "us-west-2a"))))
	}, []string{"warning zone-unreachable NodePool/web"}, nil},

	{"a template label names a zone, by an alias, without a subnet", func(w *world, broken bool) {
		w.add(fixture.NodePool{
			Name: "web", Requirements: []fixture.Requirement{ofTypes("m5.large")},
			TemplateLabels: map[string]string{"topology.ebs.csi.aws.com/zone": either(broken, "us-west-2c", "us-west-2a")},
		}.Object())
	}, []string{"warning zone-unreachable NodePool/web"}, []string{"us-west-2c, where its EC2NodeClass default has no subnet"}},

	{"a zone ID has no subnet, unless another entry rules it out", func(w *world, broken bool) {
		const key = "topology.k8s.aws/zone-id"
		w.add(poolOf("web", ofTypes("m5.large"), fixture.In(key, "az1-az1", "use1-az4"), fixture.NotIn(key, either(broken, "other", "use1-az4"))))
	}, []string{"warning zone-unreachable NodePool/web"}, []string{"use1-az4"}},
}
