package simulation

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// view is what a replica has been told.
//
// Allowance: a replica whose watch lags acts on the policies, the state and the catalogue as they were,
// and is judged by those. Pools and NodeClaims get no such allowance when it writes: the optimistic lock
// and the uncached read are there to make up for the lag, so they are taken from the world.
type view struct {
	policies []policy
	state    *resolve.State
	releases []release
	// unreadable says that some input cannot be used, and the other two whether those inputs are among them.
	unreadable, policiesUnread, catalogCorrupt bool
}

func (w *world) viewOf(r *replica) view {
	c := r.cache
	state, _ := c.State.Get(resolve.StateConfigMap)
	v := view{policies: c.Policies.All(), state: w.goodStates[state.Text], releases: releases[:builtInReleases]}
	slices.SortFunc(v.policies, func(a, b policy) int { return strings.Compare(a.Name, b.Name) })
	v.policiesUnread = c.Policies.Err() != nil
	v.unreadable = v.state == nil ||
		cmp.Or(c.Policies.Err(), c.Pools.Err(), c.Claims.Err(), c.Nodes.Err(), c.Events.Err(), c.State.Err(), c.Catalog.Err()) != nil
	v.state = cmp.Or(v.state, &resolve.State{})
	if files, exists := c.Catalog.Get(catalog.ConfigMap); files.Controller == newerCatalog {
		v.releases = releases
	} else if exists {
		v.unreadable, v.catalogCorrupt = true, true
	}
	return v
}

// version is the controller that a policy should assume.
type version struct {
	text   string
	source v1alpha1.VersionSource
	exact  bool
	// couldBe is empty while the version is unknown.
	couldBe []release
	// oneTable says that types are judged by a single release: an exact one, or one that was before an upgrade.
	oneTable bool
	// stillOpen are the releases of a version from before an upgrade, where a higher bound has overtaken it.
	stillOpen []release
	// platformBound says that it is a lower bound, with no source but the platform.
	platformBound bool
}

// comparePlatforms relies on the ladder's numbers all having the same width.
func comparePlatforms(a, b catalog.Platform) int {
	if a.PlatformVersion == "" || b.PlatformVersion == "" {
		return strings.Compare(a.KubernetesVersion, b.KubernetesVersion)
	}
	return strings.Compare(a.String(), b.String())
}

func (v view) version(spec *policySpec) version {
	notice, on := v.state.Notice, v.state.Platform
	switch {
	case spec.ControllerVersion != "":
		return v.lookUp(string(spec.ControllerVersion), v1alpha1.SourcePinned, true)
	case notice.Version != "" && (notice.Platform == catalog.Platform{} || comparePlatforms(notice.Platform, on) == 0):
		return v.lookUp(notice.Version, v1alpha1.SourceNodeEvent, true)
	}
	// What was certain on an earlier platform stands. The latest such platform counts, and on it a notice before a row.
	standing, standingSource := "", v1alpha1.SourcePlatformVersion
	earlierNotice := notice.Version != "" && comparePlatforms(notice.Platform, on) < 0
	if earlierNotice {
		standing, standingSource = notice.Version, v1alpha1.SourceEarlierNodeEvent
	}
	for _, row := range spec.PlatformVersions {
		from := platform(row.KubernetesVersion, row.PlatformVersion)
		if slices.Contains(v.state.EarlierPlatforms, from) && (standing == "" || comparePlatforms(from, notice.Platform) > 0) {
			standing, standingSource = string(row.ControllerVersion), v1alpha1.SourcePlatformVersion
		}
	}
	highest, source := standing, standingSource
	raise := func(bound string) {
		if buildIndex(bound) > buildIndex(highest) {
			highest, source = bound, v1alpha1.SourcePlatformVersion
		}
	}
	for _, row := range spec.PlatformVersions {
		if platform(row.KubernetesVersion, row.PlatformVersion) == on {
			return v.lookUp(string(row.ControllerVersion), v1alpha1.SourcePlatformVersion, true)
		}
	}
	// Without AWS, the platform could be the first of its Kubernetes version.
	reached := []catalog.Platform{platform(on.KubernetesVersion, cmp.Or(on.PlatformVersion, "eks.1"))}
	for _, earlier := range v.state.EarlierPlatforms {
		if !earlierNotice || comparePlatforms(earlier, notice.Platform) > 0 {
			reached = append(reached, earlier)
		}
	}
	for _, at := range reached {
		for _, row := range spec.PlatformVersions {
			if row.KubernetesVersion == at.KubernetesVersion && row.PlatformVersion <= at.PlatformVersion {
				raise(string(row.ControllerVersion))
			}
		}
		for _, r := range ladder {
			if r.platform == at {
				raise(r.atLeast)
			}
		}
	}
	found := v.lookUp(highest, source, highest == standing)
	found.exact, found.platformBound = false, standing == "" && len(found.couldBe) > 0
	if highest != standing {
		found.stillOpen = v.lookUp(standing, source, true).couldBe
	}
	return found
}

