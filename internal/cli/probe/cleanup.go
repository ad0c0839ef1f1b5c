package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// cleanupLimit bounds each step that neither Ctrl-C nor --timeout may cut short.
const cleanupLimit = 30 * time.Second

func uninterruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
}

func (p *prober) delete(ctx context.Context, node kube.ProbeNode) error {
	p.Stderr.Progress("Deleting the Node %s", node.Name)
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	mayPass := func(err error) bool { return !kube.IsRejection(err) && ctx.Err() == nil }
	var err error
	// OnError loses an error that it takes for the end of its own wait, such as a deadline.
	_ = retry.OnError(wait.Backoff{Steps: 4, Duration: 200 * time.Millisecond, Factor: 3}, mayPass, func() error {
		err = p.cluster.DeleteProbeNode(ctx, node)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\nDelete it with: %s", err, p.Kubectl("delete", "node", node.Name))
	}
	return nil
}

// sweep deletes the leftovers, and names them. It comes last, when those of a run that was just killed have
// had their notice, or have grown old.
func (p *prober) sweep(ctx context.Context) (deleted []string, _ error) {
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	leftovers, err := p.leftovers(ctx)
	for _, node := range leftovers {
		if deleteErr := p.delete(ctx, node); deleteErr != nil {
			err = errors.Join(err, deleteErr)
		} else {
			deleted = append(deleted, node.Name)
		}
	}
	return deleted, err
}

// leftovers finds the Nodes of other runs that no probe can still need: those that have their notice, and
// those that are older than any probe keeps one. It warns of the rest.
func (p *prober) leftovers(ctx context.Context) (found []kube.ProbeNode, _ error) {
	nodes, err := p.cluster.ProbeNodes(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot look for the Nodes of earlier probes: %w", err)
	}
	for _, node := range nodes {
		switch {
		case len(node.Finalizers) > 0:
			finalizers := text.List(node.Finalizers, text.Few)
			p.Warnf("the Node %s is deleted, but stays until its finalizers are removed: %s", node.Name, finalizers)
		case slices.Contains(p.created, node.Name):
		case time.Since(node.Created)+p.clockOffset > 2*NodeLifetime || p.answered(ctx, node):
			found = append(found, node)
		default:
			p.Warnf("the Node %s stays, because another probe may be waiting on it. If none is, the next probe deletes it", node.Name)
		}
	}
	return found, nil
}

func (p *prober) answered(ctx context.Context, node kube.ProbeNode) bool {
	notice, err := p.cluster.NoticeAbout(ctx, node.Name)
	return err == nil && notice != nil
}
