package command

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// flagsForAnyCluster are those of kubectl's that say nothing about where a cluster is, or how to log in to it.
var flagsForAnyCluster = []string{
	"kubeconfig", "namespace", "request-timeout", "as", "as-group", "as-uid", "as-user-extra", "cache-dir", "disable-compression", "v",
}

// Contexts lists the kubeconfig's contexts.
func (e *Env) Contexts() ([]string, error) {
	raw, err := e.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), nil
}

// FlagForOneCluster names a flag that was given and that cannot hold for several clusters, or returns "".
func (e *Env) FlagForOneCluster() (name string) {
	e.kubeFlags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains(flagsForAnyCluster, f.Name) {
			name = f.Name
		}
	})
	if e.ClusterName != "" {
		return "cluster-name"
	}
	return name
}

// ForContext returns an Env for one of several clusters that are read at once. It shows no progress, names its
// context in its warnings, and calls onStall in place of a warning when a request times out.
func (e *Env) ForContext(name string, onStall func(error)) *Env {
	one, all := genericclioptions.NewConfigFlags(true), e.kube
	one.Context, one.KubeConfig, one.Namespace = &name, all.KubeConfig, all.Namespace
	one.Timeout, one.DisableCompression = all.Timeout, all.DisableCompression
	one.Impersonate, one.ImpersonateGroup = all.Impersonate, all.ImpersonateGroup
	one.ImpersonateUID, one.ImpersonateUserExtra = all.ImpersonateUID, all.ImpersonateUserExtra
	env := *e
	env.kube, env.onStall, env.FindsOperator = one, onStall, *all.Namespace == ""
	return &env
}

// inFleet reports whether the Env comes from ForContext.
func (e *Env) inFleet() bool { return e.onStall != nil }
