package plan_test

import (
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/plan"
)

func TestMutate(t *testing.T) {
	protected := with(larges(), withoutR8a, "a")
	for _, c := range []struct {
		name       string
		specs      []string
		incoming   plan.Pool
		leaderAsks bool
		want       string
	}{
		{name: "an apply arrives without the entry, and reopens nothing", specs: []string{exact}, incoming: larges(), want: withoutR8a},
		{name: "without a version the stored entry is carried over", specs: []string{""}, incoming: larges(), want: withoutR8a},
		{name: "even over a tampered one", specs: []string{""}, incoming: with(larges(), withR8a, "a"), want: withoutR8a},
		{name: "but not into a pool that it would starve", specs: []string{""}, incoming: pool(in(instancetype.KeyFamily, "c6i")), want: "none"},
		{name: "a policy that this replica has not heard of keeps its entry", incoming: larges(), want: withoutR8a},
		{name: "until the leader asks", incoming: protected, leaderAsks: true, want: "none"},
		{name: "a safe rendered entry takes over", specs: []string{exact}, incoming: with(larges(), "In m5.large"), want: "In m5.large"},
		{name: "our entry stays ours without its annotation", specs: []string{"controllerVersion: v1.7.16"}, incoming: with(larges(), withoutR8a), want: withR8a},
		{name: "unless that would replace running nodes", specs: []string{exact}, incoming: with(larges(), "In c5.large"), want: withR8a},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := facts(c.incoming, running("r8a.large"), running("m5.large"))
			f.Stored = &protected
			write := plan.Write{PoolFacts: f, FreshClaims: true}
			if c.leaderAsks {
				write.By, write.Pool.Revision = plan.ByLeader, plan.NoEntryRevision
			}
			if got := show(plan.New(inputs(t, c.specs...)).Mutate(write, now).Decision.Entry); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatTheWebhookDoesForEachWriter(t *testing.T) {
	protected, open := with(larges(), withoutR8a, "a"), larges()
	asking := func(revision string) plan.Pool {
		p := larges()
		p.Revision = revision
		return p
	}
	wanted := plan.New(inputs(t, exact)).Decide(facts(open), now).Revision()
	for _, c := range []struct {
		name   string
		write  plan.Write
		pool   plan.Pool
		stored *plan.Pool
		want   string
	}{
		{"a new pool", plan.Write{}, open, nil, withoutR8a + ", dry run"},
		{"narrowing waits for fresh NodeClaims", plan.Write{}, open, &open, "none, fresh NodeClaims"},
		{"and then happens", plan.Write{FreshClaims: true}, open, &open, withoutR8a + ", dry run"},
		{"the leader's direct patch", plan.Write{By: plan.ByLeader}, protected, &open, "pass"},
		{"the leader asks for what this replica plans", plan.Write{By: plan.ByLeader}, asking(wanted), &open, withoutR8a},
		{"the leader asks for something else", plan.Write{By: plan.ByLeader}, asking("other"), &open, "none"},
		{"the user takes the annotation off", plan.Write{By: plan.ByAnnotate}, with(larges(), withoutR8a), &protected, "hand over"},
		{"beside an older operator, an entry passes", plan.Write{StandingAside: true}, with(larges(), withR8a, "a"), &protected, "pass"},
		{"and a deploy keeps the stored one", plan.Write{StandingAside: true}, open, &protected, withoutR8a + ", dry run"},
		{"and a new pool gets none", plan.Write{StandingAside: true}, open, nil, "none"},
	} {
		c.write.Pool, c.write.Stored = c.pool, c.stored
		a := plan.New(inputs(t, exact)).Mutate(c.write, now)
		got := map[plan.Action]string{plan.Pass: "pass", plan.HandOver: "hand over", plan.SetEntry: show(a.Decision.Entry)}[a.Action]
		if a.NeedsFreshClaims {
			got += ", fresh NodeClaims"
		}
		if a.Fallbacks != nil {
			got += ", dry run"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTerraformReadsBackWhatItWrote(t *testing.T) {
	protected, open := with(larges(), withoutR8a, "a"), larges()
	givesUp := larges()
	givesUp.Revision = plan.NoEntryRevision
	for _, c := range []struct {
		name        string
		spec        string
		pool        plan.Pool
		stored      *plan.Pool
		staleClaims bool
		want        string
	}{
		{name: "a new pool", spec: exact, pool: open, want: "pass"},
		{name: "a new pool, without a version", pool: open, want: "pass"},
		{name: "a second apply", spec: exact, pool: open, stored: &protected, staleClaims: true, want: "pass"},
		{name: "a rendered list", spec: exact, pool: with(larges(), "In m5.large"), stored: &protected, want: "pass"},
		{name: "one that narrows the pool", spec: exact, pool: with(larges(), "In m5.large"), stored: &protected, staleClaims: true, want: "pass, fresh NodeClaims"},
		{name: "one that is unsafe", spec: exact, pool: with(larges(), withR8a), stored: &protected, want: "pass"},
		{name: "one that is unsafe, in a new pool", spec: exact, pool: with(larges(), withR8a), want: "pass"},
		{name: "one that would replace a node", spec: exact, pool: with(larges(), "In c5.large"), stored: &protected, want: withoutR8a},
		{name: "even with our annotation", spec: exact, pool: with(larges(), "In c5.large", "a"), stored: &protected, want: withoutR8a},
		{name: "an entry that is frozen for lack of a version", pool: open, stored: &protected, want: withoutR8a},
		{name: "or by suspension", spec: exact + ", suspend: true", pool: open, stored: &protected, want: withoutR8a},
		{name: "an entry that is no longer wanted", spec: exact + ", mode: Audit", pool: open, stored: &protected, want: "pass"},
		{name: "the leader takes the entry off in Terraform's name", spec: "mode: Audit", pool: givesUp, stored: &protected, want: "none"},
	} {
		t.Run(c.name, func(t *testing.T) {
			write := plan.Write{PoolFacts: facts(c.pool, running("m5.large")), By: plan.ByTerraform, FreshClaims: !c.staleClaims}
			write.Stored = c.stored
			a := plan.New(inputs(t, c.spec)).Mutate(write, now)
			got := map[plan.Action]string{plan.Pass: "pass", plan.SetEntry: show(a.Decision.Entry)}[a.Action]
			if a.NeedsFreshClaims {
				got += ", fresh NodeClaims"
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
