package simulation

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
)

// The actions of the people who write policies and pools.

const (
	autoModePool      = "auto"
	longestStuckAfter = 5 * time.Minute
)

var poolNames = []string{"web", "batch", autoModePool}

func pickPoolName(t *rapid.T) string {
	return pick(t, "web", "web", "web", "web", "web", "batch", "batch", autoModePool)
}

func pickPolicyName(t *rapid.T) string { return pick(t, "a", "a", "a", "a", "a", "b", "b", "c") }

type patterns = []v1alpha1.InstanceTypePattern

// typeSettings each draw one field that decides which types a policy allows.
var typeSettings = []func(*policySpec, *rapid.T){
	func(s *policySpec, t *rapid.T) {
		s.InstanceTypes.Base = pick(t, v1alpha1.BaseCompatible, v1alpha1.BaseTrunking, v1alpha1.BaseNone)
	},
	func(s *policySpec, t *rapid.T) {
		s.InstanceTypes.Include = pick(t, nil, patterns{"r8a.large"}, patterns{"r8a.*", "m9g.*"}, patterns{"m5.huge", "c3.large"})
	},
	func(s *policySpec, t *rapid.T) {
		s.InstanceTypes.Exclude = pick(t, nil, patterns{"m5.large"}, patterns{"r8a.*"}, patterns{"m5.huge", "t3.small"})
	},
	func(s *policySpec, t *rapid.T) {
		if s.ControllerVersion = ""; pick(t, false, true) {
			s.ControllerVersion = v1alpha1.ControllerVersion(pick(t, builds...).version)
		}
	},
}

