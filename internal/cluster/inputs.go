package cluster

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trunkcompat/trunkcompat/api/v1alpha1"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/plan"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

// Why a state cannot be used, other than what is in it.
var (
	ErrNoState      = errors.New("it does not exist")
	ErrOtherCluster = errors.New("it was saved in another cluster")
)

// SavedState is the state's ConfigMap as it was read.
type SavedState struct {
	Document Document
	// Err says why the document cannot be used.
	Err error
	// State is the document's. Failing that it is the last good one, or else what the policies' status tells.
	// A status that was restored along with another cluster's state tells nothing.
	State resolve.State
	// Remembered says that State comes from a good document, now or earlier.
	Remembered bool
	// Generation grows whenever Err, or anything that a planner reads of State, changes.
	Generation uint64
}

// memo keeps what is costly to derive, and the last good catalogue and state.
type memo struct {
	sync.Mutex
	catalogDocument *Document
	catalog         *catalog.Catalog
	catalogErr      error
	state           SavedState
	// parsed and parseErr are what state.Document holds, and checkedFor the cluster that it was last compared with.
	parsed     resolve.State
	parseErr   error
	checkedFor string

	// specs is policySpecs as of an edition of the policies.
	specs        string
	specsEdition uint64

	key     plannerKey
	planner *plan.Planner
}

type plannerKey struct {
	state, catalog          uint64
	policySpecs, unreadable string
}

// Planner returns the planner for the cached policies, the saved state and the catalogue. The status of
// its policies may be old, since a write to a status does not make a new planner.
func (c *Cache) Planner() *plan.Planner {
	c.memo.Lock()
	defer c.memo.Unlock()
	key := plannerKey{policySpecs: c.policySpecs(), state: c.savedState().Generation, catalog: c.Catalog.Edition()}
	// Errors come before rows: a table that loads in between must not pass for a loaded, empty one.
	unreadable, policiesErr := c.Unreadable(), c.Policies.Err()
	if unreadable != nil {
		key.unreadable = unreadable.Error()
	}
	if c.memo.planner != nil && c.memo.key == key {
		return c.memo.planner
	}
	cat, catalogErr := c.currentCatalog()
	saved := c.savedState()
	in := plan.Inputs{Catalog: cat, State: saved.State, Policies: c.Policies.All()}
	switch {
	case catalogErr != nil:
		in.Fault = plan.Fault{Reason: v1alpha1.ReasonInvalidCatalog, Message: fmt.Sprintf(
			"The ConfigMap %s cannot be used: %v. Run kubectl trunkcompat catalog update --replace, or delete it to use the built-in catalogue.", CatalogConfigMap, catalogErr)}
	case unreadable != nil:
		in.Fault = plan.Fault{Reason: v1alpha1.ReasonStateUnreadable, Message: fmt.Sprintf("The operator %v.", unreadable)}
	case saved.Err != nil:
		in.Fault = plan.Fault{Reason: v1alpha1.ReasonStateUnreadable, Message: fmt.Sprintf(
			"The ConfigMap %s cannot be used: %v. %s", StateConfigMap, saved.Err, stateAdvice(saved.Err))}
	}
	in.Fault.PoliciesUnread = policiesErr != nil && !apierrors.IsNotFound(policiesErr)
	c.memo.key, c.memo.planner = key, plan.New(in)
	return c.memo.planner
}

// PolicySpecs returns a key that changes whenever a policy comes or goes, or its spec changes.
func (c *Cache) PolicySpecs() string {
	c.memo.Lock()
	defer c.memo.Unlock()
	return c.policySpecs()
}

func (c *Cache) policySpecs() string {
	if edition := c.Policies.Edition(); edition != c.memo.specsEdition {
		var specs []string
		for _, policy := range c.Policies.All() {
			specs = append(specs, fmt.Sprint(policy.Name, " ", policy.UID, " ", policy.Generation))
		}
		slices.Sort(specs)
		c.memo.specs, c.memo.specsEdition = strings.Join(specs, ","), edition
	}
	return c.memo.specs
}

