package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trunkcompat/trunkcompat/internal/aws/awsfacts"
	"github.com/trunkcompat/trunkcompat/internal/doctor"
)

var clusterAPI = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta2"}

// machine is a Cluster API object, with the question to EC2 that finds its subnets.
type machine struct {
	doctor.Machine
	filters []awsfacts.Filter
}

type subnetReference struct {
	ID      string            `json:"id"`
	Filters []awsfacts.Filter `json:"filters"`
}

// machineFields covers AWSMachine, AWSMachineTemplate and AWSMachinePool.
type machineFields struct {
	Spec struct {
		ProviderID string            `json:"providerID"`
		Subnet     subnetReference   `json:"subnet"`
		Subnets    []subnetReference `json:"subnets"`
		Template   struct {
			Spec struct {
				Subnet subnetReference `json:"subnet"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// subnetChoice returns the field that chooses subnets, and its filters. There are none if the tag does not matter.
func (m machineFields) subnetChoice(kind string) (field string, filters []awsfacts.Filter) {
	switch spec := m.Spec; {
	case kind == "AWSMachineTemplate":
		return "spec.template.spec.subnet", spec.Template.Spec.Subnet.filters()
	case kind == "AWSMachine" && spec.ProviderID == "": // one with an ID has its instance already
		return "spec.subnet", spec.Subnet.filters()
	}
	for _, reference := range m.Spec.Subnets {
		if reference.ID != "" {
			return "", nil // a pool takes an explicit ID whatever its tags
		}
		filters = append(filters, reference.Filters...)
	}
	return "spec.subnets", filters
}

func (r subnetReference) filters() []awsfacts.Filter {
	if r.ID == "" {
		return r.Filters
	}
	return append([]awsfacts.Filter{{Name: "subnet-id", Values: []string{r.ID}}}, r.Filters...)
}

// machines lists the objects that choose their own subnets.
func (c *Cluster) machines(ctx context.Context) (found []machine, unread error) {
	kinds := []string{"AWSMachineTemplate", "AWSMachinePool", "AWSMachine"}
	missing := 0
	for _, kind := range kinds {
		resource := clusterAPI.WithResource(strings.ToLower(kind) + "s")
		err := eachCustom(ctx, c, resource, func(object *unstructured.Unstructured, fields machineFields) {
			if field, filters := fields.subnetChoice(kind); len(filters) > 0 && object.GetDeletionTimestamp() == nil {
				named := doctor.Machine{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Field: field}
				found = append(found, machine{named, filters})
			}
		})
		if doctor.IsNotInstalled(err) {
			missing++
		} else {
			unread = cmp.Or(unread, err)
		}
	}
	if missing == len(kinds) {
		return nil, doctor.NotInstalled("the CRDs of Cluster API Provider AWS (" + clusterAPI.String() + ") are not installed")
	}
	return found, unread
}

// withSubnets asks each question once, since the machines of one template all put the same.
func withSubnets(ctx context.Context, client *awsfacts.Client, found []machine) []doctor.Machine {
	answers := map[string]doctor.Fact[[]doctor.Subnet]{}
	return lo.Map(found, func(m machine, _ int) doctor.Machine {
		question := fmt.Sprintf("%q", m.filters)
		if _, asked := answers[question]; !asked {
			answers[question] = fact(client.Subnets(ctx, m.filters))
		}
		m.Subnets = answers[question]
		return m.Machine
	})
}
