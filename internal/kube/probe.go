package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/trunkcompat/trunkcompat/internal/resolve"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// The marks of a probe's Node. One that lacks any of them is someone else's.
const (
	probePrefix = "trunkcompat-probe-"
	probeLabel  = "trunkcompat.io/probe"
	// The controller ignores a Node without an instance ID. This one names no instance.
	probeProviderID = "aws:///no-zone/i-00000000000000000"
)

// NewProbeNode returns a Node, under a fresh name, that the controller will try to set up. It has no instance
// type and no pool, so it can be neither evidence nor an offending node.
func NewProbeNode() *corev1.Node {
	return &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{
			// With generateName we could not delete a Node whose creation went unanswered.
			Name: probePrefix + rand.String(10),
			Labels: map[string]string{
				probeLabel:           "true",
				corev1.LabelOSStable: string(corev1.Linux),
				// With this label the controller manages a Node even if the VPC CNI has not asked it to.
				"vpc.amazonaws.com/has-trunk-attached": "false",
				corev1.LabelNodeExcludeBalancers:       "true",
			},
		},
		Spec: corev1.NodeSpec{ProviderID: probeProviderID, Unschedulable: true},
	}
}

// ProbeNode is a Node that a probe has created.
type ProbeNode struct {
	Name string
	// UID is empty if the API server never confirmed the creation.
	UID     types.UID
	Created time.Time
	// Finalizers are set once it has been deleted, if they keep it from going.
	Finalizers []string
}

func decodeProbeNode(node *corev1.Node) ProbeNode {
	decoded := ProbeNode{Name: node.Name, UID: node.UID, Created: node.CreationTimestamp.Time}
	if node.DeletionTimestamp != nil {
		decoded.Finalizers = node.Finalizers
	}
	return decoded
}

// CreateProbeNode creates a Node from NewProbeNode. The result has the name even after an error.
func (c *Client) CreateProbeNode(ctx context.Context, node *corev1.Node, dryRun ...string) (ProbeNode, error) {
	created, err := c.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{FieldManager: FieldManager, DryRun: dryRun})
	if err != nil {
		return ProbeNode{Name: node.Name}, fmt.Errorf("cannot create the Node %s: %w", node.Name, err)
	}
	return decodeProbeNode(created), nil
}

// ProbeNodes lists the Nodes that probes have created.
func (c *Client) ProbeNodes(ctx context.Context) (found []ProbeNode, _ error) {
	_, err := Each(ctx, c.CoreV1().Nodes().List, metav1.ListOptions{LabelSelector: probeLabel + "=true"}, func(node *corev1.Node) error {
		if strings.HasPrefix(node.Name, probePrefix) && node.Spec.ProviderID == probeProviderID {
			found = append(found, decodeProbeNode(node))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list Nodes: %w", err)
	}
	return found, nil
}

// HasNode asks with a list, so that the probe needs no right to get Nodes.
func (c *Client) HasNode(ctx context.Context, name string) (bool, error) {
	list, err := c.CoreV1().Nodes().List(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: name}))
	if err != nil {
		return false, fmt.Errorf("cannot list Nodes: %w", err)
	}
	return len(list.Items) > 0, nil
}

// DeleteProbeNode deletes this very Node, and succeeds if it is gone already. It leaves the CNINode to the
// garbage collector.
func (c *Client) DeleteProbeNode(ctx context.Context, node ProbeNode) error {
	var options metav1.DeleteOptions
	if node.UID != "" {
		options.Preconditions = &metav1.Preconditions{UID: &node.UID}
	}
	err := c.CoreV1().Nodes().Delete(ctx, node.Name, options)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot delete the Node %s: %w", node.Name, err)
	}
	return nil
}

// Notice is the controller's announcement of its version.
type Notice struct {
	// Version is empty if Message has none that the operator would accept.
	Version, Message string
}

// NoticeAbout returns the controller's notice about one node, or nil. It prefers one that has a version.
func (c *Client) NoticeAbout(ctx context.Context, node string) (notice *Notice, _ error) {
	selector := fields.Set{"source": ControllerComponent, "reason": resolve.ReasonNotice}
	selector["involvedObject.kind"], selector["involvedObject.name"] = "Node", node
	events := c.CoreV1().Events(metav1.NamespaceDefault)
	_, err := Each(ctx, events.List, metav1.ListOptions{FieldSelector: selector.String()}, func(event *corev1.Event) error {
		if fact, ok := DecodeEvent(event); ok || notice == nil {
			notice = &Notice{Version: fact.Version, Message: text.Clip(event.Message, maxQuotedBytes)}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the controller's events: %w", err)
	}
	return notice, nil
}

// Right is a verb on a resource of the core API group.
type Right = authorizationv1.ResourceAttributes

// MissingProbeRights returns the rights that the probe needs and the user lacks.
func (c *Client) MissingProbeRights(ctx context.Context) (missing []Right, _ error) {
	for _, right := range []Right{
		{Verb: "create", Resource: "nodes"}, {Verb: "delete", Resource: "nodes"}, {Verb: "list", Resource: "nodes"},
		{Verb: "list", Resource: "events", Namespace: metav1.NamespaceDefault},
	} {
		question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		review, err := c.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			missing = append(missing, right)
		}
	}
	return missing, nil
}