func stateAdvice(err error) string {
	switch {
	case errors.Is(err, ErrNoState):
		return "The leader is about to create it."
	case errors.Is(err, resolve.ErrNewerState):
		return "Upgrade trunkcompat, or delete the ConfigMap to have it rebuilt from the policies' status."
	case errors.Is(err, ErrOtherCluster):
		return "The leader is about to replace it."
	default:
		return "The controller's next notice rewrites it, or delete it to have it rebuilt from the policies' status."
	}
}

// Unreadable returns the first error of a table that is not current. Missing CRDs are not one, unless
// there are pools whose NodeClaims cannot be known.
func (c *Cache) Unreadable() error {
	for _, err := range c.errs() {
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if c.Pools.Err() == nil {
		return c.Claims.Err()
	}
	return nil
}

// CurrentCatalog returns the built-in catalogue with the ConfigMap's added. When that cannot be used
// it returns the last good catalogue, and why.
func (c *Cache) CurrentCatalog() (*catalog.Catalog, error) {
	c.memo.Lock()
	defer c.memo.Unlock()
	return c.currentCatalog()
}

func (c *Cache) currentCatalog() (*catalog.Catalog, error) {
	m := &c.memo
	document, exists := c.Catalog.Get(CatalogConfigMap)
	if m.catalogDocument != nil && *m.catalogDocument == document {
		return m.catalog, m.catalogErr
	}
	m.catalogDocument, m.catalogErr = &document, nil
	if !exists || m.catalog == nil {
		m.catalog = c.builtIn
	}
	if exists {
		var extended *catalog.Catalog
		if extended, m.catalogErr = c.extend(document); m.catalogErr == nil {
			m.catalog = extended
		}
	}
	return m.catalog, m.catalogErr
}

func (c *Cache) extend(document Document) (*catalog.Catalog, error) {
	if document.Text == "" {
		return nil, errors.New("it has no key " + CatalogKey)
	}
	loaded, err := catalog.Parse([]byte(document.Text))
	if err != nil {
		return nil, err
	}
	return c.builtIn.Extend(loaded)
}

// SavedState reads the state's ConfigMap.
func (c *Cache) SavedState() SavedState {
	c.memo.Lock()
	defer c.memo.Unlock()
	return c.savedState()
}

func (c *Cache) savedState() SavedState {
	m, before := &c.memo, c.memo.state
	document, exists := c.State.Get(StateConfigMap)
	uid, identityErr := c.identity()
	checkedFor := fmt.Sprint(exists, uid, identityErr)
	if document == before.Document && checkedFor == m.checkedFor && before.Remembered {
		return before
	}
	if document != before.Document {
		m.parsed, m.parseErr = resolve.ParseState([]byte(document.Text))
	}
	saved := &m.state
	saved.Document, m.checkedFor = document, checkedFor
	switch {
	case !exists:
		saved.Err = ErrNoState
	case document.Text == "":
		saved.Err = errors.New("it has no key " + StateKey)
	case m.parseErr != nil:
		saved.Err = m.parseErr
	case m.parsed.Cluster != "" && identityErr != nil:
		saved.Err = identityErr
	case m.parsed.Cluster != "" && uid != "" && m.parsed.Cluster != uid:
		saved.Err = ErrOtherCluster
	default:
		saved.Err, saved.State, saved.Remembered = nil, m.parsed, true
	}
	if !saved.Remembered {
		saved.State = resolve.State{}
		if !errors.Is(saved.Err, ErrOtherCluster) {
			saved.State = resolve.Recover(c.Policies.All())
		}
	}
	// The record of entries changes with every write to a pool, and must not wake all the others.
	before.State.Entries = saved.State.Entries
	if fmt.Sprint(before.Err) != fmt.Sprint(saved.Err) || !reflect.DeepEqual(before.State, saved.State) {
		saved.Generation++
	}
	return *saved
}
