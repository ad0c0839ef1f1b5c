package doctor

import (
	"cmp"
	"fmt"
	"strconv"
)

// ReservedENIsVariable is how many of a node's ENIs Karpenter does not count on for ordinary pods.
const ReservedENIsVariable = "RESERVED_ENIS"

// reservedENIs finds a Karpenter that counts on the trunk's ENI for ordinary pods.
func reservedENIs(f *Facts) ([]Finding, error) {
	if used, err := f.usesPodENI(); !used {
		return nil, err
	}
	prefixes, prefixesUnknown := f.cniSwitch(prefixDelegation)
	if prefixes {
		return nil, nil // each remaining ENI then has sixteen times the addresses
	}
	needed, takers := 1, "the trunk takes one ENI"
	custom, customUnknown := f.cniSwitch(customNetworking)
	if custom {
		needed, takers = 2, "the trunk and custom networking each take one ENI"
	}
	var findings []Finding
	unread := cmp.Or(f.Karpenter.Err, prefixesUnknown, customUnknown)
	for _, karpenter := range f.Karpenter.Value {
		value, err := karpenter.variable(ReservedENIsVariable)
		unread = cmp.Or(unread, err)
		if reserved, _ := strconv.Atoi(value); err == nil && reserved < needed {
			findings = append(findings, Finding{
				Severity: Warning,
				Object:   karpenter.object(),
				Message: fmt.Sprintf("Karpenter's %s is %d, but %s of every node. Karpenter allows for more pods than a node has addresses, and the last ones hang in ContainerCreating.",
					ReservedENIsVariable, reserved, takers),
				Fix: fix(fmt.Sprintf("Set settings.reservedENIs to %d in Karpenter's chart, unless every EC2NodeClass sets a low enough kubelet.maxPods. It holds for new nodes. To do so at once:", needed),
					f.setEnv(karpenter, fmt.Sprintf("%s=%d", ReservedENIsVariable, needed))),
			})
		}
	}
	return findings, unread
}
