package doctor

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// nodeClaimStuck finds the nodes that Karpenter is waiting on in vain.
func nodeClaimStuck(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, claim := range f.stuckClaims() {
		resource := "pod-eni"
		if !claim.WantsPodENI {
			resource = "PrivateIPv4Address"
		}
		todo, cause := stuckFix(f, claim), ""
		if policy := f.judgeOf(claim.NodePool); policy.Judge(claim.InstanceType).Unsupported {
			cause = "It is of type " + f.unsupportedType(policy, claim.InstanceType)
		}
		finding := Finding{
			Severity: Error,
			Object:   "NodeClaim/" + claim.Name,
			Message: text.Sentences(fmt.Sprintf("Its node %s (%s) has waited %s for %s.", claim.NodeName, claim.InstanceType, text.Age(claim.Registered, f.Now), resource),
				cause, "Karpenter counts on that node, so it launches no other for the Pending pods."),
			Fix:   todo,
			Cause: claim.InstanceType + todo.Advice,
		}
		if node := f.node(claim.NodeName); node != nil {
			finding.Pods = f.podsOf(f.strandedBy(node))
		}
		findings = append(findings, finding)
	}
	return findings, cmp.Or(f.Claims.Err, f.Nodes.Err, tooEarlyToBeStuck(f))
}

// tooEarlyToBeStuck keeps the check from passing while a NodeClaim is bound to become stuck.
func tooEarlyToBeStuck(f *Facts) error {
	for _, claim := range f.Claims.Value {
		if !claim.Waiting() {
			continue
		}
		policy := f.judgeOf(claim.NodePool)
		timer := f.stuckBy(claim.NodePool)
		if _, ever := timer.StuckAt(claim); ever && !timer.Stuck(claim, f.Now) && policy.CannotServe(claim.Node) {
			return fmt.Errorf("NodeClaim %s is waiting on an unsupported %s, but counts as stuck only after %s",
				claim.Name, claim.Node.InstanceType, duration.HumanDuration(timer.StuckAfter(claim)))
		}
	}
	return nil
}

func (f *Facts) stuckClaims() []plan.Claim {
	var stuck []plan.Claim
	for _, claim := range f.Claims.Value {
		if claim.Waiting() && !claim.Node.OtherCompute && f.stuckBy(claim.NodePool).Stuck(claim, f.Now) {
			claim.InstanceType = cmp.Or(claim.InstanceType, claim.Node.InstanceType)
			stuck = append(stuck, claim)
		}
	}
	return stuck
}

func stuckFix(f *Facts, claim plan.Claim) Fix {
	switch {
	case f.trunkDenied(claim.Node):
		return fix("Fix the cluster role: see cluster-role-permissions. " + keepClaim)
	case !f.judgeOf(claim.NodePool).Judge(claim.InstanceType).Unsupported:
		setting := "the VPC CNI has " + enablePodENI + "=true"
		if !claim.WantsPodENI {
			setting = "the cluster's Windows support is enabled"
		}
		return fix("The type is not known to be the cause, so a replacement may be stuck too. Check that "+setting+", and read the node's events.",
			f.kubectl("describe", "node", claim.NodeName))
	default:
		return freeClaim(f, claim)
	}
}

const keepClaim = "Do not delete the NodeClaim, since its replacement would be stuck too."

// freeClaim is the advice for a NodeClaim that waits on an unsupported type.
func freeClaim(f *Facts, claim plan.Claim) Fix {
	instanceType := cmp.Or(claim.InstanceType, claim.Node.InstanceType)
	switch _, pool := f.assess(claim.NodePool); {
	case pool.PodsOnly:
		return fix(report.StuckWithoutEntry(pool), restartUnprotected(f, pool)...).then(f.deleteClaim(claim))
	case f.mayLaunch(claim.NodePool, instanceType):
		closing := remember(f.indexed().closings, [2]string{claim.NodePool, instanceType}, func() Fix { return f.closeType(claim.NodePool, instanceType) })
		return closing.then(f.deleteClaim(claim))
	default:
		return fix("Its NodePool no longer launches this type, so the next node will work.").then(f.deleteClaim(claim))
	}
}

// restartUnprotected deletes the Pending pods whose successors would get the affinity. Nothing makes a bare pod anew.
func restartUnprotected(f *Facts, pool plan.PoolAssessment) (commands []string) {
	for _, w := range pool.Pods.Unprotected {
		if w.Pending != "" && !w.LeftAlone && w.Kind != plan.KindPod && pool.Pods.Gap == plan.PodsUnprotected {
			commands = append(commands, f.deletePod(&Pod{Namespace: w.Namespace, Name: w.Pending}))
		}
	}
	return commands
}
