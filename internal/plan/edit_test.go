package plan_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

func TestWhichNodesAnEditReplaces(t *testing.T) {
	const cpu, gpu, zone = "karpenter.k8s.aws/instance-cpu", "karpenter.k8s.aws/instance-gpu-name", "topology.kubernetes.io/zone"
	asks := func(list ...requirements.Requirement) plan.Template { return plan.Template{Requirements: list} }
	labelled := func(value string, placeholders ...string) plan.Template {
		return plan.Template{Fields: map[string]string{"labels": value}, Placeholders: placeholders}
	}
	complete := map[string]string{cpu: "2", zone: "a", "role": ""}
	for _, tc := range []struct {
		name          string
		before, after plan.Template
		labels        map[string]string
		want          string
	}{
		{name: "a label fits", after: asks(in(cpu, "2"), in("role", "")), labels: complete},
		{name: "a label does not", after: asks(requirements.Requirement{Key: cpu, Operator: requirements.Gt, Values: []string{"2"}}), labels: complete, want: cpu + " true"},
		{name: "an older key fits", after: asks(in("failure-domain.beta.kubernetes.io/zone", "a")), labels: complete},
		{name: "the node has no GPU", after: asks(in(gpu, "l40s")), labels: complete, want: gpu + " true"},
		{name: "a new key of the user's own", after: asks(in("team", "shop")), want: "team true"},
		{name: "NotIn needs no label", after: asks(requirements.Requirement{Key: "team", Operator: requirements.NotIn, Values: []string{"shop"}})},
		{name: "without labels the name tells the architecture", after: asks(in(instancetype.KeyArchitecture, "arm64")), want: instancetype.KeyArchitecture + " true"},
		{name: "but not the zone", after: asks(in(zone, "b")), want: zone + " false"},
		{name: "which does not matter if it is only reordered", before: asks(in(zone, "a", "b")), after: asks(in(zone, "b", "a"))},
		{name: "what is certain comes first", after: asks(in(zone, "b"), in(instancetype.KeyFamily, "c5")), want: instancetype.KeyFamily + " true"},
		{name: "a node that is being replaced already", before: asks(in(zone, "b")), after: asks(in(zone, "c")), labels: complete},
		{name: "a placeholder", after: plan.Template{Requirements: []requirements.Requirement{{Key: zone, Operator: requirements.Exists}}, Placeholders: []string{zone}},
			labels: complete, want: zone + " false"},
		{name: "a field stays", before: labelled("a"), after: labelled("a")},
		{name: "a field changes", before: labelled("a"), after: labelled("b"), want: "labels true"},
		{name: "a new field is all placeholder", after: plan.Template{Placeholders: []string{"spec.template.metadata.labels"}}, want: "spec.template.metadata.labels false"},
		{name: "a field goes", before: labelled("a"), want: "labels true"},
		{name: "a field has a placeholder", before: labelled("a"), after: labelled("${A}", "labels"), want: "labels false"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node, leaving := running("m5.large"), running("m5.xlarge")
			leaving.Deleting = true
			edit := plan.Edit{Before: tc.before, After: tc.after, ClaimLabels: map[string]labels.Set{node.Name: tc.labels}}
			got := ""
			for _, found := range edit.Replacements(catalog.Embedded().Types(), []plan.Claim{node, leaving}) {
				got += fmt.Sprint(found.Key+found.Field, " ", found.Certain)
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestEffectDoesNotBlameTheEntryForAnEdit(t *testing.T) {
	planner := plan.New(inputs(t, exact+", replaceNodes: Always"))
	f := facts(pool(in(instancetype.KeyFamily, "c5", "r8a")), running("m5.large"), running("r8a.large"))
	f.Stored = new(larges())
	if got := planner.Preview(f, nil, now).Replaced; len(got) != 1 || got[0].InstanceType != "r8a.large" {
		t.Errorf("got %v, want only the node that the entry closes", got)
	}
}
