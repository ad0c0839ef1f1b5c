// Package story plays the outage that trunkcompat prevents, and its cure, against the real
// Karpenter and VPC Resource Controller. It narrates and checks each step, for "make demo" and the end-to-end test.
package story

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
	"github.com/trunkcompat/trunkcompat/test/lab/goproxy"
)

// Introduction says what is real and what is not.
const Introduction = `Real:      Karpenter's AWS provider, the VPC Resource Controller, etcd, kube-apiserver,
           kube-scheduler, kube-controller-manager, kubectl and trunkcompat, all on loopback.
Stand-ins: AWS, the kubelet, aws-node, the Go module proxy and the checksum database.
`

// Parts are those of the lab that the story needs.
var Parts = lab.Options{Operator: true, Karpenter: true, VPCController: lab.BeforeR8a}

// NewLab starts those parts, for an operator whose catalogue ends before r8a.
func NewLab(t lab.T) *lab.Lab {
	parts := Parts
	parts.Manager = lab.OlderManagerProgram
	return lab.New(t, parts)
}

// Tell starts the operator in a NewLab, and plays the story on out. It stops at the first step that
// does not go as told.
func Tell(t lab.T, cluster *lab.Lab, out io.Writer) error {
	ctx, plugin := t.Context(), lab.PluginProgram.Path(t)
	proxy := goproxy.New()
	t.Cleanup(proxy.Close)
	cluster.ManagerEnv = proxy.Env()
	cluster.InstallPodWebhook()
	operator := cluster.StartWithWebhook("--leader-elect", "--cluster-name="+awsapi.ClusterName)
	s := &story{cluster: cluster, proxy: proxy, narrator: narrator{
		out: out, access: cluster.Access,
		env: append(cluster.AWS.Env(), "PATH="+filepath.Dir(plugin)+string(os.PathListSeparator)+os.Getenv("PATH")),
	}}

	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"The outage: beside healthy r8a nodes, a pod gets one that it cannot use", s.outage},
		{"A policy with only a selector, and the pod runs", s.protect},
		{"Nothing else has moved", s.nothingElseMoved},
		{"EKS moves to a controller that the operator has never heard of, and r8a opens by itself", s.catchUp},
	} {
		s.printf("\n=== %d. %s\n", i+1, step.title)
		if err := errors.Join(step.play(ctx), operator.CheckPermissions()); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}
