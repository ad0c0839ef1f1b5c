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

// writtenEntry returns what the state should record about a pool's entry, or the zero WrittenEntry.
func writtenEntry(pool Pool, policy EffectivePolicy, before resolve.WrittenEntry, since time.Time) resolve.WrittenEntry {
	switch {
	case pool.Managed():
		entry := resolve.WrittenEntry{Digest: digest(pool.Entry), Policies: pool.Policies, Since: since}
		if entry.Digest == before.Digest {
			entry.Since = cmp.Or(before.Since, since)
		}
		return entry
	case pool.Entry == nil && policy.Enforced():
		return before // a deploy has dropped the entry for a moment, which is not worth a write
	default:
		return resolve.WrittenEntry{}
	}
}
