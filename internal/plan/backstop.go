package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Zones and capacity are unknown to us, so an entry can leave a pool nothing although an allowed type fits. Karpenter
// then says so in an event, and the backstop reopens the types that were closed for lack of support. A shortage
// of capacity gives the same event, so the entry is tried again after a pause.
const (
	firstPause   = 10 * time.Minute
	maxDoublings = 7
	// forgetAfter is how long a retried entry must last for the pause to start afresh.
	forgetAfter = 24 * time.Hour
	// eventLifetime passes over what Karpenter no longer says. It repeats itself every minute while pods wait.
	eventLifetime = 5 * time.Minute
)

// nextBackstop returns what the state should record about a pool's backstop, if anything.
func (p *Planner) nextBackstop(f PoolFacts, policy EffectivePolicy, written, now time.Time) (_ resolve.Backstop, keep bool) {
	record, found := p.inputs.State.Backstops[f.Pool.Name]
	event := f.NothingToLaunch
	if (!found && event.At.IsZero()) || !policy.Selected() {
		return record, false
	}
	inputs, launched := p.situationOf(f, policy, now).backstopInputs(), closedTypes(filter(f.Claims, fromBackstop(record)), policy)
	if record.Active && (record.Inputs != inputs || !now.Before(record.Until)) {
		record.Active, record.Until = false, now
	}
	// An event's time is in whole seconds.
	earliest := lo.Latest(record.Until, f.Pool.Changed, written, now.Add(-eventLifetime)).Truncate(time.Second)
	if f.Pool.Entry != nil && !record.Active && !event.At.Before(earliest) && event.At.After(record.Event.At) {
		repeats := 0
		if record.Inputs == inputs && now.Sub(record.Until) < forgetAfter {
			repeats = min(max(record.Repeats, 0)+1, maxDoublings)
		}
		until := now.Add(firstPause << repeats)
		record = resolve.Backstop{Active: true, Since: now, Until: until, Repeats: repeats, Inputs: inputs, Event: event}
	}
	record.Launched = launched
	return record, len(launched) > 0 || now.Sub(record.Until) < forgetAfter
}

// backstopInputs is a digest of what makes another try worthwhile when it changes.
func (s situation) backstopInputs() string {
	allowed := filter(filter(instancetype.Names(s.matching), s.policy.Allows), s.planner.Catalog().Has)
	var rendered *requirements.Entry
	if s.Pool.Rendered() {
		rendered = s.Pool.Entry
	}
	return shortHash(fmt.Sprint(s.user, s.Pool.NodeClass, allowed, rendered))
}

// backstop returns the pool's backstop while that is active, or else nil.
func (s situation) backstop() *resolve.Backstop {
	if record := s.planner.inputs.State.Backstops[s.Pool.Name]; record.Active && record.Inputs == s.backstopInputs() {
		return &record
	}
	return nil
}

// fromBackstop accepts the nodes that were launched during a backstop, or are of a type that was.
func fromBackstop(record resolve.Backstop) func(Claim) bool {
	return func(claim Claim) bool {
		afterStart := !record.Since.IsZero() && !claim.Created.Before(record.Since.Add(-resolve.ClockSkew))
		beforeEnd := record.Active || claim.Created.Before(record.Until.Add(resolve.ClockSkew))
		return (afterStart && beforeEnd) || slices.Contains(record.Launched, claim.InstanceType)
	}
}
