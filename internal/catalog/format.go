package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/text"
)

const (
	// FormatVersion is the version of the stored form that this program writes, and the newest it reads.
	FormatVersion = 1
	// MaxBytes bounds a stored catalogue. It leaves room within a ConfigMap's 1 MiB.
	MaxBytes = 768 << 10

	// maxFacts bounds the tables that a small file can expand to.
	maxFacts = 1_000_000
)

type document struct {
	FormatVersion int             `json:"formatVersion"`
	Bounds        []Bound         `json:"platformBounds"`
	Releases      []storedRelease `json:"releases"`
}

// storedRelease holds only what changed since the release before it. Count guards against a lost link.
type storedRelease struct {
	Version Version        `json:"version"`
	Source  string         `json:"source"`
	Count   int            `json:"instanceTypeCount"`
	Removed []string       `json:"removed,omitempty"`
	Set     map[string]int `json:"set,omitempty"`
}

// Parse reads a stored catalogue.
func Parse(data []byte) (*Catalog, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the catalogue is too large: %d bytes, and the limit is %d", len(data), MaxBytes)
	}
	data = text.Decode(data)
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("the catalogue is truncated or not JSON: %.300w", err)
	}
	if header.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("the catalogue has the newer format %d, and this version of trunkcompat reads up to %d", header.FormatVersion, FormatVersion)
	}
	if header.FormatVersion < 1 {
		return nil, fmt.Errorf("the catalogue lacks \"formatVersion\": %d", FormatVersion)
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, fmt.Errorf("the catalogue is malformed: %.300w", err)
	}
	tables, err := expand(doc.Releases)
	if err != nil {
		return nil, err
	}
	return New(tables, doc.Bounds)
}

func expand(releases []storedRelease) ([]Table, error) {
	var tables []Table
	branches, facts := map[string]int{}, 0
	for i, release := range releases {
		if release.Version == (Version{}) {
			return nil, fmt.Errorf("release number %d has no version", i+1)
		}
		branches = maps.Clone(branches)
		for _, name := range release.Removed {
			delete(branches, name)
		}
		maps.Copy(branches, release.Set)
		if len(branches) != release.Count {
			return nil, fmt.Errorf("release %s should have %d instance types but has %d: part of the catalogue is missing", release.Version, release.Count, len(branches))
		}
		if facts += len(branches); facts > maxFacts {
			return nil, fmt.Errorf("the catalogue is too large: its releases list more than %d instance types between them", maxFacts)
		}
		tables = append(tables, Table{Version: release.Version, Source: release.Source, Branches: branches})
	}
	return tables, nil
}

// Marshal writes the stored form, one fact a line so that an update is easy to review.
func (c *Catalog) Marshal() ([]byte, error) {
	doc := document{FormatVersion: FormatVersion, Bounds: c.bounds}
	var before map[string]int
	for _, table := range c.Tables() {
		release := storedRelease{Version: table.Version, Source: table.Source, Count: len(table.Branches), Set: map[string]int{}}
		release.Removed = lo.Without(slices.Sorted(maps.Keys(before)), lo.Keys(table.Branches)...)
		for name, branches := range table.Branches {
			if was, known := before[name]; !known || was != branches {
				release.Set[name] = branches
			}
		}
		doc.Releases = append(doc.Releases, release)
		before = table.Branches
	}
	data, err := json.MarshalIndent(doc, "", " ")
	return append(data, '\n'), err
}
