package simulation

import "slices"

// situation is something that a run must come across, or else the checks on it have gone untested.
type situation string

const (
	endedHold         situation = "a hold ended"
	deletedClaim      situation = "a NodeClaim was deleted"
	deletedEarly      situation = "a NodeClaim was deleted early, after a rejection"
	ignoredForged     situation = "a rejection that the catalogue does not bear out deleted nothing early"
	recreatedPod      situation = "a Pending pod was made afresh"
	taintedNode       situation = "a stuck node was tainted"
	untaintedNode     situation = "a node lost its taint"
	recoveredClaim    situation = "Recover deleted a NodeClaim"
	freedBesideHeld   situation = "the defaults freed a pod beside healthy nodes of its type"
	abandonedClaim    situation = "a policy was Ready beside an abandoned NodeClaim"
	heldAgain         situation = "a closed type was reopened for its running nodes"
	unchangedPod      situation = "a pod needed no affinity under Both"
	stayedClosed      situation = "a shortage reopened nothing, since that would help no pod"
	followedUpgrade   situation = "a pool could launch a type that came with a later controller"
	waited            situation = "a policy waited for a better version than the platform's"
	gotAffinity       situation = "a pod got the affinity"
	leftAlone         situation = "a pod was left alone, since the affinity would strand it"
	reportedPods      situation = "a status counted unprotected pods"
	readyForPods      situation = "a policy was Ready only because pods are protected"
	keptEntry         situation = "an unprotected pod kept an entry on"
	cameOff           situation = "an entry came off under Pods"
	stayedOff         situation = "an entry stayed off although a pod was unprotected"
	heldAfterPods     situation = "a type was held under Always when the entry came back"
	fitBySpecs        situation = "a pool that asks for hardware had an entry"
	lackedSpecs       situation = "a pool did without its entry, since no allowed type was known to have its hardware"
	reopened          situation = "the backstop reopened a type"
	stayedExcluded    situation = "an excluded type stayed closed in a shortage"
	judgedInBackstop  situation = "a status was judged while a backstop had an unsupported type open"
	backstopEnded     situation = "a pool had its entry after the time of a backstop was up"
	heldAfterBackstop situation = "a node from a backstop was held under Always"
	auditedBeside     situation = "a pool could launch a type that only an auditing policy objects to"
	disagreed         situation = "two policies that enforce one pool disagreed on a type"
	mixedProtect      situation = "two policies that enforce one pool differed in protect"

	plannedReplacement situation = "a plan named a node that the entry then replaced"
	plannedExposure    situation = "a plan foresaw that an enforced pool would be exposed"
	plannedBesideAudit situation = "a plan foresaw a change to a pool with an enforcing and an auditing policy"
	plannedInBackstop  situation = "a plan was made during a backstop"
	plannedEntryOff    situation = "a plan foresaw that an entry would come off under Pods"
	plannedRecovery    situation = "a plan foresaw the steps of Recover"
	plannedBySpecs     situation = "a plan foresaw a change to a pool that asks for hardware"
)

var situations = []situation{
	endedHold, deletedClaim, deletedEarly, ignoredForged, waited, gotAffinity, leftAlone,
	recreatedPod, taintedNode, untaintedNode, recoveredClaim, freedBesideHeld, abandonedClaim, heldAgain, unchangedPod, stayedClosed, followedUpgrade,
	reportedPods, readyForPods, keptEntry, cameOff, stayedOff, heldAfterPods, fitBySpecs, lackedSpecs,
	reopened, stayedExcluded, judgedInBackstop, backstopEnded, heldAfterBackstop, auditedBeside, disagreed, mixedProtect,
	plannedReplacement, plannedExposure, plannedBesideAudit, plannedInBackstop, plannedEntryOff, plannedRecovery, plannedBySpecs,
}

func (w *world) reach(s situation) { w.reached[s] = true }

// reachAtRest notes the situations of a pool whose policies can act.
func (w *world) reachAtRest(a ask, p *pool) {
	note := func(s situation, met bool) {
		if met {
			w.reach(s)
		}
	}
	note(fitBySpecs, p.needsSpecs() && p.annotated())
	note(lackedSpecs, p.needsSpecs() && p.entry() == nil && a.mayOpen() && a.allows(withoutSpecs) && w.blocked(a, p))
	note(mixedProtect, a.some(func(s reading) bool { return s.Spec.Protect != a.policies[0].Spec.Protect }))
	auditors := where(a.view.readings(), func(s reading) bool { return !s.enforces() && s.resolved() && selects(s.policy, p) })
	for _, name := range instanceTypes {
		permits := func(s reading) bool { return s.verdict(name).permitted }
		note(auditedBeside, p.annotated() && p.canLaunch(name) && !every(auditors, permits))
		note(judgedInBackstop, a.view.state.Backstops[p.name()].Active && p.canLaunch(name) && a.unsupported(name))
		note(disagreed, !a.allows(name) && slices.ContainsFunc(a.heard, permits))
	}
}
