package cache

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// failoverGrace keeps an operator's claim alive while one of its replicas takes over from another.
const failoverGrace = 10 * time.Second

// OlderOperator returns the namespace of a live operator whose Lease is older than the one in namespace, or "".
// An operator without a Lease counts as the youngest.
func (c *Cache) OlderOperator(namespace string, now time.Time) string {
	live := slices.DeleteFunc(c.Leases.All(), func(lease kube.Lease) bool {
		return lease.Namespace != namespace && now.After(lease.Expires.Add(failoverGrace))
	})
	slices.SortFunc(live, func(a, b kube.Lease) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Namespace, b.Namespace))
	})
	if len(live) == 0 || live[0].Namespace == namespace {
		return ""
	}
	return live[0].Namespace
}
