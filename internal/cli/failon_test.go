package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/cli/plan"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

func TestPlanFailsOnlyOnWhatItIsAskedTo(t *testing.T) {
	l := withCluster(t, slices.Concat(
		[]client.Object{poolOf("web"), poolOf("batch"), fixture.VersionNotice("gone", "v1.7.15", time.Now())},
		withNode(fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "m5.large"}),
		withNode(fixture.NodeClaim{Name: "batch-1", NodePool: "batch", InstanceType: "r8a.xlarge"}))...)
	families := func(pool, list string) string { return poolManifest(pool, in(instancetype.KeyFamily, list)) }
	rendered := poolManifest("web", in(instancetype.KeyName, requirements.Marker+", m5.large"))
	for _, tc := range []struct {
		name, pool, policy string
		want, says         string
	}{
		{"a healthy pool whose entry is not in Git", families("web", "m5, r8a"), policyManifest(), "", ""},
		{"a pool that cannot be protected", families("new", "r8a"), policyManifest(), "refused exposed", "an entry would leave it nothing to launch"},
		{"a manifest that rules out a running node", families("web", "c5"), policyManifest(), "replaced", "because the manifest requires"},
		{"a manifest that may", poolManifest("web", in("example.com/team", `"${TEAM}"`)), policyManifest(), "replaced", "replace 1 node"},
		{"our entry replaces a node", families("batch", "m5, r8a"), policyManifest("replaceNodes: Always"), "replaced", "batch-1 (r8a.xlarge)"},
		{"a held type", families("batch", "m5, r8a"), policyManifest(), "exposed", "because 1 running node uses it"},
		{"an included type", families("web", "m5, r8a"), policyManifest(`instanceTypes: {include: ["r8a.*"]}`), "exposed", "which policy main includes"},
		{"a pool that no policy selects", families("web", "m5, r8a"), policyManifest("nodePoolSelector: {matchLabels: {team: other}}"), "exposed", "No enforcing policy selects the pool"},
		{"the same with only supported types", families("web", "m5"), policyManifest("nodePoolSelector: {matchLabels: {team: other}}"), "", ""},
		{"a policy that only audits", families("web", "m5, r8a"), policyManifest("mode: Audit"), "exposed", "only audits"},
		{"the same over a rendered entry", rendered, policyManifest("mode: Audit"), "", ""},
		{"a rendered entry that starves an audited pool", poolManifest("new", in(instancetype.KeyFamily, "c5"), in(instancetype.KeyName, requirements.Marker+", m5.large")),
			policyManifest("mode: Audit"), "refused", "would leave it nothing to launch"},
		{"a suspended policy", families("web", "m5, r8a"), policyManifest("suspend: true"), "exposed", "is suspended"},
		{"a move to protect Pods, which keeps the entry until the webhook works", families("web", "m5, r8a"), policyManifest("protect: Pods"), "", ""},
		{"a held type while no webhook is known to work", families("batch", "m5, r8a"), policyManifest("protect: Both"), "exposed", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// The policy is the cluster's, so that the input changes only this pool.
			createForTest(t, l, fromYAML(tc.policy))
			input := tc.pool
			o := run(t, input, "plan", "-f", "-", "--fail-on", "refused,replaced", "--fail-on", "exposed", "-o", "json")
			o.expect(t, either(tc.want == "", ExitOK, ExitFindings), tc.says)
			var got []string
			for _, failure := range decodeOutput[plan.Result](t, o).Failures {
				got = append(got, string(failure.Condition))
			}
			if strings.Join(got, " ") != tc.want {
				t.Errorf("it fails on %v, want %q", got, tc.want)
			}
			for _, condition := range plan.Conditions {
				fails := strings.Contains(tc.want, string(condition))
				run(t, input, "plan", "-f", "-", "--fail-on", string(condition)).
					expect(t, either(fails, ExitFindings, ExitOK), either(fails, fmt.Sprintf(":1: %s: ", condition), "Every NodePool passes"))
			}
		})
	}

	for _, tc := range []struct {
		flags string
		code  int
		want  string
	}{
		{"--fail-on refused,exposed --offline" + atV1715, ExitOK, "takes the default one to be enforced"},
		{"--fail-on replaced --offline" + atV1715, ExitError, "needs the cluster's running nodes, but --offline is set"},
		{"--fail-on replaced --server http://" + lab.FreeAddress() + atV1715, ExitError, "the cluster could not be read"},
		{"--fail-on exposed --server http://" + lab.FreeAddress() + atV1715, ExitError, "to check without it, pass --offline"},
		{"--fail-on exposed" + atV1715 + limitedUser(t, l, "reader", mayDo("karpenter.sh", "nodepools nodeclaims", "list"), mayDo("", "nodes", "list")), ExitError, "needs the policies"},
		{"--fail-on exposed --offline", ExitError, "version is unknown"},
		{"--fail-on=", ExitError, "use refused, replaced or exposed"},
		{"--fail-on blocked", ExitError, "use refused, replaced or exposed"},
	} {
		t.Run(tc.flags, func(t *testing.T) {
			run(t, families("web", "m5, r8a"), strings.Fields("plan -f - "+tc.flags)...).expect(t, tc.code, tc.want)
		})
	}
	t.Run("a change to a policy is checked against all its pools", func(t *testing.T) {
		createForTest(t, l, fromYAML(policyManifest()))
		gate := func(input string) outcome { return run(t, input, "plan", "-f", "-", "--fail-on", "replaced,exposed") }
		gate(policyManifest()).expect(t, ExitOK)
		gate(policyManifest("replaceNodes: Always")).expect(t, ExitFindings, "replaced: Karpenter would replace 1 node in NodePool batch")
		gate(families("new", "m5")+"---\n"+policyManifest("nodePoolSelector: {matchLabels: {team: new}}")).expect(t, ExitFindings, "exposed: NodePool web")
		other := strings.Replace(policyManifest("nodePoolSelector: {matchLabels: {team: nobody}}"), "name: main", "name: other", 1)
		gate(families("web", "m5, r8a")+"---\n"+other).expect(t, ExitOK, "The cluster's policy main")
	})
	t.Run("a type in doubt may be exposed", func(t *testing.T) {
		run(t, families("web", "m5, r8a")+"---\n"+policyManifest("mode: Audit"), strings.Fields("plan -f - --fail-on exposed --offline --controller-version v1.7.15-3-gabc123")...).
			expect(t, ExitFindings, "the controller may not support")
	})
}
