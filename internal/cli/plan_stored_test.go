package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/test/lab"
)

// Real kubectl is the judge: the plan of a file must be that of the cluster once the file is applied.
func TestPlanKeepsTheStoredSettingsThatAnApplyWould(t *testing.T) {
	const old = `{"spec":{"protect":"NodePools","replaceNodes":"WhenStuck","stuckNodeClaims":{"action":"Report"}}}`
	const edit = "interval: 1h"
	withFiles(t, map[string]string{
		"bare.yaml": policyManifest(), "always.yaml": policyManifest("replaceNodes: Always"), "edit.yaml": policyManifest(edit),
		"defaults.yaml": policyManifest(edit, "protect: Both", "replaceNodes: WhenExcluded", "stuckNodeClaims: {action: Recover}"),
		"null.yaml":     policyManifest(edit, "stuckNodeClaims: null"),
	})
	l := withCluster(t, slices.Concat(healthyR8a(), withNode(stuckR8a()), []client.Object{poolOf("web"), ownedBy("ReplicaSet", branchPod("", "pay"))})...)
	kubectl := func(t *testing.T, line string) string {
		t.Helper()
		output, err := l.Kubectl(t.Context(), strings.Fields(line)...)
		lab.Must(t, err)
		return output
	}
	for _, tc := range []struct{ name, apply, first, patch, file, stored, kept string }{
		{"values that no file set stay", "apply", "bare.yaml", old, "edit.yaml", "NodePools WhenStuck Report",
			"spec.protect NodePools, spec.replaceNodes WhenStuck, spec.stuckNodeClaims.action Report"},
		{"on the server too", "apply --server-side", "bare.yaml", old, "edit.yaml", "NodePools WhenStuck Report", "spec.protect NodePools"},
		{"the file's own values win", "apply", "bare.yaml", old, "defaults.yaml", "Both WhenExcluded Recover", ""},
		{"a null clears one", "apply", "bare.yaml", old, "null.yaml", "NodePools WhenStuck Recover", "spec.protect NodePools, spec.replaceNodes WhenStuck, since"},
		{"a value that leaves the file is reset", "apply", "always.yaml", "{}", "edit.yaml", "Both WhenExcluded Recover", ""},
		{"on the server as well", "apply --server-side", "always.yaml", "{}", "edit.yaml", "Both WhenExcluded Recover", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			kubectl(t, "delete trunkcompat main --ignore-not-found")
			kubectl(t, tc.apply+" -f "+tc.first)
			kubectl(t, "patch trunkcompat main --type=merge -p "+tc.patch)
			before := runLine(t, "plan -f "+tc.file+atV1715)
			if before.expect(t, ExitOK, tc.kept); strings.Contains(before.stderr, "keeps its stored") != (tc.kept != "") {
				t.Errorf("it warns: %s", before.stderr)
			}

			kubectl(t, tc.apply+" -f "+tc.file)
			var stored v1alpha1.TrunkCompatibilityPolicy
			lab.Must(t, l.Client.Get(t.Context(), client.ObjectKey{Name: "main"}, &stored))
			if s := stored.Spec; fmt.Sprintln(s.Protect, s.ReplaceNodes, s.StuckNodeClaims.Action) != tc.stored+"\n" {
				t.Errorf("kubectl left %+v, want %s", s, tc.stored)
			}
			after := runLine(t, "plan"+atV1715)
			agree := func(text string, want bool) bool {
				return strings.Contains(before.stdout, text) == want && strings.Contains(after.stdout, text) == want
			}
			if s := stored.Spec; !agree("would replace 1 node", s.ReplaceNodes == v1alpha1.ReplaceWhenStuck) ||
				!agree("Taint 1 node", s.StuckNodeClaims.Action == v1alpha1.StuckRecover) {
				t.Errorf("before the apply:\n%s\nafter it:\n%s", before.stdout, after.stdout)
			}
		})
	}
}
