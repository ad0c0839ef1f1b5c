package gitops_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// starving is an edit after which the entry for lab.BeforeR8a leaves a pool nothing.
func starving(pool fixture.NodePool) fixture.NodePool {
	pool.Requirements = []fixture.Requirement{fixture.In(fixture.FamilyLabel, "r8a")}
	return pool
}

func expectOwners(t *testing.T, pool lab.Pool, want ...string) {
	t.Helper()
	if got := pool.ListOwners(); !slices.Equal(got, want) || pool.WeOwnFields() {
		t.Errorf("version %s of %s has the managers %v, and its list %v; want %v", pool.GetResourceVersion(), pool.GetName(), pool.GetManagedFields(), got, want)
	}
}

func hasOurAnnotation(pool lab.Pool) bool {
	_, policies := pool.GetAnnotations()[v1alpha1.PoliciesAnnotation]
	_, revision := pool.GetAnnotations()[v1alpha1.RevisionAnnotation]
	return policies || revision
}

func sameButForTimes(a, b lab.Pool) bool {
	return cmp.Equal(a.Object, b.Object, cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "time" || key == "resourceVersion" }))
}

func TestRepeatedDeploysThroughTheWebhook(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	history := l.Record()

	withEachTool(t, "steady", func(t *testing.T, d tool) {
		for range d.repeats() {
			d.deploy(t, l, d.pool())
		}
		history.Expect(t, d.name, lab.Narrow)
		versions := history.Versions(t, d.name)
		if lab.Kubernetes.Is("v1.30") { // it stores a write that moves only a time in managedFields
			versions = slices.CompactFunc(slices.Clone(versions), sameButForTimes)
		}
		if len(versions) > 1 {
			t.Errorf("a repeated deploy was stored:\n%s", cmp.Diff(versions[0].Object, versions[1].Object))
		}
	})
	if action, err := fluxSync(t, l, flux.pool().Object()); action != ssa.UnchangedAction {
		t.Errorf("Flux finds the pool %s: %v", action, err)
	}

	var upgrade sync.Once
	withEachTool(t, "across a version change", func(t *testing.T, d tool) {
		for i := range d.repeats() {
			d.deploy(t, l, d.pool())
			if i == d.repeats()/2 {
				upgrade.Do(func() { l.Announce(lab.WithR8a) })
			}
		}
		l.WaitEntry(t, d.name, lab.Wide)
		d.deploy(t, l, d.pool())
		history.Expect(t, d.name, lab.Narrow, lab.Wide)
	})
	l.WaitHealthy(lab.WithR8a)

	l.Announce(lab.BeforeR8a)
	withEachTool(t, "refresh", func(t *testing.T, d tool) {
		if pool := l.WaitEntry(t, d.name, lab.Narrow); pool.GetAnnotations()[v1alpha1.RevisionAnnotation] == "" {
			t.Errorf("the entry changed without a revision: %v", pool.GetAnnotations())
		}
	})

	lab.Must(t, l.Client.Delete(t.Context(), lab.Policy()))
	withEachTool(t, "removal", func(t *testing.T, d tool) {
		l.WaitPool(t, d.name, func(pool lab.Pool) bool { return pool.Entry() == lab.None && !hasOurAnnotation(pool) })
		d.deploy(t, l, d.pool())
		history.Expect(t, d.name, lab.Narrow, lab.Wide, lab.Narrow, lab.None)
		for _, version := range history.Versions(t, d.name) {
			expectOwners(t, version, d.manager)
		}
	})
}

func TestDeployKeepsTheEntryWhenThereIsNoPlan(t *testing.T) {
	for _, c := range []struct {
		name   string
		freeze func(*testing.T, *lab.Lab)
	}{
		{"the version is unknown", func(_ *testing.T, l *lab.Lab) {
			l.EditPolicy(`{"controllerVersion": null}`)
			l.WaitReason(v1alpha1.ReasonVersionUnknown)
		}},
		{"the state is unreadable", func(t *testing.T, l *lab.Lab) {
			lab.Must(t, l.Client.Update(t.Context(), lab.State(lab.NewerState)))
			l.WaitReason(v1alpha1.ReasonStateUnreadable)
			l.EditPolicy(`{"controllerVersion": "` + lab.WithR8a + `"}`)
			l.WaitVersion(lab.WithR8a)
		}},
		{"the policy is suspended", func(_ *testing.T, l *lab.Lab) {
			l.EditPolicy(`{"suspend": true, "controllerVersion": "` + lab.WithR8a + `"}`)
			l.WaitVersion(lab.WithR8a)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := lab.New(t, lab.Options{Operator: true})
			l.StartWithWebhook()
			policy := lab.Policy()
			policy.Spec.ControllerVersion = lab.BeforeR8a
			lab.Must(t, l.Create(t.Context(), policy))
			l.WaitReason(v1alpha1.ReasonNoNodePoolsSelected)
			history := l.Record()
			deployAll(t, l, "create")
			c.freeze(t, l)

			withEachTool(t, "deploy", func(t *testing.T, d tool) {
				d.deploy(t, l, d.pool())
				edited := d.pool()
				edited.Requirements = append(edited.Requirements, fixture.In(corev1.LabelOSStable, "linux"))
				d.deploy(t, l, edited)
				history.Expect(t, d.name, lab.Narrow, lab.Narrow)

				d.deploy(t, l, starving(d.pool()))
				for _, pool := range history.Versions(t, d.name) {
					list := fixture.Requirements(pool.Unstructured)
					if !slices.Contains(list[0].Values, "m5") && pool.Entry() != lab.None && !slices.Contains(list[len(list)-1].Values, "r8a.xlarge") {
						t.Errorf("the entry was left to starve the pool: %v", list)
					}
				}
			})
		})
	}
}

