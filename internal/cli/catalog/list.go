package catalog

import (
	"github.com/spf13/cobra"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cli/command"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// releaseList is what "catalog list" prints with -o.
type releaseList struct {
	Catalogs       []string         `json:"catalogs"`
	Releases       []releaseSummary `json:"releases"`
	PlatformBounds []catalog.Bound  `json:"platformBounds"`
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
				joined.printOrigins(e.Stdout)
			})
		},
	}
}

func listReleases(joined *joinedCatalog) releaseList {
	list := releaseList{Catalogs: joined.origins, PlatformBounds: joined.Bounds()}
	for _, table := range joined.Tables() {
		summary := releaseSummary{Version: table.Version, InstanceTypeCount: len(table.Branches), Catalog: joined.originOf[table.Version], Source: table.Source}
		summary.TrunkingCount = len(table.Branches) - lo.Count(lo.Values(table.Branches), 0)
		list.Releases = append(list.Releases, summary)
	}
	return list
}
