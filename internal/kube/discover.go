package kube

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var eksServerVersion = regexp.MustCompile(`^v(1\.\d{1,4})\.\d+-eks-`)

// ServerMinor returns the Kubernetes version, such as 1.34, of an EKS API server, and "" for any other.
func (c *Client) ServerMinor(ctx context.Context) (string, error) {
	info, err := c.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return "", err
	}
	return lo.NthOrEmpty(eksServerVersion.FindStringSubmatch(info.GitVersion), 1), nil
}

// ClusterName finds the cluster's name in EKS, from a CNINode's tags or from Karpenter's settings.
func (c *Client) ClusterName(ctx context.Context) (string, error) {
	var cause error
	for _, find := range []func(context.Context) (string, error){c.nameFromCNINodes, c.nameFromKarpenter} {
		name, err := find(ctx)
		if name != "" {
			return name, nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			cause = err
		}
	}
	if cause != nil {
		return "", fmt.Errorf("the cluster's name could not be discovered (%w): set --cluster-name", cause)
	}
	return "", errors.New("neither a CNINode nor Karpenter's Deployment names the cluster: set --cluster-name")
}

func (c *Client) nameFromCNINodes(ctx context.Context) (string, error) {
	list, err := c.Dynamic.Resource(CNINodes).List(ctx, metav1.ListOptions{Limit: 50})
	if err != nil {
		return "", err
	}
	for _, item := range list.Items {
		if name, _, _ := unstructured.NestedString(item.Object, "spec", "tags", "cluster.k8s.amazonaws.com/name"); name != "" {
			return name, nil
		}
	}
	return "", nil
}

func (c *Client) nameFromKarpenter(ctx context.Context) (string, error) {
	deployments, err := c.KarpenterDeployments(ctx)
	for _, deployment := range deployments {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			for _, variable := range container.Env {
				if variable.Name == "CLUSTER_NAME" && variable.Value != "" {
					return variable.Value, nil
				}
			}
		}
	}
	return "", err
}
