package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (l *Lab) installRBAC() {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: Namespace, Name: operatorName}}
	for _, binding := range []client.Object{
		&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: operatorName}, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: operatorName}},
		&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: operatorName}, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: operatorName}},
	} {
		Must(l.t, client.IgnoreAlreadyExists(l.Client.Create(l.t.Context(), binding)))
	}
	l.grantAllBut("", "")
	l.waitAllowed("list", "nodes", true)
	l.waitAllowed("create", "configmaps", true)
}

// Revoke takes one permission away until restore is called. Open watches outlive it, until Reconnect.
func (l *Lab) Revoke(verb, resource string) (restore func()) {
	l.operator.expectRefusals = true
	l.grantAllBut(verb, resource)
	l.waitAllowed(verb, resource, false)
	return func() {
		l.grantAllBut("", "")
		l.waitAllowed(verb, resource, true)
	}
}

func (l *Lab) grantAllBut(verb, resource string) {
	without := func(rules []rbacv1.PolicyRule) (kept []rbacv1.PolicyRule) {
		for _, rule := range rules {
			if slices.Contains(rule.Resources, resource) {
				rule.Verbs = slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb })
			}
			if len(rule.Verbs) > 0 {
				kept = append(kept, rule)
			}
		}
		return kept
	}
	clusterRole, role := &rbacv1.ClusterRole{}, &rbacv1.Role{}
	l.readObject("config/rbac/role.yaml", "ClusterRole/"+operatorName, clusterRole)
	l.readObject("config/rbac/role.yaml", "Role/"+operatorName, role)
	clusterRole.Rules, role.Rules = without(clusterRole.Rules), without(role.Rules)
	// Updating a role creates it if it is missing.
	Must(l.t, errors.Join(l.Client.Update(l.t.Context(), clusterRole), l.Client.Update(l.t.Context(), role)))
}

// waitAllowed waits for the authorizer, which follows the roles through a cache.
func (l *Lab) waitAllowed(verb, resource string, want bool) {
	Eventually(l.t, func() error {
		review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: Namespace}}
		if err := l.operator.account.Client.Create(l.t.Context(), review); err != nil {
			return err
		}
		if allowed := slices.ContainsFunc(review.Status.ResourceRules, func(rule authorizationv1.ResourceRule) bool {
			return slices.Contains(rule.Verbs, verb) && slices.Contains(rule.Resources, resource)
		}); allowed != want {
			return fmt.Errorf("allowed to %s %s: %t", verb, resource, allowed)
		}
		return nil
	})
}

// RestartAPIServer excuses refusals, because an API server that has just started refuses everyone until
// it has read the roles.
func (l *Lab) RestartAPIServer(ctx context.Context) error {
	l.operator.expectRefusals = true
	return l.Cluster.RestartAPIServer(ctx)
}
