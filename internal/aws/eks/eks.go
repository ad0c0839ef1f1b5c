// Package eks asks AWS which platform a cluster is on.
package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awseks "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/smithy-go"

	"github.com/trunkcompat/trunkcompat/internal/aws/awsconfig"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// Client calls eks:DescribeCluster, with the settings from the SDK's standard sources. It is not safe
// for concurrent use.
type Client struct {
	// Timeout is awsconfig.DefaultTimeout if zero.
	Timeout time.Duration
	// Region, if set, wins over the SDK's settings.
	Region string
	// Host, if set, is the API server that the answer should be about.
	Host string

	api *awseks.Client
}

// Platform returns a cluster's platform. nodesRegion is used when the SDK's settings name no region.
// An answer that is incomplete, or maps to nothing as on Outposts, is an error. The error's text stays
// the same while its cause does, so that it can stand in a status without causing writes.
func (c *Client) Platform(ctx context.Context, cluster, nodesRegion string) (catalog.Platform, error) {
	if err := c.connect(ctx, nodesRegion); err != nil {
		return catalog.Platform{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, awsconfig.DefaultTimeout))
	defer cancel()
	answer, err := c.api.DescribeCluster(ctx, &awseks.DescribeClusterInput{Name: &cluster})
	if err != nil {
		return catalog.Platform{}, callError{err}
	}
	if answer.Cluster == nil || aws.ToString(answer.Cluster.Version) == "" || aws.ToString(answer.Cluster.PlatformVersion) == "" {
		return catalog.Platform{}, errors.New("DescribeCluster returned no version or no platform version")
	}
	if err := awsconfig.CheckEndpoint(c.Host, aws.ToString(answer.Cluster.Endpoint)); err != nil {
		return catalog.Platform{}, err
	}
	platform := catalog.Platform{KubernetesVersion: *answer.Cluster.Version, PlatformVersion: *answer.Cluster.PlatformVersion}
	if err := platform.Validate(); err != nil {
		return catalog.Platform{}, fmt.Errorf("DescribeCluster's answer maps to no controller: %w", err)
	}
	return platform, nil
}

func (c *Client) connect(ctx context.Context, nodesRegion string) error {
	if c.api != nil {
		return nil
	}
	settings, err := awsconfig.Load(ctx, nodesRegion)
	if err != nil {
		return err
	}
	if settings.Region = cmp.Or(c.Region, settings.Region); settings.Region == "" {
		return errors.New("no node's label names the region: set AWS_REGION")
	}
	c.api = awseks.NewFromConfig(settings)
	return nil
}

// callError leaves out request IDs, addresses and attempt counts. Unwrap has them, for the log.
type callError struct{ cause error }

func (e callError) Unwrap() error { return e.cause }

func (e callError) Error() string {
	if cause, ok := awsconfig.Cause(e.cause); ok {
		return cause.Error()
	}
	switch fromAWS, answered := errors.AsType[smithy.APIError](e.cause); {
	case answered:
		return "DescribeCluster failed with " + fromAWS.ErrorCode()
	case errors.Is(e.cause, context.DeadlineExceeded):
		return "DescribeCluster timed out"
	default:
		return "DescribeCluster could not reach AWS"
	}
}
