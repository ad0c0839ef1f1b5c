package lab_test

import (
	"slices"
	"testing"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// failedTest looks to the lab like a test that has failed.
type failedTest struct{ *testing.T }

func (failedTest) Failed() bool        { return true }
func (failedTest) Logf(string, ...any) {}

func TestAClusterIsHandedOnOnlyEmptyAndAfterAPass(t *testing.T) {
	var dirs []string
	use := func(name string, as func(*testing.T) lab.T) {
		t.Run(name, func(t *testing.T) {
			l := lab.New(as(t), lab.Options{Operator: true})
			dirs = append(dirs, l.Dir)
			// Anything that an earlier use had left would be in the way.
			lab.Must(t, l.Create(t.Context(), lab.Policy(), lab.State(""), lab.NewPool("web").Object(), fixture.Node{Name: "n", InstanceType: "m5.large"}.Object()))
			l.InstallWebhook(nil)
		})
	}
	passing := func(t *testing.T) lab.T { return t }
	use("passes", passing)
	use("fails", func(t *testing.T) lab.T { return failedTest{t} })
	use("comes after the failure", passing)
	if len(slices.Compact(slices.Clone(dirs))) != 2 || dirs[0] != dirs[1] {
		t.Errorf("want one cluster until the failure and then another, got %v", dirs)
	}
}
