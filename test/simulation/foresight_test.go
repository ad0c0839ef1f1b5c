package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// Someone runs `plan` on a change and then applies it. What the plan foresaw must be what the operator does.

const foreseen = "what plan foresees is what happens"

// forecast is the plan for one pool.
type forecast struct {
	plan.Preview
	before *pool
	// audited says that no policy enforces the pool, so that the plan is about a day to come.
	audited bool
	// holdsFor is how long it is until time alone changes the plan, or 0 for ever.
	holdsFor time.Duration
}

func planAndApply(w *world, t *rapid.T) {
	// A nil change is one to a pool.
	change := pick(t, changePolicy, sharePools, replaceAlways, deletePolicy, nil, nil, replaceAlways, changeProtect)
	pick(t, launch, strandPods, runShort, deployPod)(w, t)
	if !w.readyToPlan() {
		return
	}
	var manifest *pool
	if change != nil {
		change(w, t)
	} else if manifest = w.drawPool(t); manifest == nil {
		return
	}
	forecasts := w.plan(manifest)
	w.tell("all as planned beforehand")
	if manifest != nil {
		// Allowance: a plan takes the webhook to carry a stored entry over a deploy.
		if stored := w.manifests[manifest.name()]; stored != nil && stored.entry() != nil && !w.webhookEnabled {
			delete(forecasts, manifest.name())
		}
		w.userWrites(manifest)
	}
	w.checkForecasts(forecasts)
}

func replaceAlways(w *world, t *rapid.T) {
	sharePools(w, t)
	w.tell("the enforcing policies are to have replaceNodes Always, and the others Never")
	w.editPolicies(func(spec *policySpec) {
		if spec.ReplaceNodes = v1alpha1.ReplaceNever; spec.Mode == v1alpha1.ModeEnforce {
			spec.ReplaceNodes = v1alpha1.ReplaceAlways
		}
	})
}

func changeProtect(w *world, t *rapid.T) {
	to := pickProtect(t)
	w.tell("every policy is to protect %s", to)
	w.editPolicies(func(spec *policySpec) { spec.Protect = to })
}

// planAndEnforce is the way from audit to enforce: the plan is made while the policies still audit.
func planAndEnforce(w *world, t *rapid.T) {
	w.tell("every policy audits")
	w.editPolicies(func(spec *policySpec) { spec.Mode, spec.Suspend = v1alpha1.ModeAudit, false })
	w.settle()
	launch(w, t)
	if !w.readyToPlan() {
		return
	}
	forecasts := w.plan(nil)
	w.tell("after a plan, every policy enforces")
	w.editPolicies(func(spec *policySpec) { spec.Mode = v1alpha1.ModeEnforce })
	for name, f := range forecasts {
		f.Actual, f.audited = f.After, false
		forecasts[name] = f
		if f.After.Policy.ProtectsPods != nil && !w.podWebhookUp() {
			delete(forecasts, name) // the plan says that it counts on the webhook
		}
	}
	w.checkForecasts(forecasts)
}

// readyToPlan lets the operator finish, so that the change is all that sets it to work.
func (w *world) readyToPlan() bool {
	w.wait(2 * time.Minute)
	w.rested = w.settle() && w.healthy()
	return w.rested && !w.viewOf(w.leader).unreadable
}

