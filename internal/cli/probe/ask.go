package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// NodeLifetime is how long a probe waits on one Node before it tries another. Kubernetes would mark the Node as
// unreachable after a minute. Tests shorten it.
var NodeLifetime = 10 * time.Second

// maxLost is how many Nodes may be deleted under us. More would only be a fight with whoever deletes them.
const maxLost = 5

// The pause between two looks grows, because each has the API server go through a namespace's events.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Second
)

// Why an attempt ended without a notice.
var (
	errLost   = errors.New("the Node was deleted")
	errSilent = errors.New("no notice came")
)

// ask tries one Node after another until the controller answers. It may return both a version and an error,
// if the Node could not be deleted.
func (p *prober) ask(ctx context.Context) (version string, _ error) {
	for lost := 0; ; {
		notice, err, deleteErr := p.attempt(ctx)
		if errors.Is(err, errLost) {
			lost++
		}
		switch {
		case notice != nil && notice.Version != "":
			return notice.Version, deleteErr
		case notice != nil:
			err = unreadableNotice(notice.Message)
		case interrupted(ctx):
			err = errInterrupted
		case !errors.Is(err, errLost) && !errors.Is(err, errSilent):
		case lost == len(p.created) && ctx.Err() != nil, lost == maxLost:
			err = nodesLost(lost)
		case ctx.Err() != nil:
			err = noAnswer(p.timeout)
		case deleteErr != nil:
			return "", deleteErr
		default:
			continue
		}
		return "", errors.Join(err, deleteErr)
	}
}

// attempt creates one Node, waits for the notice and deletes the Node, however the wait ends.
func (p *prober) attempt(ctx context.Context) (notice *kube.Notice, err, deleteErr error) {
	// The API server may carry out a request that we have cancelled, and do so after our deletion.
	creating, cancel := uninterruptible(ctx)
	defer cancel()
	node, err := p.cluster.CreateProbeNode(creating, kube.NewProbeNode())
	if kube.IsRejection(err) {
		return nil, creationError(ctx, err), nil
	}
	p.created = append(p.created, node.Name)
	if err == nil {
		p.Stderr.Progress("Waiting for the controller's notice about the Node %s", node.Name)
		notice, err = p.await(ctx, node.Name)
	} else {
		err = fmt.Errorf("%w\nIf the Node appears after all, the next probe deletes it", err)
	}
	return notice, err, p.delete(ctx, node)
}

// await polls, because the plugin's connection returns only whole answers and so cannot watch.
func (p *prober) await(ctx context.Context, node string) (*kube.Notice, error) {
	ctx, cancel := context.WithTimeout(ctx, NodeLifetime)
	defer cancel()
	present := true
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		select {
		case <-ctx.Done():
			return nil, errSilent
		case <-time.After(pause):
		}
		notice, err := p.cluster.NoticeAbout(ctx, node)
		switch {
		case notice != nil:
			return notice, nil
		case err == nil && !present:
			// This was one more look since the Node went, for a notice that was already on its way.
			return nil, errLost
		case err == nil:
			present, err = p.cluster.HasNode(ctx, node)
		}
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
}
