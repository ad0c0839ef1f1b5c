package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// check finds out, without storing anything, whether the probe could run to its end.
func (p *prober) check(ctx context.Context, node *corev1.Node) error {
	first, cancel := p.cluster.FirstContact(ctx)
	defer cancel()
	missing, err := p.cluster.MissingProbeRights(first)
	switch {
	case interrupted(ctx):
		return errInterrupted
	case err != nil:
		return fmt.Errorf("cannot ask the cluster at %s for your rights, so nothing was created: %w", p.cluster.Host, err)
	case len(missing) > 0:
		return fmt.Errorf("you may not %s, so nothing was created.\n%s\n%s",
			strings.Join(lo.Map(missing, describeRight), " or "), roleAdvice, auditLogAdvice)
	}

	admitted, err := p.cluster.CreateProbeNode(ctx, node, metav1.DryRunAll)
	if err != nil {
		return creationError(ctx, err)
	}
	p.clockOffset = time.Until(admitted.Created)
	return nil
}

func describeRight(right kube.Right, _ int) string {
	if right.Namespace == "" {
		return right.Verb + " " + right.Resource
	}
	return right.Verb + " " + right.Resource + " in the namespace " + right.Namespace
}

func creationError(ctx context.Context, err error) error {
	switch {
	case interrupted(ctx):
		return errInterrupted
	case kube.IsRejection(err):
		return fmt.Errorf("%w\n%s", err, auditLogAdvice)
	default:
		return err
	}
}

var errInterrupted = errors.New("interrupted")

// interrupted tells a signal from the end of --timeout.
func interrupted(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }
