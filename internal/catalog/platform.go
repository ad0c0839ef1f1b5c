package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Platform is an EKS platform, such as 1.34 eks.9. Without AWS only the Kubernetes version is known.
type Platform struct {
	KubernetesVersion string `json:"kubernetesVersion"`
	PlatformVersion   string `json:"platformVersion,omitempty"`
}

var (
	kubernetesVersionForm = regexp.MustCompile(`^1\.\d{1,4}$`)
	platformVersionForm   = regexp.MustCompile(`^eks\.\d{1,6}$`)
)

// Validate refuses what cannot be ordered among platforms, such as an Outposts version.
func (p Platform) Validate() error {
	if !kubernetesVersionForm.MatchString(p.KubernetesVersion) {
		return fmt.Errorf("%.40q is not a Kubernetes version such as 1.34", p.KubernetesVersion)
	}
	if p.Complete() && !platformVersionForm.MatchString(p.PlatformVersion) {
		return fmt.Errorf("%.40q is not a platform version such as eks.9", p.PlatformVersion)
	}
	return nil
}

// Known reports whether at least the Kubernetes version is known.
func (p Platform) Known() bool { return p.KubernetesVersion != "" }

// Complete reports whether the platform version is known too.
func (p Platform) Complete() bool { return p.PlatformVersion != "" }

// Compare orders platforms by age. Within a Kubernetes version, an incomplete one equals any other.
func (p Platform) Compare(other Platform) int {
	if order := cmp.Compare(p.minor(), other.minor()); order != 0 || !p.Complete() || !other.Complete() {
		return order
	}
	return cmp.Compare(p.number(), other.number())
}

// Follows reports whether p is certainly first, or a later platform of the same Kubernetes version.
func (p Platform) Follows(first Platform) bool {
	return p.minor() == first.minor() && max(p.number(), 1) >= first.number()
}

func (p Platform) String() string {
	return strings.TrimSpace(p.KubernetesVersion + " " + p.PlatformVersion)
}

func (p Platform) minor() int  { return number(strings.TrimPrefix(p.KubernetesVersion, "1.")) }
func (p Platform) number() int { return number(strings.TrimPrefix(p.PlatformVersion, "eks.")) }

// Bound says that platforms run at least some controller version: each of From, the later platforms
// of its Kubernetes version, and every Kubernetes version after the last one listed.
type Bound struct {
	AtLeast Version    `json:"atLeast"`
	Basis   string     `json:"basis"`
	From    []Platform `json:"from"`
}

func (b Bound) covers(p Platform) bool {
	laterThanAll := len(b.From) > 0 && lo.EveryBy(b.From, func(first Platform) bool { return p.minor() > first.minor() })
	return laterThanAll || slices.ContainsFunc(b.From, p.Follows)
}

// LowerBound returns the highest bound that holds for a platform.
func (c *Catalog) LowerBound(p Platform) (highest Bound, found bool) {
	holding := lo.Filter(c.facts.Bounds, func(bound Bound, _ int) bool { return bound.covers(p) })
	return lo.MaxBy(holding, func(a, b Bound) bool { return a.AtLeast.Compare(b.AtLeast) > 0 }), len(holding) > 0
}
