package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// tenPools is a cluster as its people would name things, in the middle of an outage.
func tenPools() *world {
	w := newWorld()
	family := func(names ...string) fixture.Requirement { return fixture.In(fixture.FamilyLabel, names...) }
	w.add(mainPolicy(v1alpha1.ModeAudit),
		poolOf("default"), poolOf("general-purpose-on-demand-us-west-2a", fixture.In(instancetype.KeyCategory, "c", "m", "r")),
		poolOf("graviton", fixture.In(corev1.LabelArchStable, "arm64")), poolOf("memory", family("r7a", "r8a")), poolOf("newest", family("c8a", "r8a")),
		poolOf("burstable", family("t3")), tainted(poolOf("gpu-inference", fixture.Requirement{Key: instancetype.KeyGPUCount, Operator: "Gt", Values: []string{"0"}})),
		poolOf("windows", fixture.In(corev1.LabelOSStable, "windows")), poolOf("legacy", ofTypes("m5.large")),
		fixture.NodePool{Name: "auto-mode", NodeClass: fixture.AutoModeNodeClass}.Object())
	for i := range 8 {
		claim := fixture.NodeClaim{
			Name: fmt.Sprint("memory-x7k2", i), NodeName: fmt.Sprintf("ip-10-120-33-%d.us-west-2.compute.internal", 100+i),
			NodePool: either(i < 6, "memory", "general-purpose-on-demand-us-west-2a"), InstanceType: "r8a.xlarge",
		}
		w.add(withNode(either(i == 0, claim.StuckSince(longAgo), claim))...)
	}
	const node = "ip-10-120-47-201.us-west-2.compute.internal"
	bound := branchPod(node, "ledger-5c9d7b8f64-q8m2z")
	w.add(trunked(node, "m5.large"), bound, selecting(branchPod("", "checkout-7d9f6c5b4d-x2x4q"), fixture.NodePoolLabel, "memory"),
		fixture.PodEvent(bound, "vpc-resource-controller", "BranchENIAnnotationFailed", "failed to annotate pod with branch ENI details: admission webhook denied the request", time.Now()))
	w.addGroup("eks-batch-workers-20260101000000000000000001-8ac4", nil, "m6g.2xlarge", "m6a.2xlarge", "m5a.large")
	return w
}

// isCommand matches the lines that may be wider than the terminal, since a break would spoil a paste.
var isCommand = regexp.MustCompile(`^ *(Run: +)?(kubectl|aws|helm) `)

func inTerminal(t *testing.T, line string) string {
	t.Helper()
	var screen strings.Builder
	runIn(t, func(e *command.Env) {
		e.Stdout, e.Stderr = term.NewTerminalPrinter(&screen, 80), term.NewTerminalPrinter(&screen, 80)
		e.Now = func() time.Time { return time.Now().Add(overdue) }
	}, strings.Fields(line)...)
	shown := regexp.MustCompile("(?m)^.*\r\x1b\\[K").ReplaceAllString(screen.String(), "")
	for text := range strings.SplitSeq(shown, "\n") {
		if utf8.RuneCountInString(text) > 80 && !isCommand.MatchString(text) {
			t.Errorf("%s prints a line that is too wide:\n%s", line, text)
		}
	}
	return shown
}

// With -v, this test shows what someone on call would see.
func TestOutputFitsAnEightyColumnTerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "1")
	l := tenPools().start(t)
	contexts := " --all-contexts --kubeconfig " + lab.Kubeconfig(t, t.TempDir(), map[string]string{
		"arn:aws:eks:us-west-2:111122223333:cluster/production": serve(t, l.Proxy()), "staging": serve(t, l.Proxy()), "retired": "http://" + lab.FreeAddress(),
	})
	for _, line := range []string{
		"status", "plan", "plan --karpenter-version v1.15.3 --fail-on refused,replaced,exposed", "doctor", "doctor pod/checkout-7d9f6c5b4d-x2x4q", "doctor pod/ledger-5c9d7b8f64-q8m2z",
		"explain r8a.xlarge", "nodegroups", "probe --dry-run", "catalog list", "catalog show v1.5.0", "catalog diff v1.5.0 v1.8.3", "release", "plan --offline", "options",
		"status" + contexts, "plan" + contexts, "doctor" + contexts,
	} {
		short, long := inTerminal(t, line), inTerminal(t, line+" --verbose")
		t.Logf("$ kubectl trunkcompat %s\n%s", line, short)
		if slices.Contains([]string{"plan", "doctor", "status", "catalog diff v1.5.0 v1.8.3"}, line) && len(long) <= len(short) {
			t.Errorf("--verbose adds nothing to %s", line)
		}
	}

	var help func(*cobra.Command)
	help = func(cmd *cobra.Command) {
		inTerminal(t, strings.TrimPrefix(cmd.CommandPath(), "kubectl trunkcompat")+" --help")
		for _, child := range cmd.Commands() {
			help(child)
		}
	}
	help(NewCommand(command.NewEnv(genericiooptions.IOStreams{})))
}

func TestCompletion(t *testing.T) {
	isolate(t)
	unused := "http://" + lab.FreeAddress()
	t.Setenv("KUBECONFIG", lab.Kubeconfig(t, t.TempDir(), map[string]string{"prod-eu": unused, "prod-us": unused, "staging": unused, "prod\x1b[2J": unused}))
	for typed, want := range map[string]string{
		"expl":                               "explain",
		"explain r8a.4":                      "r8a.48xlarge r8a.4xlarge",
		"explain r8a.large r":                "",
		"plan --controller-version v1.7.1":   "v1.7.14 v1.7.15 v1.7.16 v1.7.18",
		"doctor --controller-version v1.5":   "v1.5.0",
		"plan --karpenter-version v1.0":      "v1.0.0 v1.0.8",
		"catalog diff v1.5.0 v1.6":           "v1.6.3",
		"status --context prod":              "prod-eu prod-us",
		"doctor --contexts staging,prod-eu,": "staging,prod-eu,prod-us",
		"plan --fail-on refused,re":          "refused,replaced",
		"version -o j":                       "json",
	} {
		var got []string
		for line := range strings.Lines(run(t, "", Arguments(append([]string{"/bin/" + completer}, strings.Fields(typed)...))...).stdout) {
			if choice, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(choice, ":") {
				got = append(got, choice)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
