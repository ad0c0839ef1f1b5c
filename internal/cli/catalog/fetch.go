package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/aws/awsfacts"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/catalog/upstream"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// fetch adds the missing releases to the catalogue, and returns the specs that EC2 gave if those were asked for.
// Only what the user came for can fail it: reports alone depend on Karpenter's table, and --specs needs no proxy.
func (u *catalogUpdate) fetch(ctx context.Context, store *catalogStore, joined *joinedCatalog) (result updateResult, specs catalog.Specs, err error) {
	skipped, err := lo.MapErr(u.skip, func(typed string, _ int) (string, error) {
		version, err := command.ParseVersion(typed)
		return string(version), err
	})
	if err != nil {
		return result, specs, fmt.Errorf("--skip: %w", err)
	}
	limited, cancel := context.WithTimeoutCause(ctx, u.timeout, fmt.Errorf("gave up after %s; --timeout allows more", u.timeout))
	defer cancel()
	if u.specs {
		if specs, err = u.describeTypes(limited, store); err != nil {
			return result, specs, fmt.Errorf("cannot read the specs: %w.\nNothing was written", err)
		}
		result.SpecsCount = len(specs.ByType)
	}
	controller, karpenter := newDownload(u.Env, upstream.Controller, "the controller"), newDownload(u.Env, upstream.Karpenter, "Karpenter")
	if err := controller.run(limited, joined, skipped); err != nil && !u.specs {
		if controller.failed != "" {
			err = fmt.Errorf("%w.\nNothing was written. To go on without that release, pass --skip %s", err, controller.failed)
		}
		return result, specs, err
	} else if err != nil {
		u.Warnf("going on without further releases: %v", err)
	} else if err := karpenter.run(limited, joined, nil); err != nil {
		u.Warnf("going on without further releases of Karpenter: %v", err)
	}
	result.Added, result.Unavailable, result.AddedKarpenter, result.UnavailableKarpenter = controller.added, controller.unavailable, karpenter.added, karpenter.unavailable
	return result, specs, ctx.Err()
}

func (u *catalogUpdate) describeTypes(ctx context.Context, store *catalogStore) (catalog.Specs, error) {
	var options awsfacts.Options
	if store != nil {
		options.NodesRegion = store.Region(ctx)
	}
	client, err := awsfacts.Connect(ctx, options)
	if err != nil {
		return catalog.Specs{}, err
	}
	u.Stderr.Printf("Asking EC2 for the instance types of %s\n", text.Escape(client.Region))
	return client.Specs(ctx, func(described int) { u.Stderr.Progress("Described %s", text.Count(described, "instance type")) })
}

// download adds one module's missing releases.
type download struct {
	*command.Env
	module             upstream.Module
	whose              string
	added, unavailable []catalog.Version
	// failed is the release at which it stopped, if it stopped at one.
	failed string
}

func newDownload(e *command.Env, module upstream.Module, whose string) *download {
	return &download{Env: e, module: module, whose: whose, added: []catalog.Version{}, unavailable: []catalog.Version{}}
}

// run passes over the releases that the proxy will not serve, and stops at any other error.
func (d *download) run(ctx context.Context, joined *joinedCatalog, skipped []string) error {
	settings, err := upstream.LoadSettings(ctx)
	if err != nil {
		return err
	}
	proxy, err := upstream.NewClient(settings, d.module)
	if err != nil {
		return err
	}
	d.Stderr.Printf("Asking %s for %s's releases\n", text.Escape(proxy.String()), d.whose)
	tags, err := proxy.Tags(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the releases of %s: %w", d.module.Path, err)
	}
	missing := d.module.Missing(joined.Catalog, lo.Without(tags, skipped...))
	if len(d.module.Releases(joined.Catalog))+len(missing) > catalog.MaxReleases {
		return fmt.Errorf("the proxy lists %d more releases, and a catalogue holds at most %d", len(missing), catalog.MaxReleases)
	}
	for i, version := range missing {
		d.Stderr.Progress("[%d/%d] %s: downloading", i+1, len(missing), version)
		release, err := proxy.Download(ctx, version)
		var larger *catalog.Catalog
		if err == nil {
			larger, err = d.module.Add(joined.Catalog, release)
		}
		switch {
		case err == nil:
			d.Stderr.Printf("[%d/%d] %s: %s\n", i+1, len(missing), version, text.Count(len(release.Branches), "instance type"))
			joined.Catalog, d.added = larger, append(d.added, version)
		case errors.Is(err, upstream.ErrUnavailable):
			d.Warnf("leaving out %s: %v", version, err)
			d.unavailable = append(d.unavailable, version)
		default:
			d.failed = version.String()
			return fmt.Errorf("release %s: %w", version, err)
		}
	}
	return nil
}