// settings each draw one field of a policy.
var settings = append([]func(*policySpec, *rapid.T){
	func(s *policySpec, t *rapid.T) {
		s.ReplaceNodes = pick(t, v1alpha1.ReplaceWhenStuck, v1alpha1.ReplaceAlways, v1alpha1.ReplaceNever, v1alpha1.ReplaceWhenExcluded)
	},
	func(s *policySpec, t *rapid.T) {
		s.StuckNodeClaims.Action = pick(t, v1alpha1.StuckDelete, v1alpha1.StuckRecover, v1alpha1.StuckDelete, v1alpha1.StuckReport)
		s.StuckNodeClaims.After = &metav1.Duration{Duration: pick(t, longestStuckAfter, time.Minute)}
	},
	func(s *policySpec, t *rapid.T) {
		s.Strategy = pick(t, v1alpha1.StrategyDenylist, v1alpha1.StrategyAllowlist)
	},
	func(s *policySpec, t *rapid.T) {
		s.Mode = pick(t, v1alpha1.ModeEnforce, v1alpha1.ModeAudit, v1alpha1.ModeEnforce)
	},
	func(s *policySpec, t *rapid.T) { s.Suspend = pick(t, false, true, false) },
	func(s *policySpec, t *rapid.T) {
		r := pick(t, ladder...)
		s.PlatformVersions = []v1alpha1.PlatformVersion{{
			KubernetesVersion: r.platform.KubernetesVersion, PlatformVersion: r.platform.PlatformVersion,
			ControllerVersion: v1alpha1.ControllerVersion(r.controller),
		}}
	},
	func(s *policySpec, t *rapid.T) {
		s.NodePoolSelector = pick(t, metav1.LabelSelector{},
			metav1.LabelSelector{MatchLabels: map[string]string{"team": "red"}},
			metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Like"}}})
	},
	func(s *policySpec, t *rapid.T) {
		s.Interval = &metav1.Duration{Duration: pick(t, time.Minute, time.Hour)}
	},
	func(s *policySpec, t *rapid.T) { s.Protect = pickProtect(t) },
	func(s *policySpec, t *rapid.T) {
		s.WhenInexact = pick(t, v1alpha1.InexactRestrict, v1alpha1.InexactWait, v1alpha1.InexactWait, v1alpha1.InexactWait)
	},
	func(s *policySpec, t *rapid.T) {
		s.StuckNodeClaims.AfterRefusal = pick(t, nil, &metav1.Duration{}, &metav1.Duration{Duration: 30 * time.Second})
	},
}, typeSettings...)

func changePolicy(w *world, t *rapid.T) {
	name := pickPolicyName(t)
	w.editPolicy(name, func(spec *policySpec) {
		if _, exists := w.policies.rows[name]; !exists && pick(t, false, true) {
			// Deletions need so much to coincide that their two settings get a head start. The other policies keep the defaults.
			settings[0](spec, t)
			settings[1](spec, t)
			if pick(t, false, true) {
				spec.Protect = pickProtect(t)
			}
		}
		pick(t, settings...)(spec, t)
	})
	w.tell("policy %s becomes %s", name, must(json.Marshal(w.policies.rows[name].Spec)))
}

// sharePools puts a second policy over every pool, beside one that enforces. It has its own view of the types.
func sharePools(w *world, t *rapid.T) {
	name, mode := pick(t, "b", "c"), pick(t, v1alpha1.ModeAudit, v1alpha1.ModeEnforce)
	w.editPolicy("a", func(spec *policySpec) { spec.Mode = v1alpha1.ModeEnforce })
	w.editPolicy(name, func(spec *policySpec) {
		spec.Mode, spec.NodePoolSelector, spec.Protect = mode, metav1.LabelSelector{}, pickProtect(t)
		settings[0](spec, t)
		settings[1](spec, t)
		pick(t, typeSettings...)(spec, t)
	})
	w.tell("policy a enforces, and policy %s becomes %s", name, must(json.Marshal(w.policies.rows[name].Spec)))
}

func deletePolicy(w *world, t *rapid.T) {
	name := pickPolicyName(t)
	w.tell("policy %s is deleted", name)
	w.policies.remove(name)
}

func in(key string, values ...string) requirement {
	return requirement{Key: key, Operator: "In", Values: values}
}

func compare(key, operator, value string) requirement {
	return requirement{Key: key, Operator: operator, Values: []string{value}}
}

var shapes = [][]requirement{
	{},
	{in("karpenter.sh/capacity-type", "spot", "on-demand"), {Key: keyType, Operator: "NotIn", Values: []string{"m5.large"}, Later: "kept"}},
	{in(keyFamily, "r8a", "m5")},
	{in(keyFamily, "r8a")},
	{in(keyFamily, "m9g")},
	{in(keyFamily, "c3", "i4i")},
	{in(keyType, "m5.large")},
	{in(keyType, "r8a.large", "m5.large", "m5.huge")},
	{in(keyArch, "arm64"), in(keyFamily, "m9g", "m5")},
	{in(keyArch, "amd64")},
	{{Key: keyFamily, Operator: "In", Values: []string{"m5", "r8a", "c3"}, MinValues: 2}},
	{{Key: keyType, Operator: "Exists", MinValues: 5}},
	{compare(keyCPUs, "Gt", "2")},
	{compare(keyMemory, "Gt", "8192")},
	{compare(keyMemory, "Lt", "4096")},
	{in(keyFamily, "c3", "r8a"), compare(keyCPUs, "Lt", "4")},
}

func changePool(w *world, t *rapid.T) {
	if p := w.drawPool(t); p != nil {
		w.userWrites(p)
	}
}

// drawPool returns a manifest to apply, or nil if something else has become of the pool.
func (w *world) drawPool(t *rapid.T) *pool {
	name, shape, team := pickPoolName(t), pick(t, shapes...), pick(t, "red", "red", "red", "blue")
	how := pick(t, "applied", "applied", "applied", "edited", "edited", "replaced", "rendered", "deleted")
	if how == "deleted" {
		w.tell("pool %s is deleted", name)
		w.deletePool(name)
		return nil
	}
	stored := w.manifests[name]
	if stored == nil {
		stored = newPool(name, awsNodeClass)
		if name == autoModePool {
			stored = newPool(name, "eks.amazonaws.com")
		}
	}
	p := stored.with(shape...)
	switch entry := stored.entry(); {
	case how == "edited" && entry != nil:
		p = stored.with(append([]requirement{*entry}, shape...)...)
	case how == "replaced":
		p.Metadata.Annotations = map[string]string{"owner": "someone"}
	case how == "rendered":
		p = stored.with(append(p.list(), pick(t, in(keyType, marker, "c6g.large", "m5.large"), in(keyType, marker, "c3.large", "m5.large", "r8a.large")))...)
		p.Metadata.Annotations = nil
		if w.everOurs[entryKey(p)] {
			w.tell("pool %s is not rendered, since nothing would tell that entry from the operator's", name)
			return nil
		}
	}
	p.Metadata.Labels = map[string]string{"team": team}
	w.tell("pool %s of team %s is %s: %v", name, team, how, p.list())
	return p
}

// redeploy applies the same manifest again, as GitOps does: once, or in a fight.
func redeploy(w *world, t *rapid.T) {
	name, times := pickPoolName(t), pick(t, 1, 1, 1, 1, 1, 1, 1, 7)
	w.tell("pool %s is applied %d times without the entry", name, times)
	for i := range times {
		if i > 0 && !w.has(leaderBusy) {
			w.deliver()
			w.round(map[turn]int{})
		}
		if stored := w.manifests[name]; stored != nil {
			w.userWrites(stored.with(stored.users()...))
		}
	}
}
