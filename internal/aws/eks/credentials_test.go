package eks_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/aws/eks"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/awsapi"
)

func TestCredentialsThatFailAreNotBlamedOnTheCall(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		lab.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	irsa := func(s *awsapi.Server) []string { return s.EnvWithIRSA(file("token")) }
	profile := func(text string) func(*awsapi.Server) []string {
		return func(s *awsapi.Server) []string {
			return append(s.EnvWithoutKeys(), "AWS_CONFIG_FILE="+file("[default]\n"+text))
		}
	}
	const (
		role  = "the IAM role arn:aws:iam::111122223333:role/team/operator cannot be assumed through IRSA: "
		agent = "the Pod Identity agent (or other container credentials endpoint) gave no AWS credentials"
		sso   = "sso_account_id = 111122223333\nsso_role_name = admin\n"
		start = "sso_region = us-west-2\nsso_start_url = https://sso.invalid/start\n"
		login = "the AWS SSO session has expired or is missing (run aws sso login)"
	)
	for _, c := range []struct {
		name    string
		env     func(*awsapi.Server) []string
		action  string
		fault   awsapi.Fault
		timeout time.Duration
		want    string
	}{
		{name: "IRSA works", env: irsa, want: "<nil>"},
		{name: "IRSA works, and the role lacks the permission", env: irsa, action: awsapi.DescribeCluster, fault: awsapi.Denied,
			want: "DescribeCluster failed with AccessDeniedException"},
		{name: "STS refuses", env: irsa, action: awsapi.AssumeRoleWithWebIdentity, fault: awsapi.Denied,
			want: role + "STS answered AssumeRoleWithWebIdentity with AccessDenied (check the role's trust policy and the cluster's OIDC provider)"},
		{name: "STS throttles", env: irsa, action: awsapi.AssumeRoleWithWebIdentity, fault: awsapi.Throttled,
			want: role + "STS answered AssumeRoleWithWebIdentity with Throttling"},
		{name: "STS hangs", env: irsa, action: awsapi.AssumeRoleWithWebIdentity, fault: awsapi.Hang, timeout: 200 * time.Millisecond,
			want: role + "STS gave no usable answer"},
		{name: "no token file", env: func(s *awsapi.Server) []string { return s.EnvWithIRSA(file("") + "-missing") },
			want: role + "its web identity token file cannot be read"},
		{name: "Pod Identity works", env: (*awsapi.Server).EnvWithPodIdentity, want: "<nil>"},
		{name: "the agent refuses", env: (*awsapi.Server).EnvWithPodIdentity, action: awsapi.AssumeRoleForPodIdentity, fault: awsapi.Denied, want: agent},
		{name: "the agent hangs", env: (*awsapi.Server).EnvWithPodIdentity, action: awsapi.AssumeRoleForPodIdentity, fault: awsapi.Hang,
			timeout: 200 * time.Millisecond, want: agent},
		{name: "an SSO session", env: profile(sso + "sso_session = work\n[sso-session work]\n" + start), want: login},
		{name: "a legacy SSO profile", env: profile(sso + start), want: login},
		{name: "a credential process", env: profile("credential_process = false\n"), want: "the AWS profile's credential_process gave no credentials"},
		{name: "exported keys that have expired", env: (*awsapi.Server).Env, action: awsapi.DescribeCluster, fault: awsapi.Expired,
			want: "AWS refuses the credentials with ExpiredTokenException (renew them)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := awsapi.Start(t, awsapi.Account{})
			server.Fail(c.action, c.fault)
			lab.UseAWS(t, append(c.env(server), "AWS_MAX_ATTEMPTS=1"))
			client := eks.Client{Timeout: c.timeout}
			for range 2 { // a text that changed would make the operator write its status
				if _, err := client.Platform(t.Context(), awsapi.ClusterName, ""); fmt.Sprint(err) != c.want {
					t.Fatalf("got %q, want %q", err, c.want)
				}
			}
		})
	}
}
