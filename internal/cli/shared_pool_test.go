package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// An auditing policy over all pools, beside the enforcing policy main. Its name sorts first, and it must have no say.
func TestAnAuditingPolicyBesideAnEnforcingOne(t *testing.T) {
	audit := strings.Replace(policyManifest("mode: Audit", "replaceNodes: Never"), "name: main", "name: audit", 1)
	always, includes := policyManifest("replaceNodes: Always"), policyManifest(`instanceTypes: {include: ["r8a.*"]}`)
	w := newWorld()
	w.add(poolOf("web"), fromYAML(audit))
	l := w.start(t)
	r8a := func() []client.Object {
		return withNode(fixture.NodeClaim{Name: "web-1", NodePool: "web", InstanceType: "r8a.xlarge"})
	}
	const replaced = "Karpenter would replace 1 node in NodePool web"

	t.Run("plan names the node that the enforcing policy replaces", func(t *testing.T) {
		createForTest(t, l, append(r8a(), fromYAML(always))...)
		run(t, "", "plan").expect(t, ExitOK, replaced, "web-1 (r8a.xlarge)")
		run(t, "", "plan", "--fail-on", "replaced").expect(t, ExitFindings, "replaced: "+replaced)
	})
	t.Run("a type that the enforcing policy includes is exposed", func(t *testing.T) {
		createForTest(t, l, fromYAML(includes))
		o := run(t, "", "plan", "--fail-on", "exposed")
		if o.expect(t, ExitFindings, "exposed: NodePool web", "which policy main includes"); strings.Contains(o.stdout, "Protected") {
			t.Errorf("the pool is called Protected:\n%s", o.stdout)
		}
	})
	for _, tc := range []struct{ name, policy, advice string }{
		{"Always", always, "The operator has yet to write its entry."},
		{"include", includes, "out of spec.instanceTypes.include in policy main"},
	} {
		t.Run("doctor's advice is about the enforcing policy, with "+tc.name, func(t *testing.T) {
			stuck := fixture.NodeClaim{Name: "web-2", NodePool: "web", InstanceType: "r8a.xlarge"}.StuckSince(time.Now().Add(-time.Hour))
			createForTest(t, l, slices.Concat(r8a(), withNode(stuck), []client.Object{fromYAML(tc.policy), branchPod("", "pay")})...)
			o := run(t, "", "doctor", "-o", "json")
			o.expect(t, ExitFindings, tc.advice)
			for _, wrong := range []string{"policy audit", "trunkcompat audit", "spec.mode"} {
				if strings.Contains(o.stdout, wrong) {
					t.Errorf("it says %q:\n%s", wrong, o.stdout)
				}
			}
		})
	}
	t.Run("--fail-on does not change what plan -f says", func(t *testing.T) {
		createForTest(t, l, r8a()...)
		pool := poolManifest("web", in(instancetype.KeyFamily, "m5, r8a"))
		for _, input := range []string{pool + "---\n" + always, always} {
			run(t, input, "plan", "-f", "-").expect(t, ExitOK, replaced)
			run(t, input, "plan", "-f", "-", "--fail-on", "refused").expect(t, ExitOK, replaced)
			run(t, input, "plan", "-f", "-", "--fail-on", "replaced").expect(t, ExitFindings, replaced)
		}
		run(t, always, "plan", "-f", "-").expect(t, ExitOK, "To make it so, apply the files.")
	})
}
