package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

type (
	policy     = v1alpha1.TrunkCompatibilityPolicy
	policySpec = v1alpha1.TrunkCompatibilityPolicySpec
)

// fault is something that is wrong for a few steps.
type fault string

const (
	leaderBusy       fault = "the leader gets no turn"
	poolWritesFail   fault = "writes to pools fail"
	stateWritesFail  fault = "writes to the state fail"
	statusWritesFail fault = "writes to status fail"
	freshReadsFail   fault = "uncached reads fail"
	repliesLost      fault = "writes succeed but their replies are lost"
	webhookDown      fault = "the webhook is unreachable"
	catalogCorrupt   fault = "the catalogue's ConfigMap is corrupt"
	admissionRule    fault = "an admission rule refuses lists with " + forbiddenType
)

// watchFault is a watch that lags, or fails, in one of the two replicas.
type watchFault struct {
	standby, fails bool
	table          string
}

// world is the truth: EKS, the API server's objects, and the operator's two replicas.
type world struct {
	clock    *clocktesting.FakePassiveClock
	revision revision

	rung       int
	controller build
	awsDown    bool

	policies   *store[policy]
	pools      *store[nodepool.NodePool]
	claims     *store[kube.NodeClaim]
	nodes      *store[resolve.Node]
	events     *store[resolve.Event]
	poolEvents *store[kube.PoolEvent]
	state      *store[kube.Document]
	catalog    *store[catalog.Files]

	manifests    map[string]*pool
	machines     []*machine
	pods         []*pod
	lateEvents   []*event
	newerCatalog bool

	webhookEnabled  bool
	podWebhookDown  bool
	standbyAdmits   bool
	leader, standby *replica
	poolClient      nodepool.Client
	order           []turn

	// The faults map to the number of steps that they still last.
	faults      map[fault]int
	watchFaults map[watchFault]int
	// caughtUp says that the last delivery reached every watch.
	caughtUp bool
	// writes counts all that the operator has written. Of those, acted did something about a stuck NodeClaim.
	writes, acted int
	// recreated names the pods that it has deleted.
	recreated []string
	// progress grows whenever a reconciler does something that could give another one work.
	progress int
	// rested says that the last step ended with a healthy operator that had nothing left to do.
	rested bool

	witness
	history [][]string
	broken  string
}

func newWorld(server *poolServer, webhookEnabled, awsDown bool, rung int) *world {
	w := &world{
		clock:          clocktesting.NewFakePassiveClock(time.Date(2026, 2, 18, 9, 0, 0, 0, time.UTC)),
		webhookEnabled: webhookEnabled, awsDown: awsDown, poolClient: nodepool.NewClient(server.client),
		manifests: map[string]*pool{}, faults: map[fault]int{}, watchFaults: map[watchFault]int{},
		order: orders[0], witness: newWitness(), history: [][]string{nil},
	}
	server.world = w
	r := &w.revision
	w.policies, w.pools, w.claims = newStore[policy](r), newStore[nodepool.NodePool](r), newStore[kube.NodeClaim](r)
	w.nodes, w.events, w.poolEvents = newStore[resolve.Node](r), newStore[resolve.Event](r), newStore[kube.PoolEvent](r)
	w.state, w.catalog = newStore[kube.Document](r), newStore[catalog.Files](r)
	w.moveTo(rung)
	w.leader, w.standby = w.newReplica(), w.newReplica()
	w.deliver()
	return w
}

func (w *world) now() time.Time { return w.clock.Now() }

// stamp is the time as an object would record it.
func (w *world) stamp() time.Time { return w.now().Truncate(time.Second) }

func (w *world) wait(d time.Duration) { w.clock.SetTime(w.now().Add(d)) }

func (w *world) has(f fault) bool { return w.faults[f] > 0 }

// healthy reports whether nothing keeps the operator from seeing everything and acting on it.
func (w *world) healthy() bool { return len(w.faults) == 0 && len(w.watchFaults) == 0 }

// ageFaults brings every fault some steps nearer to its end.
func (w *world) ageFaults(steps int) {
	wasCorrupt := w.has(catalogCorrupt)
	age(w.faults, steps)
	age(w.watchFaults, steps)
	if wasCorrupt && !w.has(catalogCorrupt) {
		w.publishCatalog()
	}
}

func age[K comparable](faults map[K]int, steps int) {
	for key := range faults {
		faults[key] -= steps
	}
	maps.DeleteFunc(faults, func(_ K, left int) bool { return left <= 0 })
}

func (w *world) moveTo(rung int) {
	w.rung, w.controller = rung, builds[buildIndex(ladder[rung].controller)]
	w.sawPlatform(ladder[rung].platform)
}

func (w *world) putDocument(s *store[kube.Document], name, text string) kube.Document {
	document := kube.Document{ResourceVersion: w.revision.next(), Text: text}
	s.put(name, document, document.ResourceVersion)
	return document
}

func (w *world) publishCatalog() {
	switch {
	case w.has(catalogCorrupt):
		w.catalog.put(catalog.ConfigMap, catalog.Files{Controller: newerCatalog.Controller[:len(newerCatalog.Controller)/2]}, w.revision.next())
	case w.newerCatalog:
		w.catalog.put(catalog.ConfigMap, newerCatalog, w.revision.next())
	default:
		w.catalog.remove(catalog.ConfigMap)
	}
}

// editPolicy changes a policy, or creates it with the defaults and then the change.
func (w *world) editPolicy(name string, edit func(*policySpec)) {
	p, exists := w.policies.rows[name]
	p = *p.DeepCopy()
	p.ResourceVersion = w.revision.next()
	if !exists {
		p.ObjectMeta = metav1.ObjectMeta{Name: name, UID: types.UID(p.ResourceVersion), ResourceVersion: p.ResourceVersion}
		p.Spec, p.Status.ObservedGeneration = p.Spec.WithDefaults(), -1 // the CRD's defaults
	}
	edit(&p.Spec)
	if rules := &p.Spec.InstanceTypes; rules.Base == v1alpha1.BaseNone && len(rules.Include) == 0 {
		rules.Include = []v1alpha1.InstanceTypePattern{"m5.large"} // the CRD asks for one
	}
	if rules := p.Spec.InstanceTypes; p.Spec.Protect == v1alpha1.ProtectPods && (rules.Base != v1alpha1.BaseCompatible || len(rules.Exclude) > 0) {
		p.Spec.Protect = v1alpha1.ProtectBoth // as the CRD suggests when it refuses these
	}
	p.Generation++
	w.policies.put(name, p, p.ResourceVersion)
}

// tell adds to the present step of the history that a failure prints.
func (w *world) tell(format string, args ...any) {
	step := &w.history[len(w.history)-1]
	*step = append(*step, fmt.Sprintf(format, args...))
}

// breaks records the first broken promise. It does not panic, since the operator would recover.
func (w *world) breaks(promise, format string, args ...any) {
	if w.broken == "" {
		w.broken = promise + ": " + fmt.Sprintf(format, args...)
	}
}

func (w *world) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\nafter %d steps:\n", w.broken, len(w.history)-1)
	for i, step := range w.history {
		fmt.Fprintf(&text, "%3d. %s\n", i, strings.Join(step, ", and at once "))
	}
	for _, name := range slices.Sorted(maps.Keys(w.manifests)) {
		fmt.Fprintf(&text, "pool %s\n", w.manifests[name].json())
	}
	fmt.Fprintf(&text, "state %s", strings.Join(strings.Fields(w.state.rows[resolve.StateConfigMap].Text), ""))
	return text.String()
}
