package eks_test

import (
	"slices"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/aws/eks"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
)

func TestPlatform(t *testing.T) {
	for _, c := range []struct {
		name, platform string
		fault          awsapi.Fault
		env            []string
		timeout        time.Duration
		want           string
	}{
		{name: "an answer", platform: "eks.9", want: "1.34 eks.9"},
		{name: "nil fields", want: "DescribeCluster returned no version or no platform version"},
		{name: "access denied", fault: awsapi.Denied, want: "DescribeCluster failed with AccessDeniedException"},
		{name: "throttling", fault: awsapi.Throttled, want: "DescribeCluster failed with TooManyRequestsException"},
		{name: "a hang", fault: awsapi.Hang, timeout: 300 * time.Millisecond, want: "DescribeCluster timed out"},
		{name: "Outposts", platform: "eks-local-outposts.5", want: `DescribeCluster's answer maps to no controller: "eks-local-outposts.5" is not a platform version such as eks.9`},
		{name: "no credentials", env: []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, want: "there are no AWS credentials"},
		{name: "no region", env: []string{"AWS_REGION="}, want: "no node's label names the region: set AWS_REGION"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := awsapi.Start(t, awsapi.Account{})
			server.SetPlatform("1.34", c.platform)
			server.Fail(awsapi.DescribeCluster, c.fault)
			lab.UseAWS(t, slices.Concat(server.Env(), c.env, []string{"AWS_MAX_ATTEMPTS=1"}))
			platform, err := (&eks.Client{Timeout: c.timeout}).Platform(t.Context(), awsapi.ClusterName, "")
			got := platform.String()
			if err != nil {
				got += err.Error()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
