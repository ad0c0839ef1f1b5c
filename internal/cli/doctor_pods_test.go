package cli

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

const (
	// overdue is longer than a pod or a node may take.
	overdue   = 6 * time.Minute
	noAddress = `Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "5499": ` +
		`plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container`
)

func trunked(name, instanceType string) *corev1.Node {
	return fixture.Node{Name: name, InstanceType: instanceType, PodENI: 9}.Object()
}

// runsUnless has a pod run, with all that it has asked of the controller, unless it is broken.
func runsUnless(broken bool, pod *corev1.Pod) *corev1.Pod {
	if !broken {
		served(pod).Status.Phase = corev1.PodRunning
	}
	return pod
}

func served(pod *corev1.Pod) *corev1.Pod {
	pod.Annotations = map[string]string{}
	for name := range pod.Spec.Containers[0].Resources.Requests {
		pod.Annotations[string(name)] = "given"
	}
	return pod
}

func windowsPod(node, name string) *corev1.Pod {
	return selecting(podOn(node, name, corev1.ResourceList{fixture.WindowsIP: resource.MustParse("1")}), corev1.LabelOSStable, "windows")
}

func windowsNode(addresses int64) *corev1.Node {
	node := fixture.Node{Name: "win", InstanceType: "m5.large", Windows: true}.Object()
	node.Status.Allocatable[fixture.WindowsIP] = *resource.NewQuantity(addresses, resource.DecimalSI)
	return node
}

func cniNode(features string) client.Object {
	return fromYAML(`{apiVersion: vpcresources.k8s.aws/v1alpha1, kind: CNINode, metadata: {name: "n"}, spec: {features: [` + features + `]}}`)
}

func (w *world) turnOn(variables ...string) {
	for _, name := range variables {
		*w.cniEnv() = append(*w.cniEnv(), corev1.EnvVar{Name: name, Value: "true"})
	}
}

const (
	customNetworking = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
	prefixDelegation = "ENABLE_PREFIX_DELEGATION"
)

// withoutBranch is a bound pod about which the controller has said something, if anything.
func withoutBranch(reason, message string) func(*world, bool) {
	return func(w *world, broken bool) {
		pod := runsUnless(broken, branchPod("n", "pay"))
		w.passed = overdue
		w.add(trunked("n", "m5.large"), pod, fixture.PodEvent(pod, "kubelet", "FailedCreatePodSandBox", noAddress, time.Now()),
			fixture.PodEvent(pod, kube.ControllerComponent, reason, message, time.Now()))
	}
}

// withoutAddress is an ordinary pod that the VPC CNI has failed, and that runs by now unless it is broken.
func withoutAddress(w *world, broken bool, node *corev1.Node) {
	pod := runsUnless(broken, podOn(node.Name, "app", nil))
	w.passed = overdue
	w.add(node, pod, fixture.PodEvent(pod, "kubelet", "FailedCreatePodSandBox", noAddress, time.Now()))
}

