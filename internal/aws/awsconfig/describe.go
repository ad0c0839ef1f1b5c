package awsconfig

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	"github.com/samber/lo"
)

// describe words a provider's failure by where the credentials come from, since few of the SDK's errors have a type.
func describe(provider aws.CredentialsProvider, err error) *Error {
	var sources []aws.CredentialSource
	if known, ok := provider.(aws.CredentialProviderSource); ok {
		sources = known.ProviderSources()
	}
	from := func(wanted ...aws.CredentialSource) bool { return lo.Some(sources, wanted) }
	e := &Error{cause: err}
	switch operation := lastOperation(err); {
	// A role's failure wraps that of the credentials with which it was to be assumed.
	case operation == "AssumeRole" && answerCode(err) != "":
		e.text = "the AWS profile's role cannot be assumed: " + stsFailure(operation, err)
	case from(aws.CredentialSourceEnvVarsSTSWebIDToken):
		e.text = "the IAM role " + os.Getenv("AWS_ROLE_ARN") + " cannot be assumed through IRSA: " + webIdentityFailure(err)
	case from(aws.CredentialSourceProfileSTSWebIDToken):
		e.text = "the AWS profile's role cannot be assumed: " + webIdentityFailure(err)
	case from(aws.CredentialSourceSSO, aws.CredentialSourceSSOLegacy):
		e.text = ssoFailure(err)
	case from(aws.CredentialSourceLogin):
		e.text = "the AWS login session gave no credentials (run aws login)"
	case from(aws.CredentialSourceProcess):
		e.text = "the AWS profile's credential_process gave no credentials"
	case from(aws.CredentialSourceHTTP):
		e.text = "the Pod Identity agent (or other container credentials endpoint) gave no AWS credentials" + withCode(err)
	case from(aws.CredentialSourceIMDS): // the SDK's last resort
		e.text, e.Unconfigured = "there are no AWS credentials", true
	case from(aws.CredentialSourceSTSAssumeRole):
		e.text = "the AWS profile's role cannot be assumed: " + stsFailure("AssumeRole", err)
	default:
		e.text = "the AWS credentials cannot be used" + withCode(err)
	}
	return e
}

func webIdentityFailure(err error) string {
	if strings.Contains(err.Error(), "failed to retrieve jwt") {
		return "its web identity token file cannot be read"
	}
	text := stsFailure("AssumeRoleWithWebIdentity", err)
	if code := answerCode(err); code == "AccessDenied" || code == "InvalidIdentityToken" {
		text += " (check the role's trust policy and the cluster's OIDC provider)"
	}
	return text
}

func stsFailure(operation string, err error) string {
	if code := answerCode(err); code != "" {
		return "STS answered " + operation + " with " + code
	}
	return "STS gave no usable answer"
}

func ssoFailure(err error) string {
	_, unreachable := errors.AsType[*net.OpError](err)
	switch code := answerCode(err); {
	case unreachable || errors.Is(err, context.DeadlineExceeded):
		return "AWS SSO gave no usable answer"
	case lastOperation(err) == "GetRoleCredentials" && code != "UnauthorizedException":
		return "AWS SSO gave no credentials for the profile's role" + withCode(err)
	default:
		return "the AWS SSO session has expired or is missing (run aws sso login)"
	}
}

// lastOperation names the innermost call in an error, which is the one that failed.
func lastOperation(err error) (name string) {
	for {
		call, ok := errors.AsType[*smithy.OperationError](err)
		if !ok {
			return name
		}
		name, err = call.OperationName, call.Err
	}
}

func answerCode(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

func withCode(err error) string {
	if code := answerCode(err); code != "" {
		return ": it answered " + code
	}
	return ""
}
