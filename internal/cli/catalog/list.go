package catalog

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// releaseList is what "catalog list" prints with -o.
type releaseList struct {
	Catalogs          []string          `json:"catalogs"`
	Releases          []releaseSummary  `json:"releases"`
	PlatformBounds    []catalog.Bound   `json:"platformBounds"`
	KarpenterReleases []catalog.Version `json:"karpenterReleases"`
	SpecsCount        int               `json:"specsCount"`
	SpecsSources      []string          `json:"specsSources"`
}

type releaseSummary struct {
	Version           catalog.Version `json:"version"`
	InstanceTypeCount int             `json:"instanceTypeCount"`
	TrunkingCount     int             `json:"trunkingCount"`
	Catalog           string          `json:"catalog"`
	Source            string          `json:"source"`
}

func newListCommand(e *command.Env, flags *catalogFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the catalogued releases",
		Example: "  kubectl trunkcompat catalog list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			joined, err := readCatalog(cmd.Context(), e, flags)
			if err != nil {
				return err
			}
			list := listReleases(joined)
			return e.Print(list, func() {
				rows := [][]string{{"RELEASE", "TYPES", "WITH A TRUNK", "FROM"}}
				for _, r := range list.Releases {
					rows = append(rows, []string{r.Version.String(), text.Number(r.InstanceTypeCount), text.Number(r.TrunkingCount), text.Escape(r.Catalog)})
				}
				e.Stdout.Table(rows)
				e.Stdout.Printf("\n")
				e.Stdout.Field("Karpenter", fmt.Sprintf("%s, from %s to %s", text.Count(len(list.KarpenterReleases), "release"), list.KarpenterReleases[0], lo.LastOrEmpty(list.KarpenterReleases)))
				e.Stdout.Field("Specs", text.Count(list.SpecsCount, "instance type")+", from "+strings.Join(list.SpecsSources, " and "))
				joined.printOrigins(e.Stdout)
			})
		},
	}
}

func listReleases(joined *joinedCatalog) releaseList {
	list := releaseList{Catalogs: joined.origins, PlatformBounds: joined.Bounds(), SpecsCount: len(joined.Specs().ByType), SpecsSources: joined.Specs().Sources}
	for _, release := range joined.KarpenterReleases() {
		list.KarpenterReleases = append(list.KarpenterReleases, release.Version)
	}
	for _, table := range joined.Tables() {
		summary := releaseSummary{Version: table.Version, InstanceTypeCount: len(table.Branches), Catalog: joined.originOf[table.Version], Source: table.Source}
		summary.TrunkingCount = len(table.Branches) - lo.Count(lo.Values(table.Branches), 0)
		list.Releases = append(list.Releases, summary)
	}
	return list
}