var podSituations = []situation{
	{"the controller's patch of a pod is refused", withoutBranch("BranchENIAnnotationFailed", `failed to annotate pod with branch ENI details: Pod "pay" is invalid: spec: Forbidden`),
		[]string{"error branch-eni-missing Pod/pay for pay"}, []string{"failed to annotate pod with branch ENI details", "whatever else mutates pods", "keep its manifest"}},

	{"EC2 refuses a branch ENI", withoutBranch("BranchAllocationFailed", "failed to allocate branch ENI to pod: StatusCode: 400, api error InvalidGroup.NotFound: no sg-1"),
		[]string{"error branch-eni-missing Pod/pay for pay"}, []string{"InvalidGroup.NotFound", "get securitygrouppolicies --namespace default", "keep its manifest"}},

	{"the controller's record of a pod is stale", withoutBranch("BranchAllocationFailed", "failed to allocate branch ENI to pod: cannot create new eni entry already exist"),
		[]string{"error branch-eni-missing Pod/pay for pay"}, []string{"entry already exist", "keep its manifest"}},

	{"the controller has forgotten the node's trunk", withoutBranch("SecurityGroupRequested", "Pod will get the instance security group"),
		[]string{"error branch-eni-missing Pod/pay for pay"}, []string{"Replace the node", "It has no CNINode", "kubectl --kubeconfig", " drain n "}},

	{"an hour on, the lack of an event shows nothing", func(w *world, broken bool) {
		pod := runsUnless(broken, branchPod("n", "pay"))
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "pay", UID: "1", Controller: new(true)}}
		w.passed = 2 * time.Hour
		w.add(trunked("n", "m5.large"), pod)
	}, []string{"error branch-eni-missing Pod/pay for pay"}, []string{"has expired", "delete pod pay --namespace default"}},

	{"a controller that serves no node costs no node", func(w *world, broken bool) {
		w.passed = overdue
		for _, name := range []string{"a", "b", "c"} {
			w.add(trunked(name, "m5.large"), runsUnless(broken, branchPod(name, name)))
		}
	}, []string{"error branch-eni-missing Pod/a for a", "error branch-eni-missing Pod/b for b", "error branch-eni-missing Pod/c for c"}, []string{"Replace no node yet"}},

	{"a node without a trunk is not blamed for a pod that has room elsewhere", func(w *world, broken bool) {
		w.passed = overdue
		if w.add(trunked("fine", "m5.large")); broken {
			w.add(fixture.Node{Name: "n", InstanceType: "m5.large"}.Object(), branchPod("", "pay"))
		}
	}, []string{"error pod-unexplained Pod/pay for pay", "warning trunk-missing Node/n"}, nil},

	{"a static pool launches nothing for a pod", func(w *world, broken bool) {
		w.add(poolOf("small", ofTypes("t3.large")), branchPod("", "pay"),
			fixture.NodePool{Name: "web", Requirements: []fixture.Requirement{ofTypes("m5.large")}, Replicas: either(broken, 1, 0)}.Object())
	}, []string{"error no-trunking-type Pod/pay for pay"}, nil},

	{"a pod may wait two minutes for its branch ENI", func(w *world, broken bool) {
		w.passed = either(broken, 121*time.Second, time.Minute)
		w.add(trunked("n", "m5.large"), branchPod("n", "pay"))
	}, []string{"error branch-eni-missing Pod/pay for pay"}, nil},

	{"an event about an earlier pod of the same name does not count", func(w *world, broken bool) {
		pod := podOn("n", "app", nil)
		event := fixture.PodEvent(pod, "kubelet", "FailedCreatePodSandBox", noAddress, time.Now())
		if !broken {
			event.InvolvedObject.UID = "earlier"
		}
		w.add(trunked("n", "m5.large"), pod, event)
	}, []string{"warning pod-address-missing Node/n for app"}, nil},

	{"an ordinary pod gets no address", func(w *world, broken bool) {
		withoutAddress(w, broken, fixture.Node{Name: "n", InstanceType: "t3.large"}.Object())
	}, []string{"error pod-address-missing Node/n for app"}, []string{"The possible causes", "a full subnet", "EC2 refuses", "aws ec2 describe-subnets --region=us-west-2"}},

	{"an m5.large has maxPods 110, and its 30th pod gets no address", func(w *world, broken bool) {
		withoutAddress(w, broken, crowded(w, 0, 27))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"has reached its limit", "27 addresses", "maxPods is 110", "to 29", " cordon n"}},

	{"a trunk lowers that limit", func(w *world, broken bool) {
		withoutAddress(w, broken, crowded(w, 9, 18))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"has reached its limit", "18 addresses", "the trunk takes one ENI"}},

	{"on Karpenter's node, a lower maxPods replaces nodes", func(w *world, broken bool) {
		node := crowded(w, 0, 27)
		node.Labels[fixture.NodePoolLabel] = "web"
		withoutAddress(w, broken, node)
	}, []string{"error pod-address-missing Node/n for app"}, []string{"Karpenter then replaces every node of that class"}},

	{"MAX_ENI lowers the limit too", func(w *world, broken bool) {
		w.setCNI("MAX_ENI", "1")
		withoutAddress(w, broken, crowded(w, 0, 9))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"has reached its limit", "9 addresses", "MAX_ENI"}},

	{"below the limit, maxPods is not the cause", func(w *world, broken bool) {
		withoutAddress(w, broken, crowded(w, 0, 26))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"The possible causes", "27 addresses", "26 in use"}},

	{"nor is it under prefix delegation", func(w *world, broken bool) {
		w.turnOn(prefixDelegation)
		withoutAddress(w, broken, crowded(w, 0, 27))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"The possible causes", "/28"}},

	{"no ENIConfig has the name of the node's zone, and there is no event", func(w *world, broken bool) {
		w.networkByZone("us-west-2b")
		withoutAddress(w, broken, trunked("n", "m5.large"))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"ENIConfig us-west-2a", "does not exist", "label topology.kubernetes.io/zone"}},

	{"with that ENIConfig, the cause is open", func(w *world, broken bool) {
		w.networkByZone("us-west-2a")
		withoutAddress(w, broken, trunked("n", "m5.large"))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"The possible causes", "in another zone"}},

	{"an annotation outranks the label", func(w *world, broken bool) {
		w.networkByZone("us-west-2a")
		w.setCNI("ENI_CONFIG_ANNOTATION_DEF", "example.com/net")
		node := trunked("n", "m5.large")
		node.Annotations = map[string]string{"example.com/net": "blue"}
		withoutAddress(w, broken, node)
	}, []string{"error pod-address-missing Node/n for app"}, []string{"ENIConfig blue", "annotation example.com/net"}},

	{"the external label outranks the annotation", func(w *world, broken bool) {
		w.networkByZone("us-west-2a")
		node := trunked("n", "m5.large")
		node.Labels["vpc.amazonaws.com/externalEniConfig"], node.Annotations = "green", map[string]string{"k8s.amazonaws.com/eniConfig": "us-west-2a"}
		withoutAddress(w, broken, node)
	}, []string{"error pod-address-missing Node/n for app"}, []string{"ENIConfig green"}},

	{"ENIConfigs are named after zones, and the VPC CNI is not told so", func(w *world, broken bool) {
		w.networkByZone("us-west-2a")
		*w.cniEnv() = (*w.cniEnv())[:2]
		withoutAddress(w, broken, trunked("n", "m5.large"))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"ENIConfig default", "aws-node ENI_CONFIG_LABEL_DEF=topology.kubernetes.io/zone"}},

	{"a missing ENIConfig also keeps the trunk away", func(w *world, broken bool) {
		w.passed = overdue
		w.networkByZone("us-west-2b")
		w.add(fixture.Node{Name: "n", InstanceType: "m5.large", PodENI: either(broken, 0, 9)}.Object(), cniNode("{name: SecurityGroupsForPods}"))
	}, []string{"warning trunk-missing Node/n"}, []string{"ENIConfig us-west-2a"}},

	{"the same under prefix delegation", func(w *world, broken bool) {
		w.turnOn(prefixDelegation)
		withoutAddress(w, broken, trunked("n", "m5.large"))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"/28"}},

	{"the same where Karpenter counts on the trunk's slot", func(w *world, broken bool) {
		w.karpenterContainer().Env[0].Value = either(broken, "0", "1")
		withoutAddress(w, broken, fixture.Node{Name: "n", NodePool: "web", InstanceType: "m5.large", PodENI: 9}.Object())
	}, []string{"error pod-address-missing Node/n for app", "warning reserved-enis Deployment/karpenter"}, []string{"the trunk takes one ENI, which Karpenter does not allow for"}},

	{"the same without an ENIConfig", func(w *world, broken bool) {
		withoutAddress(w, broken, trunked("n", "m5.large"))
		w.add(fixture.ControllerEvent("n", corev1.EventTypeWarning, "EniConfigNameNotFound", "eniconfig us-west-2a not found", time.Now()))
	}, []string{"error pod-address-missing Node/n for app"}, []string{"eniconfig us-west-2a not found", "get eniconfigs"}},

	{"custom networking, prefix delegation and a trunk, on a type with two ENIs", func(w *world, broken bool) {
		w.turnOn(customNetworking, prefixDelegation)
		withoutAddress(w, broken, trunked("n", either(broken, "m6g.medium", "m6g.large")))
	}, []string{"error pod-address-missing Node/n for app", "warning reserved-enis Node/n in pod-address-missing"}, []string{"No ENI is left for ordinary pods"}},

	{"the same before a pool has launched one", func(w *world, broken bool) {
		w.turnOn(customNetworking, prefixDelegation)
		w.add(poolOf("web", ofTypes("t3.medium", either(broken, "m6g.medium", "m6g.large"))))
	}, []string{"warning reserved-enis NodePool/web"}, []string{"can launch m6g.medium."}},

	{"custom networking without pod ENIs, and RESERVED_ENIS is 0", func(w *world, broken bool) {
		(*w.cniEnv())[0].Value, w.karpenterContainer().Env[0].Value = "false", either(broken, "0", "1")
		w.turnOn(customNetworking)
	}, []string{"warning reserved-enis Deployment/karpenter"}, []string{"custom networking takes one ENI", "RESERVED_ENIS=1"}},

	{"an m5.large outside Karpenter has no pod-eni, and its CNINode lacks the feature", func(w *world, broken bool) {
		w.passed = overdue
		w.add(fixture.Node{Name: "n", InstanceType: "m5.large", PodENI: either(broken, 0, 9)}.Object(), cniNode("{name: CustomNetworking}"))
	}, []string{"warning trunk-missing Node/n"}, []string{"lists the feature CustomNetworking", "has not asked for a trunk", "Do not edit its CNINode"}},

	{"a node may take five minutes, and needs no version if every release supports it", func(w *world, broken bool) {
		w.passed, w.notice = either(broken, overdue, time.Minute), ""
		w.add(fixture.Node{Name: "n", InstanceType: "m5.large"}.Object(), cniNode("{name: SecurityGroupsForPods}"), branchPod("", "pay"))
	}, []string{"error trunk-missing Node/n for pay"}, []string{"lists the feature SecurityGroupsForPods"}},

	{"no node needs a trunk while the feature is off", func(w *world, broken bool) {
		w.passed, (*w.cniEnv())[0].Value = overdue, either(broken, "true", "false")
		w.add(fixture.Node{Name: "n", InstanceType: "m5.large"}.Object())
	}, []string{"warning trunk-missing Node/n"}, nil},

	{"TrunkENICreationFailed with another code than UnauthorizedOperation", func(w *world, broken bool) {
		claim := fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "m5.large"}.StuckSince(longAgo)
		node := claim.Node()
		node.PodENI = either(broken, 0, 9)
		w.add(claim.Object(), node.Object(), poolOf("web", ofTypes("m5.large")), fixture.TrunkFailed("web-1", time.Now()), branchPod("", "pay"),
			fixture.ControllerEvent("web-1", corev1.EventTypeWarning, "TrunkENICreationFailed", "Failed to create trunk interface: Error Code: InsufficientFreeAddressesInSubnet", time.Now()))
	}, []string{"error trunk-missing Node/web-1 for pay", "error nodeclaim-stuck NodeClaim/web-1 for pay in trunk-missing"}, []string{"Error Code: InsufficientFreeAddressesInSubnet", "Free some addresses"}},

	{"a pod selects a GPU name that only closed types have", func(w *world, broken bool) {
		w.add(poolOf("web", ourEntry("g6.xlarge", "m5.large")), selecting(podOn("", "pay", nil), instancetype.KeyGPUName, either(broken, "b300", "l4")))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"only p6-b300 for it"}},

	{"an ordinary pod selects a family that no catalogue has", func(w *world, broken bool) {
		w.add(poolOf("web", ourEntry("m5.large")), selecting(podOn("", "pay", nil), fixture.FamilyLabel, either(broken, "zz9", "m5")))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"family zz9", "new, or misspelt"}},

	{"the controller is newer than the catalogue", func(w *world, broken bool) {
		w.notice = either(broken, "v1.99.0", "v1.7.15")
	}, []string{"warning catalog-outdated Controller/v1.99.0"}, []string{"stay closed", "catalog update"}},

	{"a pod selects a CPU count that only closed types have", func(w *world, broken bool) {
		w.add(poolOf("web", fixture.In(fixture.FamilyLabel, "m5", "r8a"), ourEntry("m5.24xlarge")), selecting(branchPod("", "pay"), instancetype.KeyCPUs, either(broken, "192", "96")))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"r8a.48xlarge"}},

	{"a pod requests more CPUs than any open type has", func(w *world, broken bool) {
		w.add(poolOf("web", fixture.In(fixture.FamilyLabel, "m5", "r8a"), ourEntry("m5.24xlarge")),
			podOn("", "pay", corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(either(broken, "150", "90"))}))
	}, []string{"error blocked-by-policy Pod/pay for pay"}, []string{"r8a.48xlarge"}},

	{"a pod-eni pod has only Auto Mode pools", func(w *world, broken bool) {
		w.add(fixture.NodePool{Name: "auto", NodeClass: fixture.AutoModeNodeClass}.Object(), branchPod("", "pay"))
		if !broken {
			w.add(poolOf("web", ofTypes("m5.large")))
		}
	}, []string{"error no-trunking-type Pod/pay for pay"}, []string{"EKS Auto Mode"}},

	{"a pod-eni pod has only types that no table has", func(w *world, broken bool) {
		w.add(poolOf("ml", fixture.In(fixture.FamilyLabel, either(broken, "trn2", "trn1"))), branchPod("", "pay"))
	}, []string{"error no-trunking-type Pod/pay for pay"}, []string{"trn2"}},

	{"a Windows pod is Pending on PrivateIPv4Address, on a supported type", func(w *world, broken bool) {
		w.add(windowsNode(either[int64](broken, 0, 9)), windowsPod("", "iis"))
	}, []string{"warning windows-address-missing Node/win for iis"}, []string{"enable-windows-ipam", "may still be starting"}},

	{"a Windows node's addresses are all taken", func(w *world, broken bool) {
		w.add(windowsNode(either[int64](broken, 1, 2)), runsUnless(false, windowsPod("win", "first")), windowsPod("", "iis"))
	}, []string{"warning windows-address-missing Node/win for iis"}, []string{"enable-windows-prefix-delegation"}},

	{"a bound Windows pod gets no address", func(w *world, broken bool) {
		pod := runsUnless(broken, windowsPod("win", "iis"))
		w.passed = overdue
		w.add(windowsNode(9), pod, fixture.PodEvent(pod, kube.ControllerComponent, "ResourceAllocationFailed", "Warm pool for resource is currently empty", time.Now()))
	}, []string{"error windows-address-missing Pod/iis for iis"}, []string{"Warm pool"}},

	{"Windows IPAM is off, and the pod requests no address", func(w *world, broken bool) {
		w.add(windowsIPAM("false"))
		withoutRequest(w, broken, corev1.LabelOSStable, noWindowsAddress)
	}, []string{"error windows-address-missing Pod/iis for iis"}, []string{"Windows IPAM is off", "patch configmap amazon-vpc-cni"}},

	{"the same without the ConfigMap, and without an event", func(w *world, broken bool) {
		withoutRequest(w, broken, corev1.LabelOSStable, "")
	}, []string{"error windows-address-missing Pod/iis for iis"}, []string{"does not exist", "create configmap amazon-vpc-cni"}},

	{"Windows IPAM is on, and the pod lacks the node selector", func(w *world, broken bool) {
		w.add(windowsIPAM("true"))
		withoutRequest(w, broken, "team", noWindowsAddress)
	}, []string{"error windows-address-missing Pod/iis for iis"}, []string{"lacks the node selector kubernetes.io/os"}},

	{"Windows IPAM is on, and only the kubelet's event shows a fault", func(w *world, broken bool) {
		w.add(windowsIPAM("true"))
		withoutRequest(w, true, corev1.LabelOSStable, either(broken, noWindowsAddress, ""))
	}, []string{"error windows-address-missing Pod/iis for iis"}, []string{"The possible causes", "older than that setting"}},

	{"the pod's only pool has only unsupported types, and has launched no node", func(w *world, broken bool) {
		w.add(poolOf("web", ofTypes("t3.large", either(broken, "r8a.xlarge", "r7a.xlarge"))), branchPod("", "pay"))
	}, []string{"error no-trunking-type Pod/pay for pay", "warning nodepool-exposed NodePool/web"},
		[]string{"never get a trunk: t3", "does not support: r8a", "widen a NodePool"}},

	{"a pin that the controller contradicts does not make the type the cause", func(w *world, broken bool) {
		policy := mainPolicy(v1alpha1.ModeEnforce)
		policy.Spec.ControllerVersion = either[v1alpha1.ControllerVersion](broken, "v1.7.15", "v1.7.16")
		w.notice, w.warning = "v1.7.16", either(broken, "v1.7.16", "")
		w.add(policy, poolOf("web", ofTypes("r8a.xlarge")), branchPod("", "pay"))
	}, []string{"warning nodepool-exposed NodePool/web"}, nil},

	{"a pool that also has a supported type is only exposed", func(w *world, broken bool) {
		w.add(poolOf("web", ofTypes("m5.large", either(broken, "r8a.xlarge", "r7a.xlarge"))), branchPod("", "pay"))
	}, []string{"warning nodepool-exposed NodePool/web"}, nil},

	{"Karpenter is older than the pod's only types", func(w *world, broken bool) {
		w.karpenterContainer().Image = either(broken, "karpenter:1.0.8", "karpenter:1.14.1")
		w.add(poolOf("web", fixture.In(fixture.FamilyLabel, "m8i")), branchPod("", "pay"))
	}, []string{"error karpenter-outdated Pod/pay for pay"}, []string{"Karpenter v1.0.8 does not know", "plan --karpenter-version v1."}},

	{"nothing explains a pod that has been Pending for over two minutes", func(w *world, broken bool) {
		pod := branchPod("", "pay")
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/1 nodes are available"}}
		w.passed = either(broken, overdue, time.Minute)
		w.add(poolOf("web", ofTypes("m5.large")), pod, fixture.PodEvent(pod, "karpenter", "FailedScheduling", "all available instance types exceed limits", time.Now()))
	}, []string{"error pod-unexplained Pod/pay for pay"}, []string{"0/1 nodes are available", "exceed limits", "doctor pod/pay --namespace default"}},

	{"a full node does not hide why Karpenter launches no other", func(w *world, broken bool) {
		w.passed = overdue
		w.add(fixture.Node{Name: "full", InstanceType: "m5.large", PodENI: 1}.Object(), runsUnless(false, branchPod("full", "first")), poolOf("web", ofTypes("m5.large")))
		if broken {
			w.add(branchPod("", "pay"))
		}
	}, []string{"error pod-unexplained Pod/pay for pay", "warning branch-capacity-full Node/full"}, nil},

	{"a pod has its branch ENI, and cannot pull its image", func(w *world, broken bool) {
		pod := runsUnless(broken, served(branchPod("n", "pay")))
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}}}}
		w.passed = overdue
		w.add(trunked("n", "m5.large"), pod)
	}, []string{"error pod-unexplained Pod/pay for pay"}, []string{"It has its node and its branch ENI", "ImagePullBackOff: no such image"}},
}
