package simulation

import (
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// kind says what an action may lead to.
type kind int

const (
	// A realChange may change a pool.
	realChange kind = iota
	// A revert takes the entry away, and revives no hold.
	revert
	// A failure changes no pool.
	failure
	// A nonEvent leads to no write at all.
	nonEvent
)

type action struct {
	weight int
	kind   kind
	do     func(*world, *rapid.T)
}

// actions has the plainest first, since that is what a failing history shrinks towards.
var actions = []action{
	{8, nonEvent, passTime},
	{9, realChange, launch},
	{2, realChange, finishBooting},
	{3, realChange, removeNode},
	{4, realChange, changePlatform},
	{1, realChange, upgradeQuietly},
	{1, realChange, changeController},
	{1, realChange, deliverLateEvents},
	{2, realChange, forgeBelievably},
	{8, realChange, changePolicy},
	{4, realChange, sharePools},
	{7, realChange, planAndApply},
	{1, realChange, planAndEnforce},
	{7, realChange, deployPod},
	{2, realChange, endPods},
	{1, realChange, togglePodWebhook},
	{3, realChange, switchProtect},
	{1, realChange, addPoolLater},
	{3, realChange, strandPods},
	{2, realChange, outageUnderDefaults},
	{4, realChange, runShort},
	{1, realChange, deletePolicy},
	{5, realChange, changePool},
	{3, realChange, editAndUndo},
	{2, realChange, loseAnnotations},
	{1, realChange, healExportedPool},
	{1, realChange, addAdmissionRule},
	{1, realChange, restoreAnotherClustersState},
	{1, realChange, changeCatalog},
	{3, revert, redeploy},
	{2, nonEvent, expireEvents},
	{1, nonEvent, forgeClumsily},
	{1, nonEvent, relist},
	{3, failure, replaceLeader},
	{1, failure, toggleAWS},
	{2, failure, spoilState},
	{3, failure, startFault},
	{3, failure, spoilWatch},
}

var weightedActions = func() (weighted []action) {
	for _, a := range actions {
		weighted = append(weighted, slices.Repeat([]action{a}, a.weight)...)
	}
	return weighted
}()

// pick draws evenly, bit by bit, where rapid's own integers would favour the first few options.
func pick[T any](t *rapid.T, options ...T) T {
	index := 0
	for range bits.Len(uint(len(options) - 1)) {
		if index *= 2; coin.Draw(t, "") {
			index++
		}
	}
	return options[index%len(options)]
}

var coin = rapid.Bool()

func pickFate(t *rapid.T) fate {
	return pick(t, onTime, onTime, onTime, onTime, onTime, late, twice, never)
}

// pickMachine draws the same number of bits however many machines there are, which helps shrinking.
func (w *world) pickMachine(t *rapid.T) *machine {
	if i := pick(t, 0, 1, 2, 3, 4, 5, 6, 7); len(w.machines) > 0 {
		return w.machines[i%len(w.machines)]
	}
	return nil
}

func passTime(w *world, t *rapid.T) {
	d := pick(t, 11*time.Minute, 6*time.Minute, 90*time.Second, 2*time.Hour)
	w.tell("%s pass", d)
	w.wait(d)
}

func launch(w *world, t *rapid.T) {
	m := machine{pool: pickPoolName(t), instanceType: pick(t, instanceTypes...), wantsPodENI: pick(t, false, true)}
	m.trunkFails, m.doNotDisrupt = pick(t, false, false, false, false, false, false, false, true), pick(t, "", "", "", "", "", "claim", "node", "pod")
	count, booting, f := pick(t, 1, 1, 1, 1, 1, 1, 2, 7), pick(t, false, false, false, true), pickFate(t)
	m.wantsPodENI, m.occupied = m.wantsPodENI && m.instanceType != neverTrunks, pick(t, false, true)
	if pick(t, false, true) && m.wantsPodENI {
		w.tell("a pod waits for a trunk")
		w.createPod(workload{kind: deployment, wantsPodENI: true, demand: anyNode})
	}
	// The races that the operator has guards against would hardly ever come about by chance.
	switch race, p := pick(t, "", "", "deploy", "watch"), w.manifests[m.pool]; {
	case race == "deploy" && p != nil:
		w.tell("pool %s is applied without the entry", m.pool)
		w.userWrites(p.with(p.users()...))
	case race == "watch":
		w.tell("the watch on NodeClaims lags for 3 steps")
		w.watchFaults[watchFault{table: "NodeClaims"}] = 3
	}
	w.start(m, count, booting, f)
}

// start launches machines like m, if their pool can.
func (w *world) start(m machine, count int, booting bool, f fate) []*machine {
	if p := w.manifests[m.pool]; p == nil || !p.canLaunch(m.instanceType) {
		w.tell("%s cannot launch %s", m.pool, m.instanceType)
		return nil
	}
	w.tell("%s launches %d %s (for pod-eni: %t, trunk fails: %t, do-not-disrupt: %q, booting: %t); events come %s",
		m.pool, count, m.instanceType, m.wantsPodENI, m.trunkFails, m.doNotDisrupt, booting, f)
	for i := range count {
		launched := m
		// With one for other pods among them, the type is held as well as stuck.
		launched.name, launched.created, launched.wantsPodENI = "node-"+w.revision.next(), w.stamp(), m.wantsPodENI && i != 1
		w.machines = append(w.machines, &launched)
		if w.publish(&launched); !booting {
			w.manage(&launched, f)
		}
	}
	return w.machines[len(w.machines)-count:]
}

func finishBooting(w *world, t *rapid.T) {
	f := pickFate(t)
	w.tell("booting nodes join; events come %s", f)
	for _, m := range w.machines {
		if m.joined.IsZero() {
			w.manage(m, f)
		}
	}
}

func removeNode(w *world, t *rapid.T) {
	switch m, gone := w.pickMachine(t), pick(t, true, false); {
	case m == nil:
		w.tell("there is no node to remove")
	case gone || m.deleting:
		w.tell("%s (%s) is gone", m.name, m.instanceType)
		w.terminate(m)
	default:
		w.tell("%s (%s) is being deleted", m.name, m.instanceType)
		m.deleting = true
		w.publish(m)
	}
}

func changePlatform(w *world, t *rapid.T) {
	w.moveTo(min(max(w.rung+pick(t, 1, 2, -1, 1, 3, -2, 1, -1), 0), len(ladder)-1))
	w.restartController(t)
}

// upgradeQuietly is an upgrade of which the operator hears only from EKS.
func upgradeQuietly(w *world, _ *rapid.T) {
	next := min(w.rung+1, len(ladder)-1)
	hasRow := slices.ContainsFunc(w.viewOf(w.leader).policies, func(p policy) bool {
		return slices.ContainsFunc(p.Spec.PlatformVersions, func(row v1alpha1.PlatformVersion) bool {
			return platform(row.KubernetesVersion, row.PlatformVersion) == ladder[next].platform
		})
	})
	w.wait(2 * time.Hour)
	atRest := w.settle() && w.healthy() && !w.awsDown && !w.viewOf(w.leader).unreadable && !slices.ContainsFunc(poolNames, w.short)
	before := w.viewOf(w.leader)
	w.moveTo(next)
	w.tell("EKS is on %s, and the controller sends nothing", ladder[next].platform)
	w.wait(2 * time.Hour)
	entries := maps.Clone(w.manifests)
	// A row for the new platform, or a notice from an earlier stay on it, is more than an upgrade.
	if w.settle(); !atRest || hasRow || before.state.Notice.Version != "" && comparePlatforms(before.state.Notice.Platform, ladder[next].platform) == 0 {
		return
	}
	for name, p := range entries {
		// A pool that had no entry, or a policy that had no version, may now get its first.
		if !p.annotated() || !before.askOf(p).mayOpen() {
			continue
		}
		for _, instanceType := range instanceTypes {
			if p.canLaunch(instanceType) && !w.manifests[name].canLaunch(instanceType) {
				w.breaks(neverWorse, "the upgrade alone closed %s in %s", instanceType, name)
			}
		}
	}
}

func changeController(w *world, t *rapid.T) {
	w.controller = pick(t, builds...)
	w.restartController(t)
}

func (w *world) restartController(t *rapid.T) {
	revisits, f := pick(t, false, true), pickFate(t)
	w.tell("EKS is on %s with controller %s (revisits its nodes: %t); events come %s", ladder[w.rung].platform, w.controller.version, revisits, f)
	for _, m := range w.machines {
		if revisits && !m.joined.IsZero() {
			w.manage(m, f)
		}
	}
}

func deliverLateEvents(w *world, _ *rapid.T) {
	w.tell("%d late events arrive, the newest first", len(w.lateEvents))
	for _, e := range slices.Backward(w.lateEvents) {
		w.storeEvent(e)
	}
	w.lateEvents = nil
}

func forgeBelievably(w *world, t *rapid.T) {
	w.misled = true
	if m, b := w.pickMachine(t), pick(t, builds...); pick(t, false, true) && m != nil {
		w.forgeRefusal(m)
	} else {
		w.tell("a notice of %s is forged", b.version)
		w.storeEvent(w.notice(b.version))
	}
}

func (w *world) forgeRefusal(m *machine) {
	w.misled = true
	w.tell("a refusal of %s (%s) is forged", m.name, m.instanceType)
	w.storeEvent(w.refusal(m.name, m.instanceType))
}

func forgeClumsily(w *world, t *rapid.T) {
	e, m := w.notice(pick(t, builds...).version), w.pickMachine(t)
	flaw := pick(t, "comes from another source", "is dated tomorrow", "names no version", "refuses no node", "refuses another type")
	switch flaw {
	case "comes from another source":
		e.Source.Component = "kubelet"
	case "is dated tomorrow":
		e.LastTimestamp.Time = e.LastTimestamp.AddDate(0, 0, 1)
	case "names no version":
		e = w.notice("latest")
	default:
		e = w.refusal("nobody", "c6g.large")
		if flaw == "refuses another type" && m != nil && m.instanceType != "c6g.large" {
			e.InvolvedObject.Name = m.name
		}
	}
	w.tell("a forged event %s", flaw)
	w.storeEvent(&event{Event: e.Event})
}

func expireEvents(w *world, t *rapid.T) {
	count := min(pick(t, len(w.events.rows), 1, 2, 4), len(w.events.rows))
	w.tell("the oldest %d of %d events expire", count, len(w.events.rows))
	w.expire(count)
}

func changeCatalog(w *world, _ *rapid.T) {
	w.newerCatalog = !w.newerCatalog
	w.tell("a newer catalogue is in the ConfigMap: %t", w.newerCatalog)
	w.publishCatalog()
}

func relist(w *world, t *rapid.T) {
	table := pick(t, tables...)
	w.tell("the leader lists %s again", table)
	w.leader.watchers[slices.Index(tables, table)].relist()
}

func replaceLeader(w *world, t *rapid.T) {
	if pick(t, true, false) {
		w.tell("the leader restarts")
		w.leader = w.newReplica()
	} else {
		w.tell("the standby takes over")
		w.leader, w.standby = w.standby, w.newReplica()
	}
}

func toggleAWS(w *world, _ *rapid.T) {
	w.awsDown = !w.awsDown
	w.tell("AWS fails: %t", w.awsDown)
}

func spoilState(w *world, t *rapid.T) {
	if text := pick(t, "", "", "", "", corruptState, corruptState, corruptState, newerState); text == "" {
		w.tell("the state is deleted")
		w.state.remove(resolve.StateConfigMap)
	} else {
		w.tell("the state becomes %s", text)
		w.putDocument(w.state, resolve.StateConfigMap, text)
	}
	if pick(t, false, true) {
		replaceLeader(w, t)
	}
}

const anotherCluster = `{"cluster": "another",`

func restoreAnotherClustersState(w *world, t *rapid.T) {
	w.tell("the state of another cluster is restored")
	at := resolve.Moment{Time: w.stamp()}
	w.putDocument(w.state, resolve.StateConfigMap, strings.Replace(string(must(resolve.State{
		Notice: resolve.Notice{Version: "v1.9.0", FirstSeen: at.Time, At: at},
		Proven: map[string]resolve.Proof{"m5.huge": {}},
	}.Marshal())), "{", anotherCluster, 1))
	if pick(t, false, true) {
		replaceLeader(w, t)
	}
}

func pickSteps(t *rapid.T) int { return pick(t, 2, 3, 4, 6) }

func startFault(w *world, t *rapid.T) {
	f := pick(t, leaderBusy, poolWritesFail, stateWritesFail, statusWritesFail, freshReadsFail, repliesLost, webhookDown, catalogCorrupt)
	w.faults[f] = pickSteps(t)
	w.tell("%s, for %d steps", f, w.faults[f])
	if f == catalogCorrupt {
		w.publishCatalog()
	}
}

func spoilWatch(w *world, t *rapid.T) {
	f := watchFault{table: pick(t, tables...), fails: pick(t, false, false, false, true), standby: pick(t, false, false, false, true)}
	w.watchFaults[f] = pickSteps(t)
	w.tell("the watch on %s lags (fails: %t, in the standby: %t), for %d steps", f.table, f.fails, f.standby, w.watchFaults[f])
}
