package manifest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A pool's requirements are one atomic list. So a patch that sets them drops the entry that was rendered into its base.

const (
	patchAdvice = "use the finished manifest, as in: kustomize build | kubectl trunkcompat render -f -"
	ifAPatch    = "if this is a patch, " + patchAdvice
	// requirementsPointer is requirementsField as a JSON patch writes it.
	requirementsPointer = "/spec/template/spec/requirements"
)

// setsRequirements matches the text of a patch of either kind that sets the whole list.
var setsRequirements = regexp.MustCompile(`(?m)^[^#\n]*(\brequirements"?:|` + requirementsPointer + `["']?\s*([,}#]|$))`)

// RequireWhole fails if the pool is a patch that sets the requirements. A whole pool names its node class's group.
func (p *Pool) RequireWhole() error {
	spec := p.templateSpec()
	if spec.get("requirements") == nil || spec.get("nodeClassRef").get("group").scalar() != "" {
		return nil
	}
	return p.problem(requirementsField, "has requirements but no spec.template.spec.nodeClassRef.group; "+ifAPatch)
}

// checkPatches refuses an operation of a JSON patch, or a kustomization with a patch in it, that sets a pool's requirements.
func (d *document) checkPatches(n *node) error {
	patches := slices.Concat(n.get("patches").items(), n.get("patchesJson6902").items(), n.get("patchesStrategicMerge").items())
	found, _ := lo.Find(patches, patchesPoolRequirements)
	if op := n.get("op").scalar(); op != "" && op != "test" && n.get("path").scalar() == requirementsPointer {
		found = n.get("path")
	}
	if found == nil {
		return nil
	}
	at := d.src.position(found.outerStart())
	return at.Errorf("this patch replaces a NodePool's requirements, and the entry with them; %s", patchAdvice)
}

// patchesPoolRequirements takes a patch's text, or a map of that and its target.
func patchesPoolRequirements(item *node) bool {
	text := item.scalar() + item.get("patch").scalar()
	forPools := item.get("target").get("kind").scalar() == poolKind || strings.Contains(text, poolKind)
	return forPools && setsRequirements.MatchString(text)
}
