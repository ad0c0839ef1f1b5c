// Package explain is the command "kubectl trunkcompat explain".
package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// explanation is what explain prints with -o.
type explanation struct {
	InstanceType string `json:"instanceType"`
	// Catalogued says that the catalogue knows the type.
	Catalogued bool `json:"catalogued"`
	// Allowed is the word of the enforcing policies, or else of the auditing ones. It is missing while one has no version.
	Allowed *bool `json:"allowed,omitempty"`
	// Policies are each policy's verdict.
	Policies []policyVerdict `json:"policies"`
	// OpenToPodENIPods is false if the affinity keeps new pods off the type wherever they could reach it. It is missing if no
	// policy protects pods.
	OpenToPodENIPods *bool `json:"openToPodENIPods,omitempty"`
	// OpenToOtherPods says that every policy has protect Pods, so that a pool launches the type once its entry is off.
	OpenToOtherPods bool `json:"openToOtherPods,omitempty"`
	// BranchENIs is how many pod-eni pods a node of the type can run.
	BranchENIs int `json:"branchENIs"`
	// BranchENIsIn is the release that says so: the cluster's if it supports the type, or else the newest that does.
	BranchENIsIn string `json:"branchENIsIn,omitempty"`
	// FirstSupportingRelease is the oldest catalogued release that supports the type.
	FirstSupportingRelease string `json:"firstSupportingRelease,omitempty"`
	// FirstMayBeEarlier says that the catalogue has a gap before that release.
	FirstMayBeEarlier bool `json:"firstMayBeEarlier,omitempty"`
	// LaterReleasesWithout are the later releases that lack the type again.
	LaterReleasesWithout []string `json:"laterReleasesWithout,omitempty"`
	// Suggestions are the nearest names, for a typo.
	Suggestions []string `json:"suggestions,omitempty"`
	// Karpenter is what Karpenter's table says about the type.
	Karpenter *karpenterView `json:"karpenter,omitempty"`
	// Labels are the node labels that follow from the type's specs, if the catalogue has those.
	Labels labels.Set `json:"labels,omitempty"`
}

// karpenterView is a type's row in the table of one release of Karpenter.
type karpenterView struct {
	Version string `json:"version"`
	// Exact is false when the catalogue lacks this release, so that another's table stands in.
	Exact bool `json:"exact"`
	// Known says that the table has the type.
	Known      bool `json:"known"`
	BranchENIs int  `json:"branchENIs"`
}

type policyVerdict struct {
	preview.Policy
	Allowed bool `json:"allowed"`
	// Rule is the rule that decides.
	Rule resolve.Rule `json:"rule"`
	// Unsupported says that the controller certainly cannot serve the type.
	Unsupported bool `json:"unsupported"`
	// InDoubt says that the version is too inexact to tell.
	InDoubt bool   `json:"inDoubt"`
	Reason  string `json:"reason"`

	audits bool
}

// NewCommand returns the command.
func NewCommand(e *command.Env) *cobra.Command {
	var flags inputs.Flags
	cmd := &cobra.Command{
		Use:   "explain TYPE",
		Short: "Say whether an instance type is allowed, and why",
		Long: `Say whether an instance type is allowed and by which rule, how many branch ENIs
it has, which controller release first supports it, and whether Karpenter knows
it.

Without a cluster or a version, it tells what the catalogue knows.`,
		Example: `  kubectl trunkcompat explain r8a.xlarge
  kubectl trunkcompat explain r8a.xlarge --controller-version v1.7.15`,
		Args: command.ExactArguments(1, "name one instance type, as in: kubectl trunkcompat explain r8a.xlarge"),
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), e, args[0], flags) },
	}
	flags.AddTo(cmd.Flags())
	flags.AddKarpenterTo(cmd.Flags())
	e.AddFrom(cmd)
	return cmd
}

