package doctor

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/report"
)

// nodeClaimStuck finds the nodes that Karpenter is waiting on in vain.
func nodeClaimStuck(f *Facts) ([]Finding, error) {
	var findings []Finding
	for _, claim := range f.stuckClaims() {
		resource := "pod-eni"
		if !claim.WantsPodENI {
			resource = "PrivateIPv4Address"
		}
		todo := stuckFix(f, claim)
		findings = append(findings, Finding{
			Severity: Error,
			Object:   "NodeClaim/" + claim.Name,
			Message: fmt.Sprintf("Its node %s (%s) has waited %s for %s. Karpenter counts on that node, so it launches no other for the Pending pods.",
				claim.NodeName, claim.InstanceType, duration.HumanDuration(f.Now.Sub(claim.Registered)), resource),
			Fix:   todo,
			Cause: claim.InstanceType + todo.Advice,
		})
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
	remove := f.kubectl("delete", "nodeclaim", claim.Name)
	drain := "Deleting it drains the node."
	if claim.DoNotDisrupt || claim.Node.DoNotDisrupt {
		drain = "Deleting it drains the node, which someone has marked do-not-disrupt."
	}
	switch _, pool := f.assess(claim.NodePool); {
	case f.trunkDenied(claim.Node):
		return fix("Fix the cluster role: see cluster-role-permissions. Do not delete the NodeClaim, since its replacement would be stuck too.")
	case !f.judgeOf(claim.NodePool).Judge(claim.InstanceType).Unsupported:
		setting := "the VPC CNI has " + enablePodENI + "=true"
		if !claim.WantsPodENI {
			setting = "the cluster's Windows support is enabled"
		}
		return fix("The type is not known to be the cause, so a replacement may be stuck too. Check that "+setting+", and read the node's events:",
			f.kubectl("describe", "node", claim.NodeName))
	case pool.PodsOnly:
		return fix(report.StuckWithoutEntry(pool)+" "+drain, remove)
	case f.mayLaunch(claim.NodePool, claim.InstanceType):
		return fix(fmt.Sprintf("First keep NodePool %s from launching %s, with a policy or in its requirements. Then delete the NodeClaim. %s",
			claim.NodePool, claim.InstanceType, drain), remove)
	default:
		return fix("Its NodePool no longer launches this unsupported type, so delete the NodeClaim. "+drain, remove)
	}
}