// plan asks the planner as the plugin does, with the policies as they are about to be. The manifest may be nil.
func (w *world) plan(manifest *pool) map[string]forecast {
	cache := w.leader.cache
	inputs := cache.Planner().Inputs()
	inputs.Policies, inputs.State = slices.Collect(maps.Values(w.policies.rows)), cache.SavedState().State
	planner, targets, edits := plan.New(inputs), cache.AllFacts(), map[string]*plan.Edit{}
	if manifest != nil {
		i := slices.IndexFunc(targets, func(f plan.PoolFacts) bool { return f.Pool.Name == manifest.name() })
		if i < 0 {
			i, targets = len(targets), append(targets, plan.PoolFacts{})
		} else {
			targets[i].Stored = new(targets[i].Pool)
			edits[manifest.name()] = &plan.Edit{Before: templateOf(w.manifests[manifest.name()]), After: templateOf(manifest)}
		}
		targets[i].Pool = must(nodepool.Parse(manifest.json())).Pool
	}
	planner, forecasts := w.withPods(planner, targets), map[string]forecast{}
	for _, f := range targets {
		name := f.Pool.Name
		forecasts[name] = forecast{
			Preview: planner.Preview(f, edits[name], w.now()), before: w.manifests[name],
			audited: planner.Effective(f.Pool).Preview, holdsFor: planner.UntilChange(w.now(), f),
		}
	}
	return forecasts
}

func (w *world) withPods(planner *plan.Planner, pools []plan.PoolFacts) *plan.Planner {
	scanner := planner.NewPodScanner(pools)
	w.eachPod(scanner.Add)
	return planner.WithPods(scanner.Result(w.podWebhookUp(), nil))
}

func templateOf(p *pool) plan.Template {
	object := &unstructured.Unstructured{}
	return nodepool.DecodeTemplate(must(object, object.UnmarshalJSON(p.json())))
}

func (w *world) checkForecasts(forecasts map[string]forecast) {
	planned, known := w.now(), w.knowledge()
	w.recreated = nil
	untainted := where(w.machines, func(m *machine) bool { return m.waiting() && m.tainted.IsZero() })
	// Much happens only after a fresh list of the pods.
	if !w.letRecover() {
		return
	}
	// Allowance: the change may make the operator ask EKS, and hear of a platform that the plan did not know.
	if w.knowledge() != known {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(forecasts)) {
		// Allowance: a plan is for the present moment. It does not foresee what time alone brings.
		if f := forecasts[name]; f.holdsFor == 0 || planned.Add(f.holdsFor).After(w.now()) {
			w.checkForecast(f, w.manifests[name])
			w.checkRecovery(f, where(untainted, func(m *machine) bool { return m.pool == name }))
		}
	}
}

func (w *world) checkForecast(f forecast, after *pool) {
	for _, m := range w.replaced(cmp.Or(f.before, after), after) {
		if !slices.ContainsFunc(f.Replacements, func(r plan.Replacement) bool { return r.Claim.Name == m.name }) {
			w.breaks(foreseen, "%s is replaced in %s, and the plan did not name it", m.name, after.name())
		}
	}
	// Allowance: the plan says that the rest depends on the webhook.
	if f.NeedsWebhook {
		return
	}
	// Allowance: a plan goes by the pods as they are. Those that Recover makes afresh may leave the pool
	// less exposed than it says, and under Pods without its entry.
	if len(w.recreated) > 0 && f.Actual.Exposure.Pods.Gap == plan.PodsUnprotected {
		return
	}
	// Allowance: the hold of a type that the pool's own requirements rule out decides nothing, and may end or not.
	idleHold := func(name string) bool { return !after.userAdmits(name) && len(w.running(after, name)) > 0 }
	inEffect := func(entry *requirements.Entry) *requirements.Entry {
		if entry == nil {
			return nil
		}
		return &requirements.Entry{Operator: entry.Operator, Types: slices.DeleteFunc(slices.Clone(entry.Types), idleHold)}
	}
	if got := must(nodepool.Parse(after.json())).Entry; !inEffect(got).Equal(inEffect(f.Actual.Pool.Entry)) {
		w.breaks(foreseen, "%s has the entry %v, and the plan said %v", after.name(), got, f.Actual.Pool.Entry)
	}
	for _, r := range f.Replacements {
		if r.Certain && !f.audited && after.canLaunch(r.Claim.InstanceType) {
			w.breaks(foreseen, "%s stays in %s, and the plan said that it would go", r.Claim.Name, after.name())
		}
	}

	// Allowance: the operator lists the pods only once in an interval, so it is shown them here.
	cache := w.leader.cache
	stored, _ := cache.Pools.Get(after.name())
	got := w.withPods(cache.Planner(), cache.AllFacts()).Assess(cache.Facts(stored.Pool), w.now()).Exposure
	if want := f.Actual.Exposure; describeExposure(got) != describeExposure(want) {
		w.breaks(foreseen, "%s is exposed to %s, and the plan said %s", after.name(), describeExposure(got), describeExposure(want))
	}
	w.checkNotExposed(f, after)
	w.reachInForecast(f)
}

