package lab_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestMain(m *testing.M) { lab.Main(m) }

func TestCluster(t *testing.T) {
	cluster := lab.New(t, lab.Options{ExtraCRDs: []string{lab.AWSCRDs()}})
	ctx := t.Context()

	t.Run("fixtures are valid and keep their status", func(t *testing.T) {
		pool := fixture.NodePool{Name: "batch", Requirements: []fixture.Requirement{fixture.In(fixture.FamilyLabel, "r8a")}}.Object()
		stuck := fixture.NodeClaim{Name: "stuck", NodePool: "batch", InstanceType: "r8a.xlarge"}.StuckSince(time.Now().Add(-time.Hour))
		claim := stuck.Object()
		lab.Must(t, cluster.Create(ctx, pool, claim, stuck.Node().Object(),
			fixture.NodePool{Name: "bare"}.Object(),
			fixture.NodeClaim{Name: "new", NodePool: "batch", InstanceType: "m5.large", Stage: fixture.Unlaunched}.Object(),
			fixture.Rejection("stuck", "r8a.xlarge", time.Now())))
		if name, _, _ := unstructured.NestedString(claim.Object, "status", "nodeName"); name != "stuck" {
			t.Errorf("status.nodeName = %q", name)
		}
		if got := fixture.Requirements(pool); len(got) != 1 || got[0].Values[0] != "r8a" {
			t.Errorf("requirements = %v", got)
		}
	})

	t.Run("other users have only the rights they are given", func(t *testing.T) {
		user, err := cluster.User("reader")
		lab.Must(t, err)
		account, err := cluster.ServiceAccount(ctx, "team", "robot")
		lab.Must(t, err)
		for name, access := range map[string]lab.Access{"reader": user, "team:robot": account} {
			if err := access.Client.List(ctx, &corev1.NodeList{}); !apierrors.IsForbidden(err) {
				t.Errorf("%s listing nodes: %v", name, err)
			}
			if _, err := access.Kubectl(ctx, "get", "nodes"); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s with kubectl: %v", name, err)
			}
		}
	})

	t.Run("objects survive a restart", func(t *testing.T) {
		lab.Must(t, cluster.Create(ctx, fixture.Node{Name: "survivor", InstanceType: "m5.large"}.Object()))
		lab.Must(t, cluster.RestartAPIServer(ctx))
		_, err := cluster.Kubectl(ctx, "get", "node", "survivor")
		lab.Must(t, err)
	})

	t.Run("CRDs go and come back", func(t *testing.T) {
		lab.Must(t, cluster.RemoveCRDs(ctx, lab.KarpenterCRDs()))
		if err := cluster.Create(ctx, fixture.NodePool{Name: "late"}.Object()); err == nil {
			t.Fatal("created a NodePool without its CRD")
		}
		lab.Must(t, cluster.InstallCRDs(lab.KarpenterCRDs()))
		lab.Must(t, cluster.Create(ctx, fixture.NodePool{Name: "late"}.Object()))
	})
}
