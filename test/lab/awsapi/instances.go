package awsapi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Instance is one that CreateFleet has launched.
type Instance struct {
	ID, Address string
	Type        InstanceType
	Tags        Tags
	Terminated  bool

	image, subnet string
	groups        []string
	spot          bool
	launched      time.Time
}

// DNSName is the instance's private name, which its node takes.
func (i Instance) DNSName() string {
	return "ip-" + strings.ReplaceAll(i.Address, ".", "-") + "." + Region + ".compute.internal"
}

func (i Instance) state() string {
	if i.Terminated {
		return "terminated"
	}
	return "running"
}

// Instances lists every instance so far, in the order of launch.
func (s *Server) Instances() (instances []Instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, instance := range s.instances {
		instances = append(instances, *instance)
	}
	return instances
}

// newID returns an ID with a prefix such as "i".
func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s-%017x", prefix, s.serial)
}

func (s *Server) instance(id string) (*Instance, *failure) {
	i := slices.IndexFunc(s.instances, func(instance *Instance) bool { return instance.ID == id })
	if i < 0 {
		return nil, invalid("InvalidInstanceID.NotFound", "The instance ID '"+id+"' does not exist")
	}
	return s.instances[i], nil
}

// namedInstances returns the instances that a call lists, or all of them if it lists none.
func (s *Server) namedInstances(c call) (named []*Instance, _ *failure) {
	for _, id := range c.list("InstanceId.%d") {
		instance, failed := s.instance(id)
		if failed != nil {
			return nil, failed
		}
		named = append(named, instance)
	}
	if named == nil {
		return s.instances, nil
	}
	return named, nil
}

// cheapestOverride returns the instance that a fleet's overrides make cheapest, and its launch template.
func (s *Server) cheapestOverride(c call) (best Instance, template string, _ *failure) {
	for i, name := range c.list("LaunchTemplateConfigs.%d.LaunchTemplateSpecification.LaunchTemplateName") {
		created, exists := s.templates[name]
		if !exists {
			return best, "", templateNotFound(name)
		}
		overrides := fmt.Sprintf("LaunchTemplateConfigs.%d.Overrides.", i+1)
		for j, typeName := range c.list(overrides + "%d.InstanceType") {
			k := slices.IndexFunc(s.account.InstanceTypes, func(t InstanceType) bool { return t.Name == typeName })
			if k >= 0 && (template == "" || s.price(s.account.InstanceTypes[k]) < s.price(best.Type)) {
				field := func(name string) string { return c.Form.Get(fmt.Sprint(overrides, j+1, ".", name)) }
				best = Instance{Type: s.account.InstanceTypes[k], image: field("ImageId"), subnet: field("SubnetId"), groups: created.groups}
				template = name
			}
		}
	}
	if template == "" {
		return best, "", invalid("InvalidFleetConfiguration", "The fleet has no instance type that is on offer.")
	}
	return best, template, nil
}

func (s *Server) createFleet(c call) (string, *failure) {
	chosen, template, failed := s.cheapestOverride(c)
	if failed != nil {
		return "", failed
	}
	lifecycle := c.Form.Get("TargetCapacitySpecification.DefaultTargetCapacityType")
	count, _ := strconv.Atoi(c.Form.Get("TargetCapacitySpecification.TotalTargetCapacity"))
	var ids string
	for range count {
		instance := chosen
		primary := s.newInterface(instance.subnet, instance.groups)
		instance.ID, instance.Address, instance.Tags = s.newID("i"), primary.address, c.tagsFor("instance")
		instance.spot, instance.launched = lifecycle == "spot", time.Now()
		primary.Instance, primary.attachment, primary.deleteOnTermination = instance.ID, s.newID("eni-attach"), true
		s.instances = append(s.instances, &instance)
		ids += text("item", instance.ID)
	}
	return text("fleetId", s.newID("fleet")) + element("errorSet") + element("fleetInstanceSet", element("item",
		element("launchTemplateAndOverrides",
			element("launchTemplateSpecification", text("launchTemplateId", s.templates[template].id), text("version", "1")),
			element("overrides", text("instanceType", chosen.Type.Name), text("imageId", chosen.image),
				text("subnetId", chosen.subnet), text("availabilityZone", Zone))),
		text("lifecycle", lifecycle), text("instanceType", chosen.Type.Name), element("instanceIds", ids))), nil
}

func (s *Server) describeInstances(c call) (string, *failure) {
	instances, failed := s.namedInstances(c)
	if failed != nil {
		return "", failed
	}
	instances, failed = filtered(c, instances, func(i *Instance) attributes {
		return attributes{map[string]string{"instance-state-name": i.state()}, i.Tags}
	})
	return element("reservationSet", each("item", instances, func(i *Instance) string {
		return element("instancesSet", element("item", s.instanceXML(i)))
	})), failed
}

func (s *Server) instanceXML(i *Instance) string {
	out := text("instanceId", i.ID) + text("instanceType", i.Type.Name) + text("imageId", i.image) +
		element("instanceState", text("name", i.state())) + timestamp("launchTime", i.launched) +
		element("placement", text("availabilityZone", Zone), text("availabilityZoneId", zoneID), text("tenancy", "default")) +
		text("vpcId", VPC) + text("subnetId", i.subnet) + text("privateIpAddress", i.Address) + text("privateDnsName", i.DNSName()) +
		groupSet(i.groups) + tagSet(i.Tags)
	if i.spot {
		out += text("instanceLifecycle", "spot") + text("spotInstanceRequestId", "sir-"+i.ID)
	}
	attached := slices.DeleteFunc(slices.Clone(s.interfaces), func(eni *Interface) bool { return eni.Instance != i.ID })
	return out + element("networkInterfaceSet", each("item", attached, (*Interface).xml))
}

// describeInstanceStatus lists nothing: Karpenter asks only for instances that are impaired or have an event scheduled.
func (s *Server) describeInstanceStatus(call) (string, *failure) {
	return element("instanceStatusSet"), nil
}

func (s *Server) terminateInstances(c call) (string, *failure) {
	if !c.Form.Has("InstanceId.1") {
		return "", invalid("InvalidParameterCombination", "No instances specified")
	}
	instances, failed := s.namedInstances(c)
	return element("instancesSet", each("item", instances, func(i *Instance) string {
		before := i.state()
		i.Terminated = true
		s.releaseInterfaces(i.ID)
		return text("instanceId", i.ID) + element("previousState", text("name", before)) + element("currentState", text("name", i.state()))
	})), failed
}

func (s *Server) createTags(c call) (string, *failure) {
	for _, id := range c.list("ResourceId.%d") {
		if eni, _ := s.networkInterface(id); eni != nil {
			eni.tags = merged(eni.tags, c.tags("Tag"))
			continue
		}
		instance, failed := s.instance(id)
		if failed != nil {
			return "", failed
		}
		instance.Tags = merged(instance.Tags, c.tags("Tag"))
	}
	return succeeded, nil
}
