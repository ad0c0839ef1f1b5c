// Package docs_test checks the manual.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m, lab.PluginProgram) }

// pages returns the text of every page, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(lab.Path(pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			lab.Must(t, err)
			all[path] = string(text)
		}
	}
	return all
}

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9 _-]`)
)

// anchors names a page's headings as GitHub does.
func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkLeadsSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		if name, _ := filepath.Rel(lab.Path(), path); name != "README.md" && !strings.Contains(all[lab.Path("README.md")], "]("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || (anchor != "" && !slices.Contains(anchors(all[target]), anchor)) {
				t.Errorf("%s links to %s, which does not exist", path, match[1])
			}
		}
	}
}
