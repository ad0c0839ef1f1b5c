// Package awsauth tells a failure of the AWS credentials from a failure of the call that needed them. The SDK
// reports both as the call's. The manager links it, so it imports no service's SDK.
package awsauth

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
)

// Error says why there are no usable credentials. Its text stays the same while its cause does, so that it
// can stand in a status. Unwrap has the request IDs and addresses.
type Error struct {
	// Unconfigured says that nothing was set up, as opposed to something that does not work.
	Unconfigured bool

	text  string
	cause error
}

func (e *Error) Error() string { return e.text }

func (e *Error) Unwrap() error { return e.cause }

// RetryableError keeps a call from repeating the retries that the credentials' source has had already.
func (e *Error) RetryableError() bool { return false }

// Load is the SDK's LoadDefaultConfig, with credentials whose failures Cause can find.
func Load(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return settings, err
	}
	provider := settings.Credentials
	settings.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err != nil {
			return credentials, describe(provider, err)
		}
		return credentials, nil
	})
	return settings, nil
}

// refusals are the codes with which services refuse the credentials themselves, whatever the action.
var refusals = []string{"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException", "AuthFailure"}

// Cause returns what was wrong with the credentials of a failed call, if they are to blame.
func Cause(err error) (*Error, bool) {
	if cause, ok := errors.AsType[*Error](err); ok {
		return cause, true
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(refusals, answer.ErrorCode()) {
		return &Error{text: "AWS refuses the credentials with " + answer.ErrorCode() + " (renew them)", cause: err}, true
	}
	return nil, false
}
