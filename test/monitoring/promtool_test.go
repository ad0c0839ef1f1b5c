// Package monitoring tests the alert rules and the dashboard with promtool, and the metrics and the
// catalogue's ConfigMap with the real manager.
package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

type ruleFile struct {
	Groups []struct {
		Name  string `json:"name"`
		Rules []rule `json:"rules"`
	} `json:"groups"`
}

type rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	For         string            `json:"for"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// readRules is strict, so that promtool gets every field that the PrometheusRule has.
func readRules(t *testing.T) (ruleFile, []rule) {
	t.Helper()
	_, spec, _ := strings.Cut(readFile(t, "config/prometheus/rules.yaml"), "\nspec:\n")
	var file ruleFile
	lab.Must(t, yaml.UnmarshalStrict([]byte(spec), &file))
	var rules []rule
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no rules")
	}
	return file, rules
}

// history holds, by series, one value a minute in promtool's notation.
type history map[string]string

// query is an expression and what it must give at some time.
type query struct {
	Expr string   `json:"expr"`
	At   string   `json:"eval_time"`
	Want []sample `json:"exp_samples"`
}

type sample struct {
	Labels string `json:"labels"`
	Value  int    `json:"value"`
}

// firing expects these alerts and no others. Each is its name, less the prefix, and then its labels.
func firing(at string, alerts ...string) query {
	q := query{Expr: `group without (alertstate, severity) (ALERTS{alertstate="firing"})`, At: at}
	for _, alert := range alerts {
		name, labels, _ := strings.Cut(alert, " ")
		q.Want = append(q.Want, sample{`{alertname="TrunkCompat` + name + `",` + labels + `}`, 1})
	}
	return q
}

// promtoolTest evaluates the rules over a history, and checks the queries.
func promtoolTest(t *testing.T, past history, queries ...query) {
	t.Helper()
	type series struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	type test struct {
		Interval string   `json:"interval"`
		Series   []series `json:"input_series"`
		Queries  []query  `json:"promql_expr_test"`
	}
	only := test{Interval: "1m", Queries: queries}
	for name, values := range past {
		only.Series = append(only.Series, series{name, values})
	}
	dir := t.TempDir()
	rules, _ := readRules(t)
	writeYAML(t, filepath.Join(dir, "rules.yaml"), rules)
	writeYAML(t, filepath.Join(dir, "test.yaml"), struct {
		RuleFiles []string `json:"rule_files"`
		Tests     []test   `json:"tests"`
	}{[]string{"rules.yaml"}, []test{only}})
	promtool(t, "", "test", "rules", filepath.Join(dir, "test.yaml"))
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	path, err := lab.Tool("promtool")
	lab.Must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, output)
	}
}

func writeYAML[T any](t *testing.T, path string, value T) {
	t.Helper()
	data, err := yaml.Marshal(value)
	lab.Must(t, err)
	lab.Must(t, os.WriteFile(path, data, 0o600))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(lab.Path(path))
	lab.Must(t, err)
	return string(data)
}