func TestStarvingEditNeverKeepsTheEntry(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	history := l.Record()
	withEachTool(t, "deploy", func(t *testing.T, d tool) {
		d.deploy(t, l, d.pool())
		d.deploy(t, l, starving(d.pool()))
		history.Expect(t, d.name, lab.Narrow, lab.None)
	})
	l.WaitReason(v1alpha1.ReasonBlocked)

	// Unlike a deploy, an edit in place arrives with the entry.
	lab.Must(t, l.Create(t.Context(), lab.NewPool("edited").Object()))
	kubectl(t, l, "patch", "nodepool", "edited", "--type=json", "-p", `[{"op": "remove", "path": "/spec/template/spec/requirements/0/values/0"}]`)
	history.Expect(t, "edited", lab.Narrow, lab.None)
}

func TestWebhookOutOfReach(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	replica := l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	deployAll(t, l, "create")
	l.WaitHealthy(lab.BeforeR8a)

	l.Service.Route("")
	withEachTool(t, "unreachable", func(t *testing.T, d tool) {
		d.deploy(t, l, d.pool())
		l.WaitEntry(t, d.name, lab.Narrow)
	})
	l.WaitReason(v1alpha1.ReasonProtected, lab.WebhookTrouble)

	// The next leader has no pool to write, and says so all the same.
	l.WaitSaved("the webhook's trouble", func(state resolve.State) bool { return state.Problems.WebhookDown })
	lab.Must(t, replica.Stop())
	l.EditPolicy(`{"interval":"20m"}`)
	replica = l.StartReplica()
	l.WaitReason(v1alpha1.ReasonProtected, lab.WebhookTrouble)

	l.Serve(replica)
	history := l.Record()
	l.WaitHealthy(lab.BeforeR8a)
	withEachTool(t, "back", func(t *testing.T, d tool) {
		d.deploy(t, l, d.pool())
		history.Expect(t, d.name, lab.Narrow)
	})

	lab.Must(t, replica.Stop())
	withEachTool(t, "operator down", func(t *testing.T, d tool) {
		d.deploy(t, l, d.pool())
		if d.name == helm.name && lab.Helm.Is("v3") { // it sends nothing when the manifest has not changed
			history.Expect(t, d.name, lab.Narrow)
			return
		}
		history.Expect(t, d.name, lab.Narrow, lab.None)
	})
	l.Serve(l.StartReplica())
	withEachTool(t, "operator up", func(t *testing.T, d tool) { l.WaitEntry(t, d.name, lab.Narrow) })
}

// rendered adds an entry as `kubectl trunkcompat render` does: marked, and without the annotation.
func rendered(pool fixture.NodePool, types ...string) fixture.NodePool {
	pool.Requirements = append(pool.Requirements, fixture.In(corev1.LabelInstanceTypeStable, append([]string{requirements.Marker}, types...)...))
	return pool
}

