package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// few is how many objects a message names.
const few = 3

func skippedMessage(pool Pool) string {
	return fmt.Sprintf("NodePool %s has a node class of the group %.80q, so its nodes do not come from Karpenter's AWS provider.", pool.Name, pool.NodeClassGroup)
}

func unknownPoolMessage(pool Pool) string {
	if pool.Entry != nil {
		return fmt.Sprintf("NodePool %s keeps its entry until the controller's version is known.", pool.Name)
	}
	return fmt.Sprintf("NodePool %s gets no entry until the controller's version is known.", pool.Name)
}

func blockedMessage(policies []*Policy, pool Pool, refusal string) string {
	next := fmt.Sprintf("Widen its requirements to types that %s allows. If it runs no pods with their own security groups, leave it out of spec.nodePoolSelector instead.", policies[0].judge())
	switch {
	case pool.UserEntries >= requirements.MaxEntries:
		next = "Merge or remove one of its requirements."
	case len(policies) > 1:
		next = fmt.Sprintf("Widen it, or the policies that share it (%s), until they have types in common.", firstFew(mapped(policies, policyName), few))
	}
	return fmt.Sprintf("NodePool %s is not protected, because an entry would %s. %s", pool.Name, refusal, next)
}

func (p *Planner) driftFinding(policy *Policy, pool Pool, leaks []string, unprotected bool) string {
	switch {
	case len(leaks) > 0:
		// Families that the controller has yet to learn matter more than those that AWS has retired.
		current := filter(leaks, p.inputs.Catalog.Newest().Supports)
		if len(current) == 0 {
			current = leaks
		}
		return fmt.Sprintf("NodePool %s can launch %s that %s does not allow, such as %s.",
			pool.Name, count(len(leaks), "instance type"), policy.judge(), firstFew(p.Families(current), 2*few))
	case unprotected:
		return fmt.Sprintf("NodePool %s can launch instance types that AWS has yet to release.", pool.Name)
	default:
		return fmt.Sprintf("NodePool %s has an entry that is out of date.", pool.Name)
	}
}

func driftAdvice(policy *Policy, pool Pool, trouble string) string {
	switch {
	case policy.Spec.Mode == v1alpha1.ModeAudit && pool.Rendered():
		return "Run kubectl trunkcompat render on its manifest again, and deploy it."
	case policy.Spec.Mode == v1alpha1.ModeAudit:
		return "Set spec.mode to Enforce to protect it."
	case policy.Spec.Suspend:
		return "Set spec.suspend to false to protect it."
	default:
		return cmp.Or(trouble, "The operator has yet to write its entry.")
	}
}

func frozenMessage(policies []*Policy) string {
	for _, policy := range policies {
		if policy.SelectorError != nil {
			return fmt.Sprintf("Its entry is frozen until the selector of policy %s is corrected.", policy.Name)
		}
	}
	return "Its entry is frozen: see the NodePoolsInSync condition."
}

func (p *Planner) closedMessage(r request, closed []string) string {
	until := "the entry is no longer frozen"
	for _, policy := range r.policies {
		if policy.Spec.Suspend {
			until = "you set spec.suspend to false in policy " + policy.Name
		} else if !policy.Resolved() {
			until = "policy " + policy.Name + " knows the controller's version"
		}
	}
	return fmt.Sprintf("NodePool %s cannot launch %s (%s) until %s.", r.Pool.Name, count(len(closed), "allowed instance type"), firstFew(p.Families(closed), few), until)
}

// inactiveAdvice says what keeps a policy from changing any pool, or is empty. No other setting has an effect until then.
func inactiveAdvice(policy *Policy) string {
	switch {
	case policy.Spec.Mode == v1alpha1.ModeAudit:
		return "This policy only audits: set spec.mode to Enforce for the operator to act."
	case policy.Spec.Suspend:
		return "This policy is suspended: set spec.suspend to false for the operator to act."
	default:
		return ""
	}
}

func policyName(policy *Policy) string { return policy.Name }

func heldMessage(policy *Policy, pool Pool, held []Hold, c caution) string {
	nodes := 0
	for _, hold := range held {
		nodes += hold.Nodes
	}
	it, use := "it", "use"
	if len(held) > 1 {
		it = "them"
	}
	if nodes == 1 {
		use = "uses"
	}
	which := policy.judge() + " does not allow"
	wayOut := fmt.Sprintf("Set spec.replaceNodes to Always to block %s; Karpenter will then replace those nodes.", it)
	switch {
	case !slices.ContainsFunc(held, func(h Hold) bool { return !policy.Judge(h.InstanceType).Unsupported }):
		which = policy.judge() + " does not support"
	case !slices.ContainsFunc(held, func(h Hold) bool { return !h.InDoubt }):
		which = "a controller of at least " + policy.Controller.Version + " may not support"
		wayOut = fmt.Sprintf("Pin spec.controllerVersion, or list %s in spec.instanceTypes.include or exclude.", it)
	}
	switch {
	case !slices.ContainsFunc(held, func(h Hold) bool { return !h.HasTrunk }):
		wayOut = fmt.Sprintf("A node with a trunk is never replaced for lack of support. If the controller does support %s, correct spec.controllerVersion or use spec.instanceTypes.include; if not, use exclude.", it)
	case inactiveAdvice(policy) != "":
		wayOut = inactiveAdvice(policy)
	case policy.Spec.ReplaceNodes == v1alpha1.ReplaceAlways && c.replaceNodes != v1alpha1.ReplaceAlways:
		wayOut = fmt.Sprintf("Another policy on this pool has spec.replaceNodes %s, which wins.", c.replaceNodes)
	}
	return fmt.Sprintf("NodePool %s can still launch %s, which %s, because %s %s %s. That can last for ever, as Karpenter goes on launching %s. %s",
		pool.Name, firstFew(mapped(held, func(h Hold) string { return h.InstanceType }), few), which, count(nodes, "running node"), use, it, it, wayOut)
}

// judge names what blocks a type, for a message.
func (p *Policy) judge() string {
	rules := p.Spec.InstanceTypes
	switch {
	case !p.Controller.Known() || rules.Base != v1alpha1.BaseCompatible || len(rules.Exclude) > 0:
		return "this policy"
	case p.Controller.Exact || p.Controller.Standing:
		return "controller " + p.Controller.Version
	default:
		return "the lower bound " + p.Controller.Version
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func firstFew(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func sentences(parts ...string) string {
	return strings.Join(filter(parts, func(part string) bool { return part != "" }), " ")
}

// Clip makes a message one line of printable text, of at most limit bytes. Errors can quote anything.
func Clip(message string, limit int) string {
	message = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, message)
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len("...")], "") + "..."
}
