package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func init() { log.SetLogger(logr.Discard()) } // without a logger, the clients print a warning and a stack trace

// T is the part of testing.TB that the lab uses. The demo has an implementation of its own.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Options name a lab's parts. The zero value is an API server with RBAC, Karpenter's CRDs and ours,
// beside a stand-in for AWS.
type Options struct {
	NoKarpenterCRDs bool
	NoPolicyCRDs    bool
	// ExtraCRDs are files or folders, such as AWSCRDs().
	ExtraCRDs []string
	// RecentEtcd runs etcd 3.6, which only "make bench" builds. With conda-forge's 3.4 the API server
	// cannot serve consistent lists from its cache, as it does on today's clusters.
	RecentEtcd bool
	// APIServerArgs go after the usual flags.
	APIServerArgs []string
	// Private keeps the cluster from every other test. It is for a test that leaves more than the lab's
	// clean-up deletes, or more than it could delete quickly.
	Private bool

	// Operator installs the operator's account and roles from config/. StartReplica then runs it.
	Operator bool
	// ShippedTimeouts leaves the mutating webhooks their own time limits. They otherwise get the longest that there is,
	// since the API server skips one that a busy machine has delayed.
	ShippedTimeouts bool
	// Manager is the program that RunManager starts, by default ManagerProgram.
	Manager Program
	// Karpenter runs Karpenter's AWS provider, with an EC2NodeClass called default.
	Karpenter bool
	// KarpenterArgs go after Karpenter's usual flags.
	KarpenterArgs []string
	// InstanceTypes are what EC2 has for Karpenter, by default every type that WithR8a knows, and NewerType.
	// Reserved are those with a reservation.
	InstanceTypes []awsapi.InstanceType
	Reserved      []string
	// ThreeZones gives the account and the EC2NodeClass a subnet in each of awsapi.Zones, and not only in the first.
	ThreeZones bool
	// VPCController is the release of the VPC Resource Controller to run, BeforeR8a or WithR8a, with its
	// webhooks and the stand-in for aws-node.
	VPCController string
}

// runsWorkloads reports whether the lab runs kube-scheduler, kube-controller-manager and the stand-in for the
// kubelet. Without them nothing is garbage-collected, and namespaces never finish deleting.
func (o Options) runsWorkloads() bool { return o.Karpenter || o.VPCController != "" }

// Lab is one test's cluster and AWS account. It ends with the test.
type Lab struct {
	*Cluster
	AWS *awsapi.Server
	// ManagerEnv is added to the environment of the managers that start later. Without a GOPROXY they download nothing.
	ManagerEnv []string
	// Karpenter and VPCController are nil unless the options ask for them.
	Karpenter, VPCController *Process
	// API is the operator's way to the API server, and Service the API server's way to its webhook.
	API, Service *Forwarder

	t               T
	manager         Program
	operator        operatorInstall
	vpcController   vpcControllerInstall
	karpenterArgs   []string
	shippedTimeouts bool
}

// New starts the parts that the options name. If the test fails, it prints the end of each program's log.
func New(t T, opts Options) *Lab {
	t.Helper()
	l := &Lab{t: t, manager: cmp.Or(opts.Manager, ManagerProgram), Cluster: borrowCluster(t, opts), AWS: awsapi.Start(t, account(opts))}
	l.shippedTimeouts = opts.ShippedTimeouts
	if opts.Operator {
		l.installOperator()
	}
	if opts.runsWorkloads() {
		l.startWorkloads()
	}
	if opts.Karpenter {
		l.installKarpenter(opts)
	}
	if opts.VPCController != "" {
		l.installVPCController()
		l.UpgradeEKS(opts.VPCController)
	}
	if opts.Karpenter {
		l.WaitNodeClass(fixture.EC2NodeClass.Name)
	}
	return l
}

// Main is the body of a TestMain. It builds the programs of ours that the tests run, so that no test's
// time limit includes a build.
func Main(m *testing.M, programs ...Program) {
	if err := errors.Join(checkVersions(), Build(programs...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	stopIdleClusters()
	os.Exit(code)
}

// Run starts a program that ends with the test at the latest. Its KUBECONFIG is the administrator's
// unless cmd.Env says otherwise.
func (l *Lab) Run(cmd Command) *Process {
	l.t.Helper()
	cmd.Env = append([]string{"KUBECONFIG=" + l.Kubeconfig}, cmd.Env...)
	p, err := StartProcess(l.Dir, cmd)
	Must(l.t, err)
	l.t.Cleanup(func() {
		p.Kill()
		logIfFailed(l.t, p)
	})
	return p
}

func logIfFailed(t T, p *Process) {
	if t.Failed() {
		t.Logf("%s ends:\n%s", filepath.Base(p.LogFile), p.LogTail())
	}
}

// Must ends the test at an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