func TestRenderedEntry(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.WithR8a)
	history := l.Record()
	expectAsWritten := func(t *testing.T, want fixture.NodePool) {
		t.Helper()
		pool := l.Pool(t, want.Name)
		if diff := cmp.Diff(want.Requirements, fixture.Requirements(pool.Unstructured)); diff != "" || hasOurAnnotation(pool) {
			t.Errorf("the rendered pool has the annotations %v and these changes:\n%s", pool.GetAnnotations(), diff)
		}
	}
	safe := func(d tool) fixture.NodePool { return rendered(d.pool(), "c5.large", "m5.large") }
	unsafe := func(d tool) fixture.NodePool { return rendered(d.pool(), "m5.large", "r8a.xlarge") }

	withEachTool(t, "left alone while safe", func(t *testing.T, d tool) {
		d.deploy(t, l, unsafe(d))
		expectAsWritten(t, unsafe(d))
	})
	l.WaitStatus(t, func(s lab.Status) bool { return int(s.ProtectedNodePoolCount) == len(tools) })

	l.Announce(lab.BeforeR8a)
	withEachTool(t, "taken over when not", func(t *testing.T, d tool) {
		l.WaitEntry(t, d.name, lab.Narrow)
		d.deploy(t, l, unsafe(d))
		history.Expect(t, d.name, lab.Wide, lab.Narrow)
	})

	withEachTool(t, "given back when rendered again", func(t *testing.T, d tool) {
		d.deploy(t, l, safe(d))
		expectAsWritten(t, safe(d))
		history.Expect(t, d.name, lab.Wide, lab.Narrow, lab.Narrow)
	})

	t.Run("given back by hand to a tool that only patches", func(t *testing.T) {
		d := tool{name: "helm-client-side", run: helmUpgrade(lab.ClientSide()...)}
		d.deploy(t, l, d.pool())
		kubectl(t, l, "annotate", "nodepool", d.name, v1alpha1.PoliciesAnnotation+"-")
		d.deploy(t, l, safe(d))
		// The webhook leaves the annotation blank, and the leader then removes it.
		lab.Eventually(t, func() error {
			if pool := l.Pool(t, d.name); hasOurAnnotation(pool) {
				return fmt.Errorf("the pool has the annotations %v", pool.GetAnnotations())
			}
			return nil
		})
		expectAsWritten(t, safe(d))
	})
}

func TestChangeOfTool(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	l.Enforce(lab.BeforeR8a)
	history := l.Record()
	for _, c := range []struct {
		name     string
		from, to tool
		// first is the one deploy that takes the list over.
		first tool
	}{
		{"to-server-side", clientSide, serverSide, tool{run: kubectlApply("--server-side", "--force-conflicts")}},
		{"to-helm", clientSide, helm, tool{run: helmUpgrade("--take-ownership", "--force-conflicts")}},
		{"to-flux", serverSide, flux, flux},
	} {
		t.Run(c.name, func(t *testing.T) {
			pool := lab.NewPool(c.name)
			c.from.deploy(t, l, pool)
			c.first.deploy(t, l, pool)
			c.to.deploy(t, l, pool)
			history.Expect(t, pool.Name, lab.Narrow)
			expectOwners(t, l.Pool(t, pool.Name), c.to.manager)
		})
	}

	t.Run("server-side conflicts with client-side unless it forces", func(t *testing.T) {
		pool := lab.NewPool("unforced")
		clientSide.deploy(t, l, pool)
		if err := serverSide.run(t, l, pool.Object()); err == nil || !strings.Contains(err.Error(), "conflict") {
			t.Errorf("the server-side apply: %v", err)
		}
	})

	t.Run("a second applier conflicts unless it forces", func(t *testing.T) {
		pool := lab.NewPool("two-appliers")
		serverSide.deploy(t, l, pool)
		if err := kubectlApply("--server-side", "--field-manager=other")(t, l, pool.Object()); err == nil || !strings.Contains(err.Error(), "conflict") {
			t.Errorf("the second apply: %v", err)
		}
	})

	t.Run("replace", func(t *testing.T) {
		pool := lab.NewPool("replaced")
		clientSide.deploy(t, l, pool)
		replacement := pool.Object()
		replacement.SetResourceVersion(l.Pool(t, pool.Name).GetResourceVersion())
		lab.Must(t, l.Client.Update(t.Context(), replacement, client.FieldOwner("kubectl-replace")))
		history.Expect(t, pool.Name, lab.Narrow)
	})
}

// Helm shares the list with the tool that it adopted the pool from. Once the stored list differs from
// the chart's, that forgotten owner would make every upgrade fail.
func TestAdoptedPoolDoesNotConflictWithItsFormerOwner(t *testing.T) {
	l := lab.New(t, lab.Options{Operator: true})
	l.StartWithWebhook()
	pool := helm.pool()
	clientSide.deploy(t, l, pool)
	lab.Must(t, errors.Join(helmUpgrade("--take-ownership")(t, l, pool.Object()), helm.run(t, l, pool.Object())))
	if owners := l.Pool(t, pool.Name).ListOwners(); len(owners) != 2 {
		t.Fatalf("the list is not shared: %v", owners)
	}

	history := l.Record()
	l.Enforce(lab.BeforeR8a)
	l.WaitEntry(t, pool.Name, lab.Narrow)
	helm.deploy(t, l, pool)
	history.Expect(t, pool.Name, lab.None, lab.Narrow)
	l.WaitHealthy(lab.BeforeR8a)
}