// checkRecovery holds the steps of Recover against the machines that had no taint when the plan was made.
func (w *world) checkRecovery(f forecast, untainted []*machine) {
	if f.audited || f.NeedsWebhook || !w.podWebhookUp() {
		return
	}
	for _, r := range f.Recreated {
		if !slices.Contains(w.recreated, r.Pod.Name) {
			w.breaks(foreseen, "%s stays, and the plan said that it would be made afresh", r.Pod.Name)
		}
	}
	for _, m := range untainted {
		named := func(claim plan.Claim) bool { return claim.Name == m.name }
		switch foretold := slices.ContainsFunc(f.Tainted, named); {
		case foretold == m.tainted.IsZero():
			w.breaks(foreseen, "%s is tainted: %t, and the plan said %t", m.name, !foretold, foretold)
		case foretold && m.deleting && !slices.ContainsFunc(f.Deleted, named):
			w.breaks(foreseen, "%s is deleted, and the plan did not name it", m.name)
		case foretold:
			w.reach(plannedRecovery)
		}
	}
}

// checkNotExposed holds a plan that passes `--fail-on exposed` against the truth, if it knew the real controller.
// Allowance: not on types that the catalogue lacks.
func (w *world) checkNotExposed(f forecast, after *pool) {
	v, truth := w.viewOf(w.leader), w.controller.version
	known := f.Actual.Policy.Versioned.Controller
	knowsTruth := known.Exact && known.Version == truth && v.state.Notice.Version == truth && !w.misled
	if f.Actual.Exposure.Possible() || after.name() == autoModePool || !knowsTruth {
		return
	}
	for _, victim := range w.strandable(after) {
		if types := where(w.strandsOn(after, victim.admits), v.catalogued); len(types) > 0 {
			w.breaks(foreseen, "%s can strand a pod on %s, and the plan said that it is not exposed", after.name(), types)
		}
	}
}

func (w *world) reachInForecast(f forecast) {
	effective := f.Actual.Policy
	selecting := where(w.viewOf(w.leader).policies, func(p policy) bool { return selects(&p, w.manifests[f.Actual.Pool.Name]) })
	for s, met := range map[situation]bool{
		plannedReplacement: len(f.Replaced) > 0 && !f.audited,
		plannedExposure:    f.Actual.Exposure.Unsupported.Len() > 0 && effective.Enforced(),
		plannedBesideAudit: f.Change != plan.ChangeNone && effective.Enforced() && len(selecting) > len(effective.Policies),
		plannedInBackstop:  f.Decision.Mode == plan.Reopened,
		plannedEntryOff:    f.Decision.Mode == plan.EntryOff && f.Change == plan.ChangeRemove,
		plannedBySpecs:     f.Change != plan.ChangeNone && w.manifests[f.Actual.Pool.Name].needsSpecs(),
	} {
		if met {
			w.reach(s)
		}
	}
}

func describeExposure(e plan.Exposure) string {
	return fmt.Sprintf("%s, perhaps to %s (unknown: %d)", e.Unsupported.All(), e.InDoubt.All(), e.Unknown)
}

// knowledge is what the operator knows of the platform.
func (w *world) knowledge() string {
	state := w.viewOf(w.leader).state
	return fmt.Sprint(state.Platform, state.ServerMinor)
}
