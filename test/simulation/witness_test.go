package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// witness is what the promises remember of a history. The operator never sees it.
type witness struct {
	// notices are all the believable ones that were ever stored.
	//
	// Allowance: a forgery that copies the controller's source and wording is believable. Nothing tells
	// it from the real thing, so the operator may follow it, but only within every other promise.
	notices []*notice
	// heard is the time of the newest notice that a healthy operator has had the chance to save.
	heard time.Time
	// trunked and refused are when a node of each type last got a trunk, and was last believably refused.
	trunked, refused map[string]time.Time
	// evidenceSince is a time before which nothing says anything about the present controller.
	evidenceSince time.Time
	// misled says that an event has been lost, delayed or forged, or the state forgotten.
	misled bool

	// asked counts the questions to EKS. The rest is what the last ones were answered with.
	asked                   int
	toldMinor               string
	told                    catalog.Platform
	eksFailed, serverFailed bool
	// answersChanged says that one of the two has begun or ceased to fail in this step.
	answersChanged bool

	// goodStates holds every state that the operator saved, by its text.
	goodStates map[string]*resolve.State
	lastState  string

	// lastAnnotated is a pool as it was before loseAnnotations, and everOurs has each entry that the operator wrote.
	lastAnnotated *pool
	everOurs      map[string]bool

	// rejections are the believable ones that were ever stored, by node.
	rejections map[string][]*event
	// listed is the leader's last list of the pods, and changesListed how often pools and catalogue had changed by then.
	listed        podList
	changesListed int

	// askedToReplace has the nodes whose replacement the policies have asked for, and endedHolds those that a write has given up.
	askedToReplace, endedHolds map[hold]bool
	// podsWereSafe has the pools whose entry has been free to come off.
	podsWereSafe map[string]bool
	shortages    map[string]shortage
	// ordinaryWaited says that a pod which needs no trunk has been Pending during a shortage.
	ordinaryWaited bool
	turnsTaken     map[ownerTurn]bool

	reached   map[situation]bool
	calm      calm
	deletions []time.Time
}

type notice struct {
	name, version string
	at            time.Time
	// platforms are those that it can belong to. The list is complete once EKS has answered after it was heard.
	platforms     []catalog.Platform
	heard, placed bool
	answeredSince bool
	expired       bool
}

func newWitness() witness {
	return witness{
		trunked: map[string]time.Time{}, refused: map[string]time.Time{},
		goodStates: map[string]*resolve.State{}, endedHolds: map[hold]bool{}, everOurs: map[string]bool{},
		rejections: map[string][]*event{}, reached: map[situation]bool{},
		askedToReplace: map[hold]bool{}, podsWereSafe: map[string]bool{}, shortages: map[string]shortage{}, turnsTaken: map[ownerTurn]bool{},
	}
}

func (w *world) sawEvent(e *event) {
	at := e.LastTimestamp.Time
	if e.version != "" {
		// Allowance: plain repeats of a notice are not saved, to keep quiet. A notice that is so late that
		// every newer one has expired can therefore pass for the newest.
		if at.Before(w.heard) && !slices.ContainsFunc(w.notices, func(n *notice) bool { return !n.expired && !n.at.Before(w.heard) }) {
			w.heard = at
		}
		w.notices = append(w.notices, &notice{name: e.ResourceVersion, version: e.version, at: at, platforms: []catalog.Platform{ladder[w.rung].platform}})
	}
	if e.refusedType != "" {
		// An event that arrives twice is stored under two names.
		w.rejections[e.InvolvedObject.Name] = append(w.rejections[e.InvolvedObject.Name], &event{Event: e.DeepCopy()})
	}
	if e.refusedType != "" && at.After(w.refused[e.refusedType]) {
		w.refused[e.refusedType] = at
	}
}

func (w *world) sawExpiry(name string) {
	for _, n := range w.notices {
		if n.name == name {
			n.expired, w.misled = true, w.misled || !n.heard
		}
	}
}

func (w *world) sawPlatform(p catalog.Platform) {
	for _, n := range w.notices {
		if !n.placed && !slices.Contains(n.platforms, p) {
			n.platforms = append(n.platforms, p)
		}
	}
}

// sawNews ends the calm: the operator has learned of a real change.
func (w *world) sawNews() {
	w.calm = nil
	clear(w.endedHolds)
}

