package awsapi

import (
	"fmt"
	"net/http"
	"path"
	"slices"
)

func (s *Server) roleXML(name string) (string, *failure) {
	if _, exists := s.account.Roles[name]; !exists {
		return "", &failure{http.StatusNotFound, "NoSuchEntity", "The role with name " + name + " cannot be found."}
	}
	return text("RoleName", name) + text("Arn", RoleARN(name)), nil
}

func (s *Server) getRole(c call) (string, *failure) {
	role, failed := s.roleXML(c.Form.Get("RoleName"))
	return element("Role", role), failed
}

func (s *Server) getProfile(c call) (string, *failure) {
	role, failed := s.roleXML(roleOf(c.Form.Get("InstanceProfileName")))
	return element("InstanceProfile", element("Roles", element("member", role))), failed
}

func (s *Server) simulate(c call) (string, *failure) {
	arn := c.Form.Get("PolicySourceArn")
	role, exists := s.account.Roles[path.Base(arn)]
	if !exists || arn != RoleARN(path.Base(arn)) {
		return "", &failure{http.StatusNotFound, "NoSuchEntity", "Cannot find " + arn}
	}
	actions, next := page(c.list("ActionNames.member.%d"), c.Form.Get("Marker"))
	return element("EvaluationResults", each("member", actions, func(action string) string {
		verdict := text("EvalDecision", "implicitDeny") + element("MissingContextValues")
		organization := s.account.Organization
		permitted := organization.permits(action, c.contextValue("aws:RequestedRegion"))
		switch {
		case !permitted: // IAM never lists the context that a service control policy lacks
			verdict = text("EvalDecision", "explicitDeny") + element("MissingContextValues")
		case matchesAny(role.Conditional, action):
			verdict = text("EvalDecision", "implicitDeny") + element("MissingContextValues", text("member", "aws:SourceVpc"))
		case matchesAny(role.Allowed, action):
			verdict = text("EvalDecision", "allowed")
		}
		if organization != nil {
			verdict += element("OrganizationsDecisionDetail", text("AllowedByOrganizations", permitted))
		}
		return text("EvalActionName", action) + text("EvalResourceName", "*") + verdict
	})) + text("IsTruncated", next != "") + text("Marker", next), nil
}

// permits denies a request without a region too, as a Deny with StringNotEquals does.
func (o *Organization) permits(action, region string) bool {
	return o == nil || ((len(o.Regions) == 0 || slices.Contains(o.Regions, region)) && !matchesAny(o.Conditional, action))
}

// contextValue returns what a simulation was told about a context key, or "".
func (c call) contextValue(key string) string {
	i := slices.Index(c.list("ContextEntries.member.%d.ContextKeyName"), key)
	return c.Form.Get(fmt.Sprintf("ContextEntries.member.%d.ContextKeyValues.member.1", i+1))
}

func matchesAny(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, action)
		return matched
	})
}
