package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// KarpenterCRDs is the folder of the NodePool and NodeClaim CRDs.
func KarpenterCRDs() string { return binPath("crds/karpenter") }

// AWSCRDs is the folder of the EC2NodeClass, CNINode and SecurityGroupPolicy CRDs.
func AWSCRDs() string { return binPath("crds/aws") }

// PolicyCRDs is the folder of our own CRDs.
func PolicyCRDs() string { return Path("config", "crd", "bases") }

// InstallCRDs installs the CRDs in files or folders and waits until they are served.
func (c *Cluster) InstallCRDs(paths ...string) error {
	c.altered = true
	return c.createCRDs(paths)
}

func (c *Cluster) createCRDs(paths []string) error {
	opts, err := readCRDs(paths)
	if err != nil {
		return err
	}
	if err := envtest.CreateCRDs(c.Config, opts.CRDs); err != nil {
		return err
	}
	return envtest.WaitForCRDs(c.Config, opts.CRDs, opts)
}

// RemoveCRDs deletes the CRDs in files or folders, and so their objects, and waits until
// they are no longer served.
func (c *Cluster) RemoveCRDs(ctx context.Context, paths ...string) error {
	c.altered = true
	opts, err := readCRDs(paths)
	if err != nil {
		return err
	}
	return Wait(ctx, func() error {
		var pending error
		for _, crd := range opts.CRDs {
			if err := c.Client.Delete(ctx, crd); !apierrors.IsNotFound(err) {
				pending = cmp.Or(err, fmt.Errorf("CRD %s still exists", crd.Name))
			}
			// The API server goes on serving a kind until its own cache has lost the CRD.
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind}
			if err := c.Client.List(ctx, fixture.ListOf(kind)); !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
				pending = cmp.Or(pending, err, fmt.Errorf("%s is still served", kind.Kind))
			}
		}
		return pending
	})
}

func readCRDs(paths []string) (envtest.CRDInstallOptions, error) {
	opts := envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true, MaxTime: Timeout, PollInterval: pollInterval}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && filepath.Dir(path) == Path("bin", "crds") {
			return opts, errNotInstalled("crds/" + filepath.Base(path))
		}
	}
	err := envtest.ReadCRDFiles(&opts)
	for _, crd := range opts.CRDs {
		crd.Spec.Conversion = nil // Karpenter v1.0 converts from v1beta1 in a webhook, which the lab turns off
	}
	return opts, err
}
