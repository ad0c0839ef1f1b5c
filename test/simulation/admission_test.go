package simulation

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"
)

// Another admission rule refuses every list that names a type which no user's list names.
const forbiddenType = "i4i.large"

var errRefused = apierrors.NewForbidden(schema.GroupResource{}, "it", errors.New("a rule denied the request"))

func addAdmissionRule(w *world, t *rapid.T) {
	w.faults[admissionRule] = 2 * pickSteps(t)
	w.tell("%s, for %d steps", admissionRule, w.faults[admissionRule])
}

func (w *world) ruleRefuses(p *pool) bool {
	return w.has(admissionRule) && slices.ContainsFunc(p.list(), func(r requirement) bool { return slices.Contains(r.Values, forbiddenType) })
}

func (a api) DryRunPool(_ context.Context, _ string, object []byte, _ bool) error {
	switch {
	case a.w.has(poolWritesFail):
		return errUnavailable
	case a.w.ruleRefuses(parsePool(object)):
		return errRefused
	default:
		return nil
	}
}

// checkRefusal judges a user's write that the rule has rejected. by is the replica that admitted it, if any.
//
// Allowance: only a webhook that answers, and can make a dry run, can take our entry out of a write.
func (w *world) checkRefusal(p *pool, by *replica) {
	if by != nil && !w.has(poolWritesFail) {
		w.breaks(neverWorse, "a write to %s was refused because of our entry", p.Metadata.Name)
	}
}
