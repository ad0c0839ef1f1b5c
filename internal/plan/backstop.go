package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Zones and capacity are unknown to us, so an entry can leave a pool nothing although a witness exists. Karpenter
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

// Backstops returns what the state should record about them, by pool. entries is what WrittenEntries has returned.
func (p *Planner) Backstops(pools []PoolFacts, entries map[string]resolve.WrittenEntry, now time.Time) map[string]resolve.Backstop {
	records := map[string]resolve.Backstop{}
	for _, f := range pools {
		record, found := p.inputs.State.Backstops[f.Pool.Name]
		event := f.NothingToLaunch
		if (!found && event.At.IsZero()) || len(p.Selecting(f.Pool))+len(p.governing(f.Pool)) == 0 {
			continue
		}
		inputs, policies := p.situationOf(f, now).backstopInputs(), p.intersect(p.governing(f.Pool))
		launched := lo.FilterMap(f.Claims, func(claim Claim, _ int) (string, bool) {
			return claim.InstanceType, fromBackstop(record, claim) && !policies.permits(claim.InstanceType)
		})
		if record.Active && (record.Inputs != inputs || !now.Before(record.Until)) {
			record.Active, record.Until = false, now
		}
		// An event's time is in whole seconds.
		earliest := lo.Latest(record.Until, f.Pool.Changed, entries[f.Pool.Name].Since, now.Add(-eventLifetime)).Truncate(time.Second)
		if f.Pool.Entry != nil && !record.Active && !event.At.Before(earliest) && event.At.After(record.Event.At) {
			repeats := lo.Ternary(record.Inputs == inputs && now.Sub(record.Until) < forgetAfter, min(max(record.Repeats, 0)+1, maxDoublings), 0)
			record = resolve.Backstop{
				Active: true, Since: now, Until: now.Add(firstPause << repeats), Repeats: repeats, Inputs: inputs, Event: event,
			}
		}
		record.Launched = slices.Compact(slices.Sorted(slices.Values(launched)))
		if len(launched) > 0 || now.Sub(record.Until) < forgetAfter {
			records[f.Pool.Name] = record
		}
	}
	return records
}

// backstopInputs is a digest of what makes another try worthwhile when it changes.
func (s situation) backstopInputs() string {
	policies := s.planner.intersect(filter(s.policies, (*Policy).Resolved))
	allowed := instancetype.Names(filter(s.admitted, func(t *instancetype.Type) bool { return policies.permits(t.Name) && s.planner.Catalog().Has(t.Name) }))
	rendered := lo.Ternary(s.Pool.Rendered(), s.Pool.Entry, nil)
	return shortHash(fmt.Sprint(s.user, s.Pool.NodeClass, allowed, rendered))
}

// backstop returns the pool's backstop while that is active, or else nil.
func (s situation) backstop() *resolve.Backstop {
	if record := s.planner.inputs.State.Backstops[s.Pool.Name]; record.Active && record.Inputs == s.backstopInputs() {
		return &record
	}
	return nil
}

// fromBackstop reports whether a running node was launched during a backstop, or is of a type that was.
func fromBackstop(record resolve.Backstop, claim Claim) bool {
	meanwhile := !record.Since.IsZero() && !claim.Created.Before(record.Since.Add(-resolve.ClockSkew)) &&
		(record.Active || claim.Created.Before(record.Until.Add(resolve.ClockSkew)))
	return claim.running() && (meanwhile || slices.Contains(record.Launched, claim.InstanceType))
}

// reopening returns the policy as it acts during a backstop.
func (p *Policy) reopening() *Policy {
	reopening := *p
	reopening.reopens = true
	reopening.judgeAll(p.table)
	return &reopening
}