func (w *world) sawServerAsked() {
	fails := w.has(freshReadsFail)
	w.answersChanged, w.serverFailed = w.answersChanged || w.serverFailed != fails, fails
	if minor := ladder[w.rung].platform.KubernetesVersion; minor != w.toldMinor && !fails {
		w.toldMinor, w.told = minor, catalog.Platform{}
		w.sawNews()
	}
}

func (w *world) sawEKSAsked() {
	w.asked++
	w.answersChanged, w.eksFailed = w.answersChanged || w.eksFailed != w.awsDown, w.awsDown
	if w.awsDown {
		// Allowance: without AWS, a notice can be tied only to a Kubernetes version.
		w.sawPlatform(platform(ladder[w.rung].platform.KubernetesVersion, ""))
		return
	}
	if now := ladder[w.rung].platform; now != w.told {
		w.told = now
		w.sawNews()
	}
	for _, n := range w.notices {
		n.answeredSince = n.heard
	}
}

// platformToRelearn reports whether an answer that the operator has had before would be news to it again.
func (w *world) platformToRelearn(v view) bool {
	saved := v.state.Platform
	return saved.KubernetesVersion != w.toldMinor || (w.told.Known() && saved != w.told)
}

// sawSave notes what would justify the decisions in a state that is being saved.
func (w *world) sawSave(state *resolve.State) {
	v := w.viewOf(w.leader)
	for _, name := range poolNames {
		p := cmp.Or(w.manifests[name], newPool(name, ""))
		a := v.askOf(p)
		w.sawNodes(a.resumed(), p, state)
		w.sawPods(a, p, state)
	}
}

// sawSettled withdraws the excuses that a healthy operator with nothing left to do no longer has.
func (w *world) sawSettled() {
	v := w.viewOf(w.leader)
	if !w.healthy() || v.unreadable {
		return
	}
	// An invalid selector may have been meant for any pool.
	unsure := slices.ContainsFunc(v.policies, func(p policy) bool { return invalidSelector(&p) })
	for _, name := range poolNames {
		p := cmp.Or(w.manifests[name], newPool(name, ""))
		a := v.askOf(p)
		w.sawNodesAtRest(a, p)
		w.sawShortageAtRest(p)
		w.podsWereSafe[name] = w.podsWereSafe[name] && (a.onlyPods() || (len(a.policies) == 0 && unsure))
	}
}

// sawRest notes that a healthy operator has taken in everything that is stored.
func (w *world) sawRest() {
	for _, n := range w.notices {
		n.heard, n.placed = n.heard || !n.expired, n.answeredSince
		if !n.expired && n.at.After(w.heard) {
			w.heard = n.at
		}
	}
}

// sawAmnesia notes that the state was rewritten by a leader that never saw the last good one.
//
// Allowance: what is in neither the policies' status nor the cluster is then gone. That is which holds
// have ended, the recent deletions, whose pods were made afresh, when the notices came, and a version too old for status to show.
// So is a version from before an upgrade, where status shows a platform's bound or row in its place.
// So is which held types date from when an entry was off or reopened, so that Always then replaces their nodes.
func (w *world) sawAmnesia() {
	if lost := w.goodStates[w.lastState]; lost != nil {
		held := func(pool string) bool {
			return len(lost.PodsOnly[pool].Launched)+len(lost.Backstops[pool].Launched) > 0
		}
		if lost.Notice.Version == builds[0].version || w.hidesStandingVersion(lost) || slices.ContainsFunc(poolNames, held) {
			w.calm = nil
		}
	}
	for _, m := range w.machines {
		m.invited = ""
	}
	w.heard, w.evidenceSince, w.deletions, w.misled = time.Time{}, time.Time{}, nil, w.misled || w.lastState != ""
	clear(w.endedHolds)
	clear(w.turnsTaken)
	for _, n := range w.notices {
		n.heard, n.placed, n.answeredSince = false, false, false
		if on := ladder[w.rung].platform; !slices.Contains(n.platforms, on) {
			n.platforms = append(n.platforms, on)
		}
	}
}

func (w *world) hidesStandingVersion(lost *resolve.State) bool {
	v := w.viewOf(w.leader)
	v.state = lost
	return slices.ContainsFunc(v.policies, func(p policy) bool {
		version := v.version(&p.Spec)
		return version.source == v1alpha1.SourcePlatformVersion && !version.exact && (len(lost.EarlierPlatforms) > 0 || len(version.stillOpen) > 0)
	})
}
