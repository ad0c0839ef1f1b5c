package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// obstacle completes "an entry would ...".
func obstacle(o plan.Obstacle) string {
	switch {
	case o.ListFull:
		return "be its 101st requirement, and Karpenter allows 100"
	case o.OnlyHeld:
		return "leave it only the types of its running nodes, none of which is allowed"
	case o.Cause == requirements.NoFittingType:
		return "leave it no type that is known to fit its requirements"
	case o.Cause == requirements.TooFewValues:
		return fmt.Sprintf("leave it %d of the %d values that its minValues on %s needs", o.Have, o.Need, o.Key)
	default:
		return "leave it nothing to launch"
	}
}

func blockedMessage(cat *catalog.Catalog, a plan.PoolAssessment) string {
	next := fmt.Sprintf("Widen its requirements to types that %s allows. If it is not for pods with their own security groups, taint it so that none can use it, and leave it out of spec.nodePoolSelector instead.", judge(a.Policies[0]))
	switch {
	case a.Obstacle.ListFull:
		next = "Merge or remove one of its requirements."
	case len(a.Policies) > 1:
		next = fmt.Sprintf("Widen it, or the policies that share it (%s), until they have types in common.", text.List(plan.PolicyNames(a.Policies), text.Few))
	}
	return text.Sentences(fmt.Sprintf("NodePool %s is not protected, because an entry would %s.", a.Pool.Name, obstacle(a.Obstacle)),
		when(a.Obstacle.Cause == requirements.NoFittingType, formatIfSet("The types that fit would be closed: %s.", Examples(cat, a.Unpermitted.Known))), next,
		when(a.Obstacle.MissingSpecs, "Some types have no specs in the catalogue; kubectl trunkcompat catalog update --specs would settle whether they fit."))
}

func backstopMessage(policy *plan.Policy, a plan.PoolAssessment) string {
	found := fmt.Sprintf("Karpenter said of NodePool %s: %q.", a.Pool.Name, a.Backstop.Event.Message)
	const widen = "If that is no shortage of capacity, give the pool a zone or a family in which an allowed type is on offer."
	switch {
	case a.Reopened:
		return text.Sentences(found, fmt.Sprintf("So the types that were closed for lack of support are open, and the pool is not protected. The entry is tried again at %s, or when the pool changes.",
			a.Backstop.Until.UTC().Format(time.RFC3339)), widen)
	case a.Pool.Entry == nil || a.Unpermitted.Len() > 0:
		return text.Sentences(found, "The pool is not protected.", inactiveAdvice(cmp.Or(a.WaitsFor, policy)), widen)
	case a.Pool.Rendered():
		return text.Sentences(found, "Its rendered entry may be the cause, and the operator leaves that alone.", widen)
	default:
		return text.Sentences(found, "Its entry may be the cause.", inactiveAdvice(cmp.Or(a.WaitsFor, policy)), widen)
	}
}
