package e2e_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trunkcompat/trunkcompat/test/lab"
	"github.com/trunkcompat/trunkcompat/test/lab/fixture"
)

// nodeClaim is read without the operator's own decoder.
type nodeClaim struct {
	name, instanceType, node string
	created                  time.Time
	wantsPodENI, initialized bool
}

func claimsOf(t *testing.T, l *lab.Lab, pool string) (claims []nodeClaim) {
	t.Helper()
	list := fixture.ListOf(fixture.NodeClaimKind)
	lab.Must(t, l.Client.List(t.Context(), list, client.MatchingLabels{fixture.NodePoolLabel: pool}))
	for _, item := range list.Items {
		claim := nodeClaim{
			name: item.GetName(), instanceType: item.GetLabels()[corev1.LabelInstanceTypeStable], created: item.GetCreationTimestamp().Time,
			initialized: fixture.Condition(&item, "Initialized").Status == metav1.ConditionTrue,
		}
		claim.node, _, _ = unstructured.NestedString(item.Object, "status", "nodeName")
		_, claim.wantsPodENI, _ = unstructured.NestedString(item.Object, "spec", "resources", "requests", string(fixture.PodENI))
		claims = append(claims, claim)
	}
	return claims
}

// waitForTrunkless returns a pool's NodeClaim whose node has registered and lacks the pod-eni that it was launched for.
func waitForTrunkless(t *testing.T, l *lab.Lab, pool string) (found nodeClaim) {
	t.Helper()
	lab.Eventually(t, func() error {
		claims := claimsOf(t, l, pool)
		for _, found = range claims {
			if found.wantsPodENI && found.node != "" && !found.initialized {
				return nil
			}
		}
		return fmt.Errorf("no NodeClaim waits for pod-eni: %+v", claims)
	})
	return found
}

// waitForEvent returns an event about the object of a name.
func waitForEvent(t *testing.T, l *lab.Lab, object, reason string) corev1.Event {
	t.Helper()
	var events corev1.EventList
	lab.Eventually(t, func() error {
		err := l.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": object, "reason": reason})
		if err == nil && len(events.Items) == 0 {
			return fmt.Errorf("%s has no event %s", object, reason)
		}
		return err
	})
	return events.Items[0]
}

func kubectl(t *testing.T, l *lab.Lab, args ...string) {
	t.Helper()
	_, err := l.Kubectl(t.Context(), args...)
	lab.Must(t, err)
}

// editPolicy merges JSON into a policy's spec.
func editPolicy(t *testing.T, l *lab.Lab, name, spec string) {
	t.Helper()
	kubectl(t, l, "patch", "trunkcompat", name, "--type=merge", "-p", `{"spec":`+spec+`}`)
}
