package gitops_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// annotateAsKarpenter writes to a pool without touching its requirements.
func annotateAsKarpenter(t *testing.T, l *lab.Lab, pool string, options ...client.PatchOption) error {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"karpenter.sh/nodepool-hash": "1"}}}`))
	return l.Client.Patch(t.Context(), fixture.Named(fixture.NodePoolKind, pool), patch, append(options, client.FieldOwner("karpenter"))...)
}

func TestARuleThatRefusesTheEntryFailsNoWrite(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	deployAll(t, l, "before the rule")
	apply(t, l, lab.NewPool("patched"))
	l.WaitEntry(t, "patched", lab.Narrow)

	metal := fixture.NodePool{Name: "metal", Requirements: []fixture.Requirement{fixture.In("node.kubernetes.io/instance-type", "m5.metal")}}
	createMetal := func() error { return l.Client.Create(t.Context(), metal.Object(), client.DryRunAll) }
	l.AddAdmissionRule("no-metal", kube.NodePools, `object.spec.template.spec.requirements.all(r, !has(r.values) || r.values.all(v, !v.contains("metal")))`, createMetal)

	deployAll(t, l, "a pool that has the entry")
	deployAll(t, l, "a pool that has lost it")
	apply(t, l, lab.NewPool("new"))
	lab.Must(t, annotateAsKarpenter(t, l, "patched"))
	l.WaitReason(string(v1alpha1.PoolDrifted), "no-metal", "spec.instanceTypes.exclude")

	t.Log("The status's advice works")
	l.EditPolicy(`{"instanceTypes": {"exclude": ["*.metal*"]}}`)
	l.WaitHealthy(lab.BeforeR8a)
	l.WaitEntry(t, "new", lab.Narrow)

	t.Log("An entry that the rule accepts outlasts a newer one that it refuses")
	history := l.Record()
	l.EditPolicy(`{"instanceTypes": {"exclude": null}}`)
	l.WaitReason(string(v1alpha1.PoolDrifted), "no-metal")
	edited := lab.NewPool("new")
	edited.Labels = map[string]string{"edited": "yes"}
	apply(t, l, edited)
	history.Expect(t, "new", lab.Narrow)
}

func TestARuleThatRefusesTheOperatorCostsNoEntry(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	robot, err := l.User("system:serviceaccount:robots:robot", "system:masters")
	lab.Must(t, err)
	l.AddAdmissionRule("only-people", kube.NodePools, `!request.userInfo.username.startsWith("system:serviceaccount:")`, func() error {
		return robot.Client.Create(t.Context(), lab.NewPool("robot").Object(), client.DryRunAll)
	})
	lab.Must(t, expectEntry(apply(t, l, lab.NewPool("web")), lab.Narrow))
}

func TestTheProbeGetsPastAPoolThatRefusesEveryUpdate(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	lab.Must(t, l.Create(t.Context(), fixture.NodePool{Name: "a-locked", NodeClass: fixture.AutoModeNodeClass}.Object(), lab.NewPool("web").Object()))
	l.AddAdmissionRule("locked", kube.NodePools, `object.metadata.name != "a-locked"`, func() error { return annotateAsKarpenter(t, l, "a-locked", client.DryRunAll) })
	l.InstallWebhook(nil)
	replica := l.StartReplica()
	l.Enforce(lab.BeforeR8a)
	l.WaitReason(v1alpha1.ReasonProtected, lab.WebhookTrouble)
	l.Serve(replica)
	l.WaitHealthy(lab.BeforeR8a)
}