func run(ctx context.Context, e *command.Env, typed string, flags inputs.Flags) error {
	name := strings.ToLower(strings.TrimSpace(typed))
	if !instancetype.ValidName(name) {
		hint := "name one with its size, such as r8a.xlarge"
		if near := nearestTypes(catalog.Embedded().InstanceTypes(), name); len(near) > 0 {
			hint = "did you mean " + strings.Join(near, ", ") + "?"
		}
		return fmt.Errorf("%.70q is not an instance type; %s", typed, hint)
	}
	in, err := inputs.Load(ctx, e, flags)
	if err != nil {
		return err
	}
	noVersion := in.RequireVersion()
	if noVersion != nil && in.Planner.Inputs().Version != "" {
		return noVersion
	}
	if in.Snapshot == nil && !errors.Is(in.WhyOffline, command.ErrNoCluster) && !flags.Offline && noVersion == nil {
		e.Warnf("this leaves out the cluster's own policies and nodes, because %v", in.OfflineClause())
	}
	result := explain(in, name)
	return e.Print(result, func() { printExplanation(e.Stdout, in, result, noVersion) })
}

func explain(in *inputs.Inputs, name string) explanation {
	cat, found := in.Planner.Catalog(), in.Planner.Explain(name)
	x := explanation{InstanceType: name, Catalogued: cat.Has(name), Allowed: found.Allowed, Policies: []policyVerdict{}}
	x.BranchENIs, x.OpenToPodENIPods, x.OpenToOtherPods = found.BranchENIs, found.OpenToPods, found.OpenToOtherPods
	if !x.Catalogued {
		x.Suggestions = nearestTypes(cat.InstanceTypes(), name)
	}
	if k := in.Planner.Karpenter(); k.Known() {
		x.Karpenter = &karpenterView{Version: k.Version, Exact: k.Exact}
		x.Karpenter.BranchENIs, x.Karpenter.Known = k.Release.Branches(name)
	}
	if t := cat.Types().Get(name); t.Specs != nil {
		x.Suggestions, x.Labels = nil, labels.Set{}
		for _, key := range append([]string{instancetype.KeyNetworkBandwidth}, instancetype.SpecKeys...) {
			if value, _ := t.Label(key); value != "" {
				x.Labels[key] = value
			}
		}
	}
	if x.FirstMayBeEarlier = found.FirstMayBeEarlier; found.First != nil {
		x.FirstSupportingRelease, x.BranchENIsIn = found.First.Version.String(), found.BranchENIsIn.Version.String()
	}
	x.LaterReleasesWithout = lo.Map(found.LaterWithout, func(r *catalog.Release, _ int) string { return r.Version.String() })
	for _, policy := range found.Policies {
		v := policy.Judge(name)
		x.Policies = append(x.Policies, policyVerdict{
			Policy: preview.NewPolicy(in, policy), Allowed: policy.Allows(name),
			Rule: v.Rule, Unsupported: v.Unsupported, InDoubt: v.InDoubt, Reason: report.Verdict(policy, name),
			audits: policy.Spec.Mode == v1alpha1.ModeAudit,
		})
	}
	return x
}

