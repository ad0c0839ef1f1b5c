package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// An entry without our annotation looks like one that `render` wrote. So the state keeps a digest of each entry
// that the operator wrote, by which it knows the entry again when a tool has dropped the annotation.

func digest(entry *requirements.Entry) string {
	return shortHash(string(entry.Operator) + " " + strings.Join(entry.Types, " "))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Recognize returns the pool with the policies that its lost annotation named, if the entry is the operator's.
func (p Pool) Recognize(written map[string]resolve.WrittenEntry) Pool {
	if record, found := written[p.Name]; found && p.Rendered() && !p.HandedOver && record.Digest == digest(p.Entry) {
		p.Policies, p.AnnotationLost = record.Policies, true
	}
	return p
}

// WrittenEntries returns what the state should record about the operator's entries, by pool. An entry that is
// new to the state was written no earlier than since.
func (p *Planner) WrittenEntries(pools []PoolFacts, before map[string]resolve.WrittenEntry, since time.Time) map[string]resolve.WrittenEntry {
	written := map[string]resolve.WrittenEntry{}
	for _, f := range pools {
		switch record, found := before[f.Pool.Name]; {
		case f.Pool.Managed():
			entry := resolve.WrittenEntry{Digest: digest(f.Pool.Entry), Policies: f.Pool.Policies, Since: since}
			if entry.Digest == record.Digest {
				entry.Since = cmp.Or(record.Since, since)
			}
			written[f.Pool.Name] = entry
		case f.Pool.Entry == nil && found && len(p.governing(f.Pool)) > 0:
			// A deploy has dropped the entry for a moment, which is not worth a write.
			written[f.Pool.Name] = record
		}
	}
	return written
}
