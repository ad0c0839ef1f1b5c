package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/cli/inputs"
	"github.com/trunkcompat/trunkcompat/internal/cli/preview"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// Condition is something that --fail-on can fail on.
type Condition string

// The conditions.
const (
	Refused  Condition = "refused"
	Replaced Condition = "replaced"
	Exposed  Condition = "exposed"
)

// Conditions lists them all.
var Conditions = []Condition{Refused, Replaced, Exposed}

// failOn is the value of --fail-on.
type failOn []Condition

func (f *failOn) String() string { return "" }

func (*failOn) Type() string { return "conditions" }

// Set refuses an empty list, so that an unset variable in a script cannot turn the gate off.
func (f *failOn) Set(value string) error {
	for word := range strings.SplitSeq(value, ",") {
		condition := Condition(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(Conditions, condition) {
			return errors.New("use refused, replaced or exposed, with commas between them")
		}
		*f = append(*f, condition)
	}
	return nil
}

// Failure is one way in which one pool fails --fail-on.
type Failure struct {
	NodePool  string    `json:"nodePool"`
	File      string    `json:"file,omitempty"`
	Line      int       `json:"line,omitempty"`
	Condition Condition `json:"condition"`
	Message   string    `json:"message"`
}

// failures judges a pool. certain is the planner without what the plan only assumes.
func (f failOn) failures(certain *plan.Planner, in *inputs.Inputs, target inputs.Target, pool preview.Pool) (failures []Failure) {
	fail := func(condition Condition, message string) {
		if message != "" && slices.Contains(f, condition) {
			failures = append(failures, Failure{pool.Name, pool.File, pool.Line, condition, message})
		}
	}
	if pool.State == v1alpha1.PoolBlocked {
		fail(Refused, pool.Message)
	}
	fail(Replaced, text.Sentences(pool.Replacements(text.Few)...))
	if slices.Contains(f, Exposed) {
		fail(Exposed, staysExposed(certain, pool, certain.ExposureAfter(target.PoolFacts, in.Now), target.Pool))
	}
	return failures
}

// staysExposed says how and why a pool would stay exposed, or returns "".
func staysExposed(planner *plan.Planner, p preview.Pool, exposure plan.Exposure, pool plan.Pool) string {
	if !exposure.Possible() {
		return ""
	}
	var why string
	switch exemption := report.Exemption(planner, pool); {
	case exemption != "":
		why = "It " + exemption + "."
	case planner.OnlyAudited(pool):
		why = "Its policy only audits."
	case p.State == v1alpha1.PoolBlocked:
		why = "It would be Blocked."
	case len(p.HeldInstanceTypes) > 0:
		why = fmt.Sprintf("Running nodes hold %s open.", text.List(p.HeldInstanceTypes, text.Few))
	case len(p.IncludedUnsupportedInstanceTypes) > 0:
		why = "Its policy includes such types."
	case p.PodsOnly:
		why = "It has no entry, and not all its pods are known to have the affinity."
	}
	return text.Sentences(append(report.Exposure(planner.Catalog(), pool.Name, exposure), why)...)
}