func (v view) lookUp(text string, source v1alpha1.VersionSource, exactSource bool) version {
	if text == "" || builds[buildIndex(text)].release < 0 {
		return version{}
	}
	b := builds[buildIndex(text)]
	found := version{text: text, source: source, couldBe: v.releases[min(b.release, len(v.releases)-1):]}
	if found.exact = exactSource && b.tagged && b.release < len(v.releases); found.exact {
		found.couldBe, found.oneTable = found.couldBe[:1], true
	}
	return found
}

func (v view) catalogued(name string) bool {
	return slices.ContainsFunc(v.releases, func(r release) bool { _, known := r.branches[name]; return known })
}

// verdict is one policy's view of one type.
type verdict struct {
	// permitted is allowed, or under Denylist unheard of.
	permitted, included, excluded, unsupported, inDoubt, lacksSupport bool
	// inNoRelease is unsupported on the catalogue's word, whatever has been rejected.
	inNoRelease bool
	// servesPods is neither unsupported nor in a doubt that the policy leaves unsettled.
	servesPods bool
}

// judge is a policy with its version.
type judge struct {
	*policy
	view    view
	version version
}

func (v view) judge(p *policy) judge { return judge{p, v, v.version(&p.Spec)} }

func (j judge) waits() bool {
	return j.Spec.WhenInexact == v1alpha1.InexactWait && j.version.platformBound
}

func (j judge) hasVersion() bool { return len(j.version.couldBe) > 0 && !j.waits() }

func (j judge) resolved() bool {
	return j.hasVersion() || j.Spec.InstanceTypes.Base == v1alpha1.BaseNone
}

func (j judge) verdict(name string) verdict {
	rules, catalogued := j.Spec.InstanceTypes, j.view.catalogued(name)
	matches := func(pattern v1alpha1.InstanceTypePattern) bool {
		return string(pattern) == name || (catalogued && must(path.Match(string(pattern), name)))
	}
	_, proven := j.view.state.Proven[name]
	_, rejected := j.view.state.Rejected[name]
	supportedBy := func(releases []release) (some, all bool) {
		lacking := slices.DeleteFunc(slices.Clone(releases), func(r release) bool { return r.supports(name) })
		return len(lacking) < len(releases), len(releases) > 0 && len(lacking) == 0
	}
	maybe, surely := supportedBy(j.version.couldBe)
	maybeBefore, surelyBefore := supportedBy(j.version.stillOpen)
	known := len(j.version.couldBe) > 0
	inBase := rules.Base == v1alpha1.BaseCompatible || (rules.Base == v1alpha1.BaseTrunking && name != neverTrunks)
	mightBeSupported := maybe || (!catalogued && !j.version.oneTable)

	v := verdict{included: slices.ContainsFunc(rules.Include, matches), excluded: slices.ContainsFunc(rules.Exclude, matches)}
	v.inNoRelease = known && !proven && !mightBeSupported && !maybeBefore
	v.unsupported = rejected || v.inNoRelease
	v.servesPods = !v.unsupported && (v.included || proven || surely || surelyBefore)
	if v.excluded || rejected {
		return v
	}
	allowed := v.included || (rules.Base != v1alpha1.BaseNone && proven) || (inBase && (surely || surelyBefore))
	v.permitted = allowed || (j.Spec.Strategy == v1alpha1.StrategyDenylist && !catalogued)
	v.lacksSupport = !allowed && rules.Base != v1alpha1.BaseNone
	v.inDoubt = !allowed && inBase && mightBeSupported
	return v
}

// The selectors in a history match everything, match one label, or are invalid.
func invalidSelector(p *policy) bool { return len(p.Spec.NodePoolSelector.MatchExpressions) > 0 }

func selects(p *policy, target *pool) bool {
	team, narrow := p.Spec.NodePoolSelector.MatchLabels["team"]
	return !invalidSelector(p) && target.Spec.Template.Spec.NodeClassRef.Group == awsNodeClass &&
		(!narrow || team == target.Metadata.Labels["team"])
}

