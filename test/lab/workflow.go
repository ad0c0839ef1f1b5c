package lab

import (
	"maps"
	"os"
	"slices"

	"sigs.k8s.io/yaml"
)

// WorkflowScripts returns the scripts of a GitHub Actions workflow's steps, in order. Its path is from the repository's root.
func WorkflowScripts(t T, path string) (scripts []string) {
	t.Helper()
	data, err := os.ReadFile(Path(path))
	Must(t, err)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	Must(t, yaml.Unmarshal(data, &workflow))
	for _, job := range slices.Sorted(maps.Keys(workflow.Jobs)) {
		for _, step := range workflow.Jobs[job].Steps {
			if step.Run != "" {
				scripts = append(scripts, step.Run)
			}
		}
	}
	return scripts
}
