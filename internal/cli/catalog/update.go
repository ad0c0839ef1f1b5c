package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/catalog/upstream"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/cli/term"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// catalogUpdate is one run of "catalog update".
type catalogUpdate struct {
	*command.Env
	*catalogFlags
	printOnly, replace bool
	skip               []string
	timeout            time.Duration
}

// updateResult is what "catalog update" prints with -o, unless it prints the manifest.
type updateResult struct {
	Added       []catalog.Version `json:"added"`
	Unavailable []catalog.Version `json:"unavailable"`
	Newest      catalog.Version   `json:"newest"`
	Written     bool              `json:"written"`
}

func newUpdateCommand(e *command.Env, flags *catalogFlags) *cobra.Command {
	u := &catalogUpdate{Env: e, catalogFlags: flags}
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Add new controller releases to the cluster's catalogue",
		Long: `Download the controller releases that the catalogue lacks, and write the result to
the ConfigMap trunkcompat-catalog. The operator picks it up without a restart.

Releases come from the Go module proxy in GOPROXY, which is read from the
environment or from what "go env -w" has saved. Go need not be installed.`,
		Example: `  kubectl trunkcompat catalog update
  kubectl trunkcompat catalog update --print --offline > catalog.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return u.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&u.printOnly, "print", false, "Print the ConfigMap instead of writing it")
	cmd.Flags().BoolVar(&u.replace, "replace", false, "Start afresh if the cluster's ConfigMap cannot be used")
	cmd.Flags().StringSliceVar(&u.skip, "skip", nil, "A `release` not to download; may be repeated")
	cmd.Flags().DurationVar(&u.timeout, "timeout", 10*time.Minute, "How long all the downloads may take")
	return cmd
}

func (u *catalogUpdate) run(ctx context.Context) error {
	joined, err := localCatalog(u.Env, u.catalogFlags)
	if err != nil {
		return err
	}
	store, err := u.openStore()
	if err != nil {
		return err
	}
	if store != nil {
		if _, err := u.addStored(ctx, store, joined); err != nil {
			return err
		}
	}
	result, err := u.download(ctx, joined)
	if err != nil {
		return err
	}
	if u.printOnly {
		object := newCatalogConfigMap(u.Namespace())
		if _, err := putCatalog(object, joined.Catalog); err != nil {
			return err
		}
		u.Output = cmp.Or(u.Output, command.YAML)
		return u.Print(object, nil)
	}
	if result.Written, err = u.save(ctx, store, joined); err != nil {
		return err
	}
	result.Newest = joined.Newest().Version
	return u.Print(result, func() { printUpdateResult(u.Stdout, store, result) })
}

// openStore returns nil if the cluster has no part in this run.
func (u *catalogUpdate) openStore() (*catalogStore, error) {
	store, err := (*catalogStore)(nil), command.ErrOffline
	if !u.offline {
		store, err = newCatalogStore(u.Env)
	}
	switch noCluster := u.offline || errors.Is(err, command.ErrNoCluster); {
	case noCluster && u.printOnly:
		return nil, nil
	case noCluster:
		return nil, fmt.Errorf("%w.\nTo get a manifest instead, pass --print", err)
	default:
		return store, err
	}
}

// addStored fails rather than go on without releases that the cluster may have.
func (u *catalogUpdate) addStored(ctx context.Context, store *catalogStore, joined *joinedCatalog) (*corev1.ConfigMap, error) {
	object, err := store.addTo(ctx, joined)
	switch unusable := errors.Is(err, errUnusableCatalog); {
	case unusable && u.replace:
		return object, nil
	case unusable:
		return nil, fmt.Errorf("%w.\nPass --replace to discard what it holds and start afresh", err)
	case err != nil && u.printOnly:
		return nil, fmt.Errorf("%w.\nPass --offline to leave the cluster's releases out", err)
	default:
		return object, err
	}
}

// download adds the missing releases. It passes over those that the proxy will not serve, and stops at any other error.
func (u *catalogUpdate) download(ctx context.Context, joined *joinedCatalog) (updateResult, error) {
	result := updateResult{Added: []catalog.Version{}, Unavailable: []catalog.Version{}}
	ctx, cancel := context.WithTimeoutCause(ctx, u.timeout, fmt.Errorf("gave up after %s; --timeout allows more", u.timeout))
	defer cancel()

	proxy, missing, err := u.findMissing(ctx, joined.Catalog)
	if err != nil {
		return result, err
	}
	for i, version := range missing {
		u.Stderr.Progress("[%d/%d] %s: downloading", i+1, len(missing), version)
		table, err := proxy.Table(ctx, version)
		if err == nil {
			joined.Catalog, err = upstream.Add(joined.Catalog, table)
		}
		switch {
		case err == nil:
			u.Stderr.Printf("[%d/%d] %s: %s\n", i+1, len(missing), version, text.Count(len(table.Branches), "instance type"))
			result.Added = append(result.Added, version)
		case errors.Is(err, upstream.ErrUnavailable):
			u.Warnf("leaving out %s: %v", version, err)
			result.Unavailable = append(result.Unavailable, version)
		default:
			return result, fmt.Errorf("release %s: %w.\nNothing was written. To go on without that release, pass --skip %s", version, err, version)
		}
	}
	return result, nil
}

func (u *catalogUpdate) findMissing(ctx context.Context, known *catalog.Catalog) (*upstream.Client, []catalog.Version, error) {
	var skipped []string
	for _, typed := range u.skip {
		version, err := command.ParseVersion(typed)
		if err != nil {
			return nil, nil, fmt.Errorf("--skip: %w", err)
		}
		skipped = append(skipped, string(version))
	}
	settings, err := upstream.LoadSettings(ctx)
	if err != nil {
		return nil, nil, err
	}
	proxy, err := upstream.NewClient(settings)
	if err != nil {
		return nil, nil, err
	}
	u.Stderr.Printf("Asking %s for the controller's releases\n", text.Escape(proxy.String()))
	tags, err := proxy.Tags(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the releases of %s: %w", upstream.Module, err)
	}
	missing := upstream.Missing(known, slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(skipped, tag) }))
	if len(known.Releases())+len(missing) > catalog.MaxReleases {
		return nil, nil, fmt.Errorf("the proxy lists %d more releases, and a catalogue holds at most %d", len(missing), catalog.MaxReleases)
	}
	return proxy, missing, nil
}

// save reads the ConfigMap once more, to keep what someone else has added during the downloads. It
// writes even if nothing was downloaded, since the operator's built-in catalogue may be older than ours.
func (u *catalogUpdate) save(ctx context.Context, store *catalogStore, joined *joinedCatalog) (written bool, err error) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() error {
		object, err := u.addStored(ctx, store, joined)
		if err != nil {
			return err
		}
		if written, err = putCatalog(object, joined.Catalog); err != nil || !written {
			return err
		}
		return store.write(ctx, object)
	})
	return written, err
}

func printUpdateResult(out *term.Printer, store *catalogStore, result updateResult) {
	name := text.Escape(store.String())
	if result.Written {
		out.Printf("Wrote the %s with %s. The newest is %s.\n", name, text.Count(len(result.Added), "new release"), result.Newest)
	} else {
		out.Printf("The %s is unchanged. Its newest release is %s.\n", name, result.Newest)
	}
	if n := len(result.Unavailable); n > 0 {
		out.Printf("%s could not be downloaded; the next update tries again.\n", out.Warn(text.Count(n, "listed release")))
	}
}
