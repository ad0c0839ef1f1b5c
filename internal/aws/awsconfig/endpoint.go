package awsconfig

import (
	"errors"
	"regexp"
	"strings"
)

// ErrOtherCluster says that DescribeCluster has answered for a namesake.
var ErrOtherCluster = errors.New("the AWS credentials are for another cluster of the same name (set AWS_PROFILE)")

var clusterID = regexp.MustCompile(`^https://([0-9a-z]+)\.[^/]*\.(?:eks\.amazonaws\.com|api\.aws)\b`)

// CheckEndpoint compares an API server's address with the one from DescribeCluster. Behind a proxy that cannot be done.
func CheckEndpoint(host, endpoint string) error {
	ours, theirs := clusterID.FindStringSubmatch(strings.ToLower(host)), clusterID.FindStringSubmatch(strings.ToLower(endpoint))
	if ours != nil && theirs != nil && ours[1] != theirs[1] {
		return ErrOtherCluster
	}
	return nil
}