func printExplanation(out *term.Printer, in *inputs.Inputs, x explanation, noVersion error) {
	switch {
	case x.Allowed == nil:
		out.Printf("%s %s\n", out.Bold(x.InstanceType), out.Warn("may or may not be allowed."))
	case *x.Allowed:
		out.Printf("%s %s\n", out.Bold(x.InstanceType), out.Good("is allowed."))
	case x.OpenToOtherPods:
		out.Printf("%s %s\n", out.Bold(x.InstanceType), out.Warn("is allowed only for pods without their own security groups."))
	default:
		out.Printf("%s %s\n", out.Bold(x.InstanceType), out.Bad("is not allowed."))
	}
	if len(x.Suggestions) > 0 {
		out.Printf("Did you mean %s?\n", strings.Join(x.Suggestions, ", "))
	}
	out.Printf("\n")
	for _, v := range x.Policies {
		out.Field("Why", fmt.Sprintf("%s %s (rule: %s): %s.", v.Describe(), v.effect(x), v.Rule, v.Reason))
		if v.Controller != nil {
			out.Field("Controller", v.DescribeController(in))
		}
	}
	// Under Both most pods get no affinity, so that it admits a type is no news. An auditing policy gives none.
	enforced := lo.SomeBy(x.Policies, func(v policyVerdict) bool { return !v.audits })
	if enforced && x.OpenToPodENIPods != nil && (!*x.OpenToPodENIPods || x.OpenToOtherPods) {
		out.Field("Pods", describePods(x))
	}
	if noVersion != nil {
		sentence := strings.ReplaceAll(noVersion.Error(), "\n", " ")
		out.Field("Why", strings.ToUpper(sentence[:1])+sentence[1:]+".")
	}

	cat := in.Planner.Catalog()
	support := x.FirstSupportingRelease
	switch {
	case support == "":
		support = fmt.Sprintf("no release up to %s, the newest in the catalogue", cat.Newest().Version)
	case support == cat.Releases()[0].Version.String():
		support += ", the oldest release in the catalogue"
	case x.FirstMayBeEarlier:
		support += ", or earlier: the catalogue has a gap before it"
	}
	if len(x.LaterReleasesWithout) > 0 {
		support += "; missing again from " + text.List(x.LaterReleasesWithout, text.Few)
	}
	out.Field("First in", support)
	if x.BranchENIs > 0 {
		out.Field("Branch ENIs", fmt.Sprintf("%d in %s: one for each pod with its own security groups", x.BranchENIs, x.BranchENIsIn))
	} else if x.Catalogued {
		out.Field("Branch ENIs", "0: pods with their own security groups cannot run on it")
	}
	out.Field("Hardware", describeHardware(cat.Types().Get(x.InstanceType).Specs))
	if k := x.Karpenter; k != nil {
		out.Field("Karpenter", k.describe())
	} else {
		out.Printf("\nKarpenter must know a type too: one that is newer than your Karpenter release gets no pod-eni pods.\n")
	}
}

// effect completes "Policy main ...".
func (v policyVerdict) effect(x explanation) string {
	verb, object := "close", "it"
	if v.Allowed {
		verb = "allow"
	} else if x.OpenToOtherPods {
		object = "it to pods with their own security groups"
	}
	if v.audits {
		return "only audits, and would " + verb + " " + object
	}
	if v.Origin == inputs.OriginDefault {
		return "would " + verb + " " + object // nobody has applied it
	}
	return verb + "s " + object
}

func describePods(x explanation) string {
	if *x.OpenToPodENIPods {
		return "The node affinity of new pods with their own security groups admits it."
	}
	if !x.OpenToOtherPods {
		return "Where a NodePool can still launch it, a node affinity keeps new pods with their own security groups off it."
	}
	pods := "Their node affinity keeps new pods with their own security groups off it."
	if x.Allowed != nil && !*x.Allowed {
		pods += " Other pods get it in each pool whose entry has come off; kubectl trunkcompat status shows those."
	}
	return pods
}

func describeHardware(s *instancetype.Specs) string {
	if s == nil {
		return "unknown; kubectl trunkcompat catalog update --specs would learn it"
	}
	parts := []string{s.Architecture, s.CPUs + " CPUs", s.MemoryMiB + " MiB"}
	for _, device := range [][2]string{{s.GPUCount, s.GPUName}, {s.AcceleratorCount, s.AcceleratorName}} {
		if device[1] != "" {
			parts = append(parts, device[0]+" x "+device[1])
		}
	}
	return strings.Join(parts, ", ")
}

func (k karpenterView) describe() string {
	release := report.Karpenter(v1alpha1.KarpenterStatus{Version: k.Version, Exact: k.Exact})
	switch {
	case k.BranchENIs > 0:
		return release + " knows it, and counts on a trunk"
	case k.Known:
		return release + " knows that it has no trunk, and sends it no pod-eni pod"
	default:
		return release + " does not know it, and sends it no pod-eni pod"
	}
}