// council is the policies that have a say in one pool.
type council struct {
	view view
	all  []judge
	// active are those that are resolved and not suspended.
	active []judge
	frozen bool

	replaceNodes v1alpha1.ReplaceNodes
}

func (v view) council(target *pool) council {
	c := council{view: v, frozen: v.unreadable, replaceNodes: v1alpha1.ReplaceAlways}
	for i := range v.policies {
		p := &v.policies[i]
		enforces := p.Spec.Mode == v1alpha1.ModeEnforce
		cannotLetGo := target.names(p.Name) && (p.Spec.Suspend || (enforces && invalidSelector(p)))
		if !cannotLetGo && (!enforces || !selects(p, target)) {
			continue
		}
		j := v.judge(p)
		if c.all = append(c.all, j); j.resolved() && !p.Spec.Suspend {
			c.active = append(c.active, j)
		}
		c.frozen = c.frozen || invalidSelector(p)
		if c.replaceNodes == v1alpha1.ReplaceAlways || p.Spec.ReplaceNodes == v1alpha1.ReplaceNever {
			c.replaceNodes = p.Spec.ReplaceNodes
		}
	}
	return c
}

// unsuspended is the council for an entry that starves its pool, which is replaced even under suspension.
func (c council) unsuspended() council {
	c.active = slices.DeleteFunc(slices.Clone(c.all), func(j judge) bool { return !j.resolved() })
	return c
}

func (c council) acts() bool { return !c.frozen && len(c.active) > 0 }

func (c council) mayWiden() bool { return len(c.active) == len(c.all) }

func (c council) objects(name string, because func(verdict) bool) bool {
	return slices.ContainsFunc(c.active, func(j judge) bool {
		v := j.verdict(name)
		return !v.permitted && because(v)
	})
}

func (c council) permits(name string) bool {
	return !c.objects(name, func(verdict) bool { return true })
}

// endsHold reports whether the policies ask for the running nodes of a type to be replaced.
func (c council) endsHold(name string, forOtherPods, podsAreStuck bool) bool {
	switch {
	case c.replaceNodes == v1alpha1.ReplaceAlways && !forOtherPods:
		return c.objects(name, func(v verdict) bool { return !v.inDoubt })
	case c.replaceNodes != v1alpha1.ReplaceNever:
		return c.objects(name, func(v verdict) bool { return v.excluded || (podsAreStuck && v.unsupported) })
	default:
		return false
	}
}

func label(key, name string) (value string, known bool) {
	family, _, _ := strings.Cut(name, ".")
	switch {
	case key == keyType:
		return name, true
	case key == keyFamily:
		return family, true
	case key == keyArch && strings.HasSuffix(family, "g"):
		return "arm64", true
	default:
		return "amd64", key == keyArch
	}
}

// admits reports whether a type passes a requirement. A missing entry admits everything.
func (r *requirement) admits(name string) bool {
	if r == nil {
		return true
	}
	value, known := label(r.Key, name)
	return !known || r.Operator == "Exists" || slices.Contains(r.Values, value) == (r.Operator == "In")
}

func (p *pool) userAdmits(name string) bool {
	return !slices.ContainsFunc(p.list(), func(r requirement) bool { return !r.marked() && !r.admits(name) })
}

func (p *pool) canLaunch(name string) bool { return p.userAdmits(name) && p.entry().admits(name) }

// keepsOpen also counts a type that only the user's own requirements rule out: that edit may be undone.
func (p *pool) keepsOpen(name string) bool { return p.entry().admits(name) }

// starves reports whether a pool that is held to some types has nothing to launch, or breaks its minValues.
func (p *pool) starves(heldTo func(string) bool) bool {
	left := slices.DeleteFunc(slices.Clone(instanceTypes), func(name string) bool { return !p.userAdmits(name) || !heldTo(name) })
	return len(left) == 0 || slices.ContainsFunc(p.list(), func(r requirement) bool {
		values := map[string]bool{}
		for _, name := range left {
			value, _ := label(r.Key, name)
			values[value] = true
		}
		return len(values) < r.MinValues
	})
}

// mightStarve is starves without counting on types that only pass because nothing has heard of them.
func (v view) mightStarve(p *pool, heldTo func(string) bool, closed bool) bool {
	return p.starves(func(name string) bool { return heldTo(name) && (closed || v.catalogued(name)) })
}

func (c council) allowlist() bool {
	return slices.ContainsFunc(c.active, func(j judge) bool { return j.Spec.Strategy == v1alpha1.StrategyAllowlist })
}
