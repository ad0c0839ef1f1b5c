package awsapi

import (
	"maps"
	"slices"
	"time"
)

// What a node class can select. Every subnet is in the one zone.
const (
	VPC               = "vpc-0123456789abcdef0"
	NodeSubnet        = "subnet-0123456789abcdef0"
	NodeSecurityGroup = "sg-0123456789abcdef0"
	PodSecurityGroup  = "sg-0fedcba9876543210"

	zoneID = "usw2-az1"
)

// imageArchitectures are by image ID.
var imageArchitectures = map[string]string{"ami-0123456789abcdef0": "amd64", "ami-0fedcba9876543210": "arm64"}

// ImageIDs has an image for each architecture.
func ImageIDs() []string { return slices.Sorted(maps.Keys(imageArchitectures)) }

func (s *Server) describeSubnets(c call) (string, *failure) {
	subnets, failed := filtered(c, s.account.Subnets, func(subnet Subnet) attributes {
		return attributes{map[string]string{"subnet-id": subnet.ID}, subnet.Tags}
	})
	if ids := c.list("SubnetId.%d"); ids != nil {
		subnets = slices.DeleteFunc(subnets, func(subnet Subnet) bool { return !slices.Contains(ids, subnet.ID) })
	}
	subnets, next := page(subnets, c.Form.Get("NextToken"))
	return element("subnetSet", each("item", subnets, func(subnet Subnet) string {
		return text("subnetId", subnet.ID) + text("vpcId", VPC) + text("cidrBlock", "10.1.0.0/16") + text("availableIpAddressCount", 60000) +
			text("availabilityZone", Zone) + text("availabilityZoneId", zoneID) + tagSet(subnet.Tags)
	})) + text("nextToken", next), failed
}

func (s *Server) describeSecurityGroups(c call) (string, *failure) {
	groups, failed := filtered(c, []string{NodeSecurityGroup, PodSecurityGroup}, func(id string) attributes {
		return attributes{values: map[string]string{"group-id": id}}
	})
	return element("securityGroupInfo", each("item", groups, func(id string) string {
		return text("groupId", id) + text("groupName", id) + text("vpcId", VPC)
	})), failed
}

func (s *Server) describeImages(c call) (string, *failure) {
	images, failed := filtered(c, ImageIDs(), func(id string) attributes {
		return attributes{values: map[string]string{"image-id": id, "state": "available"}}
	})
	return element("imagesSet", each("item", images, func(id string) string {
		return text("imageId", id) + text("name", id) + text("imageState", "available") +
			text("architecture", ec2Architecture[imageArchitectures[id]]) + timestamp("creationDate", time.Unix(0, 0))
	})), failed
}

func groupSet(ids []string) string {
	return element("groupSet", each("item", ids, func(id string) string { return text("groupId", id) }))
}
