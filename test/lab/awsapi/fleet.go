package awsapi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// override is one of a fleet's choices.
type override struct {
	instance Instance
	template launchTemplate
}

// overrides lists a fleet's choices, the cheapest first, and those of one price by subnet.
func (s *Server) overrides(c call) (all []override, _ *failure) {
	for i, name := range c.list("LaunchTemplateConfigs.%d.LaunchTemplateSpecification.LaunchTemplateName") {
		template, exists := s.templates[name]
		if !exists {
			return nil, templateNotFound(name)
		}
		prefix := fmt.Sprintf("LaunchTemplateConfigs.%d.Overrides.", i+1)
		for j, typeName := range c.list(prefix + "%d.InstanceType") {
			field := func(name string) string { return c.Form.Get(fmt.Sprint(prefix, j+1, ".", name)) }
			if instanceType, known := s.instanceType(typeName); known {
				instance := Instance{Type: instanceType, image: field("ImageId"), subnet: field("SubnetId"), groups: template.groups}
				all = append(all, override{instance, template})
			}
		}
	}
	if all == nil {
		return nil, invalid("InvalidFleetConfiguration", "The fleet has no instance type that is on offer.")
	}
	slices.SortStableFunc(all, func(a, b override) int {
		return cmp.Or(cmp.Compare(a.instance.Type.price(), b.instance.Type.price()), cmp.Compare(a.instance.subnet, b.instance.subnet))
	})
	return all, nil
}

// createFleet launches the cheapest choice that can be had. The call succeeds even if none can: each choice
// that it tried in vain is in the errorSet, from which Karpenter learns what to avoid.
func (s *Server) createFleet(c call) (string, *failure) {
	choices, failed := s.overrides(c)
	if failed != nil {
		return "", failed
	}
	lifecycle := c.Form.Get("TargetCapacitySpecification.DefaultTargetCapacityType")
	count, _ := strconv.Atoi(c.Form.Get("TargetCapacitySpecification.TotalTargetCapacity"))
	var refused, launched string
	for _, choice := range choices {
		described := s.overrideXML(choice) + text("lifecycle", lifecycle)
		if short := s.shortageOf(choice.instance); short != nil {
			refused += element("item", described, text("errorCode", short.code), text("errorMessage", short.message))
			continue
		}
		var ids string
		for range count {
			choice.instance.Tags, choice.instance.spot = c.tagsFor("instance"), lifecycle == "spot"
			ids += text("item", s.launch(choice.instance).ID)
		}
		launched = element("item", described, text("instanceType", choice.instance.Type.Name), element("instanceIds", ids))
		break
	}
	return text("fleetId", s.newID("fleet")) + element("errorSet", refused) + element("fleetInstanceSet", launched), nil
}

func (s *Server) overrideXML(o override) string {
	return element("launchTemplateAndOverrides",
		element("launchTemplateSpecification", text("launchTemplateId", o.template.id), text("version", "1")),
		element("overrides", text("instanceType", o.instance.Type.Name), text("imageId", o.instance.image),
			text("subnetId", o.instance.subnet), text("availabilityZone", s.zoneOf(o.instance.subnet))))
}
