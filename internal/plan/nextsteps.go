package plan

import (
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// NextSteps says what would protect the pool. It is empty if there is nothing to do.
func (a *PoolAssessment) NextSteps() []NextStep {
	held := HeldTypes(filter(a.Held, a.needsAttention))
	types := slices.Concat(a.Exposure.Included.All(), held)
	if a.State == v1alpha1.PoolSkipped || (a.State == v1alpha1.PoolProtected && len(types)+len(a.StillClosed) == 0 && !a.Policy.frozen()) {
		return a.sparing()
	}
	return a.protecting(types)
}

// sparing says how to keep healthy nodes that WhenStuck would have replaced, or is having replaced.
func (a *PoolAssessment) sparing() []NextStep {
	unasked := slices.ContainsFunc(a.Replaced, func(c Claim) bool { return a.Policy.Judge(c.InstanceType).Rule != resolve.RuleExcluded })
	if a.Policy.ReplaceNodes.Value != v1alpha1.ReplaceWhenStuck || (!a.StuckPodEndsHold() && !unasked) {
		return nil
	}
	return a.step(UseDefaults, a.Policy.ReplaceNodes.From)
}

// StepsForNode says what to do about a node of an unsupported type that no pod waits for.
func (a *PoolAssessment) StepsForNode(instanceType string) []NextStep {
	if !a.Pool.CanLaunch(instanceType) {
		return a.step(AwaitReplacement, nil, instanceType)
	}
	return a.protecting([]string{instanceType})
}

// StepsForClaim says what frees the pods that wait for a NodeClaim. Deleting it helps only once its type cannot come again.
func (a *PoolAssessment) StepsForClaim(claim Claim) (steps []NextStep) {
	name, policy, pods := claim.Type(), a.Policy, a.Exposure.Pods
	deletion := NextStep{Kind: DeleteNodeClaim, Claim: claim}
	switch open := a.Pool.CanLaunch(name); {
	case !policy.Unsupported(name):
		return a.step(RunDoctor, nil)
	case a.IsAbandoned(claim):
		steps = []NextStep{{Kind: DeleteAbandoned, Claim: claim}}
	case open && pods.Gap >= PodWebhookDown && !a.Unwritten && (a.Mode == EntryOff || a.Mode == Reopened || a.Mode == Enforced):
		// With the affinity a pod no longer waits for this node, so the node can stay.
		if steps = pods.stepsForPending(); steps[0].Kind == MovePods {
			steps = slices.Concat(steps, a.closing([]string{name}), []NextStep{deletion})
		}
	case open && a.staysHeld(name):
		// The type will not close, so deleting the NodeClaim would only bring another.
		if steps = a.activating(); a.Unwritten && len(steps) == 0 {
			steps = a.step(AwaitOperator, nil)
		}
		steps = append(steps, a.step(RestartAfterwards, nil, name)...)
	case open && a.affinityWouldSpare(name):
		steps = slices.Concat(a.step(ProtectBoth, a.poolsOnly()), a.step(RestartWaitingPods, nil),
			a.step(OtherwiseCloseType, nil, name), a.closing([]string{name}), []NextStep{deletion})
	case open:
		steps = slices.Concat(a.step(CloseType, nil, name), a.closingNow(name), []NextStep{deletion})
	default:
		steps = append(a.step(TypeIsClosed, nil), deletion)
	}
	switch {
	case !policy.acts():
		return steps
	case policy.asksRecover() && a.recovers(claim):
		return append(steps, NextStep{Kind: AwaitRecovery})
	case policy.asksRecover() || a.Mode != Enforced:
		return steps
	case policy.deletesStuck():
		return append(steps, NextStep{Kind: AwaitDeletion})
	default:
		return append(steps, a.step(AutomateRecovery, policy.StuckAction.From)...)
	}
}

// staysHeld reports whether the policy, once it acts, will keep a type open and give pods the affinity against it.
func (a *PoolAssessment) staysHeld(name string) bool {
	protects := a.Policy.ProtectsPods != nil && a.NeedsEntry() == AffinitySuffices && a.State != v1alpha1.PoolBlocked
	return protects && (!a.Policy.acts() || a.Unwritten) && slices.Contains(HeldTypes(a.Held), name)
}

// affinityWouldSpare reports whether asking for the affinity would free the pods without closing a held type.
func (a *PoolAssessment) affinityWouldSpare(name string) bool {
	suffices := a.Exposure.Pods.Gap == PodsNotAskedFor && a.NeedsEntry() == AffinitySuffices && a.State != v1alpha1.PoolBlocked
	return suffices && a.Policy.acts() && !a.Unwritten && isHeld(a.Held, name)
}

// poolsOnly returns one of the pool's policies that does not protect pods.
func (a *PoolAssessment) poolsOnly() *Policy {
	return first(a.Policy.Policies, func(policy *Policy) bool { return !policy.ProtectsPods() })
}

// recovers reports whether Recover has a step left that frees the pods of a claim, or removes an abandoned one.
func (a *PoolAssessment) recovers(claim Claim) bool {
	r := a.Policy.planner.recovery(a.PoolFacts, a.now, true)
	frees := slices.Contains(r.Tainted, claim) || slices.ContainsFunc(r.Recreated, func(r Recreation) bool {
		return slices.Contains(r.Claims, claim.Name)
	})
	return slices.Contains(r.Deleted, claim) || (frees && !slices.Contains(a.Abandoned, claim))
}

// StepsToOpen says what would open a type that the entry closes. It opens none on which a pod could then get stuck.
func (a *PoolAssessment) StepsToOpen(name string, needsTrunk bool) (steps []NextStep) {
	policy, v := a.Policy, a.Policy.Judge(name)
	switch unsupported := policy.Unsupported(name); {
	case unsupported && needsTrunk:
		return nil
	case v.Rule == resolve.RuleExcluded:
		steps = a.step(RemoveExclude, v.Policy)
	case policy.InDoubt(name):
		steps = a.settleDoubt(policy.Versioned, name)
	case !unsupported && policy.Allows(name):
		// The entry is only out of date.
	case !unsupported || (a.Exposure.Pods.Protected() && v.Rule != resolve.RuleRejected):
		steps = a.step(AddInclude, v.Policy)
	case a.NeedsEntry() != AffinitySuffices:
		return nil // no setting opens the type to some of the pool's pods only
	case policy.NeedsEntryRules != nil:
		steps = a.step(ProtectBothThenInclude, policy.NeedsEntryRules)
	case !policy.Enforced():
		steps = a.step(SelectWithProtectPods, nil)
	case policy.KeepsEntry != nil:
		steps = a.step(ProtectOnlyPods, policy.KeepsEntry)
	default:
		return a.Exposure.Pods.NextSteps()
	}
	switch {
	case a.Pool.Rendered():
		return append(steps, a.step(RenderAgain, nil)...)
	case policy.Suspended != nil:
		return append(steps, a.step(Resume, policy.Suspended)...)
	default:
		return steps
	}
}

// protecting prefers keeping the pods off some types to closing those, since that replaces no node.
func (a *PoolAssessment) protecting(types []string) []NextStep {
	pods, sparing := a.Exposure.Pods, a.sparing()
	strands := slices.ContainsFunc(types, func(name string) bool { return a.Policy.Unsupported(name) || a.Policy.InDoubt(name) })
	switch {
	case a.Mode == EntryOff && !pods.Protected():
		return pods.NextSteps()
	case !strands || !a.Policy.acts() || a.State == v1alpha1.PoolBlocked || a.NeedsEntry() != AffinitySuffices:
		return append(sparing, a.closing(types)...)
	case len(sparing) > 0:
		return append(sparing, pods.NextSteps()...)
	case pods.Gap == PodsNotAskedFor && !a.Unwritten:
		return append(a.step(ProtectBoth, a.poolsOnly()), a.closing(types)...)
	}
	steps := pods.NextSteps()
	restarts := slices.ContainsFunc(steps, func(step NextStep) bool { return step.Kind == RestartWorkloads })
	if pods.Gap == PodWebhookDown || (pods.Gap == PodsUnprotected && restarts) {
		return steps
	}
	return append(steps, a.closing(types)...)
}

// closing says what keeps the pool from closing some types, and from having the entry that its policy wants.
func (a *PoolAssessment) closing(types []string) (steps []NextStep) {
	switch {
	case !a.Policy.Selected():
		return a.step(SelectPool, nil)
	case a.Backstop != nil:
		return append(a.activating(), a.step(OfferAllowedType, nil)...)
	case a.State == v1alpha1.PoolBlocked:
		// Room for an entry closes nothing until a policy writes one.
		return append(a.unblocking(), a.activating()...)
	}
	if included := filter(types, a.Policy.includes); len(included) > 0 {
		steps = a.step(RemoveInclude, a.Policy.Judge(included[0]).Policy, included...)
	} else if a.Unwritten && a.State == v1alpha1.PoolDrifted {
		steps = a.step(AwaitOperator, nil)
	}
	steps = append(steps, a.activating()...)
	if a.Policy.Preview || a.Policy.Suspended != nil {
		return steps // no other setting has an effect until then
	}
	held := filter(a.Held, func(h Hold) bool { return slices.Contains(types, h.InstanceType) })
	for _, same := range lo.PartitionBy(held, func(h Hold) HoldReason { return h.Reason }) {
		steps = append(steps, a.endHold(same[0].Reason, HeldTypes(same))...)
	}
	return steps
}

// unblocking says what would let a Blocked pool have an entry.
func (a *PoolAssessment) unblocking() []NextStep {
	switch {
	case a.Obstacle.ListFull:
		return a.step(ShortenRequirements, a.replacing())
	case a.Obstacle.MissingSpecs:
		return append(a.step(WidenPool, a.replacing()), a.step(UpdateSpecs, nil)...)
	default:
		return a.step(WidenPool, a.replacing())
	}
}

// closingNow is closing for an outage. Without any policy, a rendered entry is quicker than an install.
func (a *PoolAssessment) closingNow(name string) []NextStep {
	if a.Policy.Selected() && a.Policy.Policies[0].Default {
		if v := a.Policy.planner.Render(a.PoolFacts, nil, a.now); !v.Decision.Entry.Matches(name) {
			return []NextStep{{Kind: RenderNow, Pool: a.Pool.Name, Replaced: len(v.Replaced)}}
		}
	}
	return a.closing([]string{name})
}

// activating says what keeps the operator from acting on the policy.
func (a *PoolAssessment) activating() []NextStep {
	switch policy := a.Policy; {
	case policy.planner.inputs.State.ReadOnly:
		return a.step(AllowWrites, a.replacing())
	case policy.Invalid != nil:
		return a.step(CorrectSelector, policy.Invalid)
	case policy.frozen():
		return a.step(RepairInput, nil)
	case policy.Preview && a.Pool.Rendered() && a.State == v1alpha1.PoolDrifted:
		return a.step(RenderAgain, nil)
	case policy.Preview && policy.Policies[0].Default:
		return a.step(CreatePolicy, nil)
	case policy.Preview && slices.ContainsFunc(policy.planner.policies, (*Policy).Enforces):
		// The auditing policy may well select pools that were left out of the enforcing ones on purpose.
		return a.step(SelectPool, nil)
	case policy.Preview:
		return a.step(Enforce, policy.Policies[0])
	case policy.Suspended != nil:
		return a.step(Resume, policy.Suspended)
	case policy.Unresolved != nil:
		return a.step(FindVersion, policy.Unresolved)
	default:
		return nil
	}
}

// replacing returns one of the pool's policies whose settings can cost a healthy node, or nil.
func (a *PoolAssessment) replacing() *Policy {
	return first(a.Policy.Policies, (*Policy).MayReplaceNodes)
}

func (a *PoolAssessment) endHold(reason HoldReason, types []string) []NextStep {
	closedBy := a.Policy.Judge(types[0]).Policy
	switch reason {
	case HasTrunk:
		return a.step(CorrectVersion, closedBy, types...)
	case SinceBackstop:
		return a.step(RetireBackstopNodes, nil, types...)
	case TypeInDoubt:
		return a.settleDoubt(closedBy, types...)
	case ForOtherPods:
		return a.step(AddExclude, closedBy, types...)
	}
	if a.Policy.ReplaceNodes.Value == v1alpha1.ReplaceWhenExcluded {
		return a.step(ExcludeHeld, closedBy, types...)
	}
	return a.step(ReplaceNodes, a.Policy.ReplaceNodes.From, types...)
}

// settleDoubt knows that the probe would not help with a version that the catalogue lacks, or that the controller has announced.
func (a *PoolAssessment) settleDoubt(policy *Policy, types ...string) []NextStep {
	switch {
	case policy.Controller.Missing:
		return a.step(UpdateCatalog, policy, types...)
	case policy.Controller.Source == v1alpha1.SourceNodeEvent && !policy.Controller.FromEarlierPlatform:
		return a.step(VouchForType, policy, types...)
	default:
		return a.step(FindExactVersion, policy, types...)
	}
}

func (a *PoolAssessment) step(kind StepKind, policy *Policy, types ...string) []NextStep {
	return []NextStep{{Kind: kind, Pool: a.Pool.Name, Policy: policy, Types: types}}
}

// NextSteps says what would protect the pods. It is empty if they are, or if no policy asks for that.
func (p PodProtection) NextSteps() (steps []NextStep) {
	switch audited := p.Gap == PodsOnlyAudited; {
	case p.Gap == PodsWithoutVersion:
		return []NextStep{{Kind: FindVersion, Policy: p.Policy}}
	case audited && p.Policy.readOnly:
		return []NextStep{{Kind: AllowWrites, Policy: p.Policy}}
	case audited && !p.Policy.Enforces():
		return []NextStep{{Kind: Enforce, Policy: p.Policy}}
	case audited && !p.Policy.ProtectsPods():
		return []NextStep{{Kind: ProtectBoth, Policy: p.Policy}}
	case p.Gap == PodWebhookDown && !p.Needed:
		return []NextStep{{Kind: ProvidePodWebhook}}
	case p.Gap == PodWebhookDown:
		return []NextStep{{Kind: EnablePodWebhook}}
	}
	alone, restartable := lo.FilterReject(p.Unprotected(), func(w UnprotectedWorkload, _ int) bool { return w.LeftAlone })
	if len(restartable) > 0 {
		steps = append(steps, NextStep{Kind: RestartWorkloads, Workloads: restartable})
	}
	if len(alone) > 0 {
		steps = append(steps, NextStep{Kind: RestartIsFutile, Workloads: alone})
	}
	if len(alone) > 0 && p.Policy.Spec.Protect == v1alpha1.ProtectPods {
		steps = append(steps, NextStep{Kind: KeepEntry, Policy: p.Policy})
	}
	return steps
}

// stepsForPending says how the Pending pods come to keep off an unsupported type that their pool can launch.
func (p PodProtection) stepsForPending() []NextStep {
	pending := filter(p.Unprotected(), func(w UnprotectedWorkload) bool { return w.Pending != "" })
	switch restartable := filter(pending, func(w UnprotectedWorkload) bool { return !w.LeftAlone }); {
	case p.Gap == PodWebhookDown:
		return []NextStep{{Kind: EnablePodWebhook}, {Kind: RestartWaitingPods}}
	case len(restartable) > 0:
		return []NextStep{{Kind: RestartPods, Workloads: restartable}}
	case len(pending) > 0:
		return []NextStep{{Kind: MovePods, Workloads: pending}}
	default:
		return []NextStep{{Kind: RestartWaitingPods}}
	}
}
