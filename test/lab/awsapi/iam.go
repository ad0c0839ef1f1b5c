package awsapi

import (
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
		switch {
		case matchesAny(role.Conditional, action):
			verdict = text("EvalDecision", "implicitDeny") + element("MissingContextValues", text("member", "aws:SourceVpc"))
		case matchesAny(role.Allowed, action):
			verdict = text("EvalDecision", "allowed")
		}
		return text("EvalActionName", action) + text("EvalResourceName", "*") + verdict
	})) + text("IsTruncated", next != "") + text("Marker", next), nil
}

func matchesAny(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, action)
		return matched
	})
}
