package state_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/utils/clock"

	"github.com/trunkcompat/trunkcompat/controllers/health"
	"github.com/trunkcompat/trunkcompat/controllers/run"
	"github.com/trunkcompat/trunkcompat/controllers/state"
	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/cache"
	"github.com/trunkcompat/trunkcompat/internal/resolve"
)

type savingAPI struct{ err error }

func (a *savingAPI) SaveState(_ context.Context, _ kube.Document, data []byte) (kube.Document, error) {
	return kube.Document{Text: string(data), ResourceVersion: "2"}, a.err
}

func TestASaveWhoseAnswerIsLostMayHaveRecordedAnEntry(t *testing.T) {
	facts := cache.New(catalog.Embedded())
	facts.State.Observe(resolve.StateConfigMap, &kube.Document{Text: `{"formatVersion": 1}`}, "1")
	api := &savingAPI{err: errors.New("connection reset")}
	store := &state.Store{Replica: run.Replica{Cache: facts, Health: &health.Health{}, Clock: clock.RealClock{}}, API: api}

	if _, err := store.ReserveDeletion(t.Context()); !errors.Is(err, api.err) || !store.MayRememberEntry("web") {
		t.Errorf("after a save that ended with %v, the state counts as known", err)
	}
	api.err = nil
	if _, err := store.ReserveDeletion(t.Context()); err != nil || store.MayRememberEntry("web") {
		t.Errorf("after a save that ended with %v, the state may still have an entry", err)
	}
}
