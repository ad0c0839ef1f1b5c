package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// A pool's requirements are one atomic list. So a patch that sets them drops the entry that was rendered into its base.

const (
	patchAdvice = "use the finished manifest, as in: kustomize build | kubectl trunkcompat render -f -"
	// requirementsPointer is requirementsField as a JSON patch writes it.
	requirementsPointer = "/spec/template/spec/requirements"
)

// setsRequirements matches the text of a patch of either kind that sets the whole list.
var setsRequirements = regexp.MustCompile(`(?m)^[^#\n]*(\brequirements"?:|` + requirementsPointer + `["']?\s*([,}#]|$))`)

// RequireWhole fails if the pool is a patch that sets the requirements. A whole pool names its node class's group.
func (p *Pool) RequireWhole() error {
	spec := p.templateSpec()
	if spec.get("requirements") != nil && spec.get("nodeClassRef").get("group").scalar() == "" {
		return p.problem(requirementsField, "has requirements but no spec.template.spec.nodeClassRef.group; if this is a patch, %s", patchAdvice)
	}
	return nil
}

// checkPatches refuses an operation of a JSON patch, or a kustomization with a patch in it, that sets a pool's requirements.
func (d *document) checkPatches(n *node) error {
	found := inlinePatch(n)
	if op := n.get("op").scalar(); op != "" && op != "test" && n.get("path").scalar() == requirementsPointer {
		found = n.get("path")
	}
	if found == nil {
		return nil
	}
	return d.src.position(found.outerStart()).Errorf("this patch replaces a NodePool's requirements, and the entry with them; %s", patchAdvice)
}

// inlinePatch returns a kustomization's first patch that sets a pool's requirements, if it has one.
func inlinePatch(kustomization *node) *node {
	for _, field := range [...]string{"patches", "patchesJson6902", "patchesStrategicMerge"} {
		items := kustomization.get(field).items()
		if i := slices.IndexFunc(items, patchesPoolRequirements); i >= 0 {
			return items[i]
		}
	}
	return nil
}

// patchesPoolRequirements takes a patch's text, or a map of that and its target.
func patchesPoolRequirements(item *node) bool {
	text := item.scalar() + item.get("patch").scalar()
	forPools := item.get("target").get("kind").scalar() == poolKind || strings.Contains(text, poolKind)
	return forPools && setsRequirements.MatchString(text)
}
