package lab

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
)

// UseAWS gives the AWS SDK in this process only these settings, and none of the user's, until the test ends.
func UseAWS(t *testing.T, settings []string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range slices.Concat(HermeticEnv(t.TempDir()), settings) {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == "HOME" {
			t.Setenv(name, value)
		}
	}
}

func (o Options) zones() []string {
	if o.ThreeZones {
		return awsapi.Zones
	}
	return awsapi.Zones[:1]
}

// account has what Karpenter and the controller need.
func account(opts Options) awsapi.Account {
	if !opts.runsWorkloads() {
		return awsapi.Account{}
	}
	version, _ := catalog.ParseVersion(WithR8a)
	release, _ := catalog.Embedded().Release(version)
	if opts.InstanceTypes == nil {
		opts.InstanceTypes = awsapi.Catalogued(append(slices.Sorted(maps.Keys(release.Table().Branches)), NewerType)...)
	}
	var subnets []awsapi.Subnet
	for _, zone := range opts.zones() {
		subnets = append(subnets, awsapi.Subnet{ID: awsapi.SubnetIn(zone), Zone: zone})
	}
	everything := awsapi.Role{Allowed: []string{"*"}}
	return awsapi.Account{
		InstanceTypes: opts.InstanceTypes,
		Reserved:      opts.Reserved,
		Subnets:       subnets,
		Roles:         map[string]awsapi.Role{awsapi.ClusterRole: everything, awsapi.NodeRole: everything},
	}
}
