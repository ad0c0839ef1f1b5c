package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

// The tag with which Cluster API Provider AWS marks a subnet as being for pods.
const (
	SubnetAssociationTag = "sigs.k8s.io/cluster-api-provider-aws/association"
	SecondaryAssociation = "secondary"
)

// secondarySubnet finds Cluster API machines that are aimed only at subnets reserved for pods.
func secondarySubnet(f *Facts) ([]Finding, error) {
	var findings []Finding
	unread := f.Machines.Err
	for _, machine := range f.Machines.Value {
		subnets := machine.Subnets.Value
		if err := machine.Subnets.Err; err != nil {
			unread = cmp.Or(unread, fmt.Errorf("%s %s/%s: %w", machine.Kind, machine.Namespace, machine.Name, err))
		}
		if len(subnets) == 0 || slices.ContainsFunc(subnets, func(s Subnet) bool { return !s.Secondary }) {
			continue
		}
		ids := text.ListOf(subnets, func(s Subnet) string { return s.ID })
		message := fmt.Sprintf("This %s in namespace %s selects only %s, tagged %s=%s. ",
			machine.Kind, machine.Namespace, ids, SubnetAssociationTag, SecondaryAssociation) +
			"From v2.7.0, Cluster API Provider AWS creates no machine there."
		advice := "Point " + machine.Field + " at a subnet for nodes."
		if machine.Kind != "AWSMachinePool" {
			advice = "Make a new AWSMachineTemplate with a subnet for nodes, since " + machine.Field + " cannot be edited, " +
				"and point the MachineDeployment or control plane at it."
		}
		advice += " If the subnet is meant for nodes, remove that tag, and keep it out of the cluster's secondary CIDR block."
		findings = append(findings, newFinding(Error, machine.Kind+"/"+machine.Name, message, fix(advice), message))
	}
	return findings, unread
}
