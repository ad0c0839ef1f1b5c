package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The default durations, as in the CRD.
const (
	DefaultInterval   = 10 * time.Minute
	DefaultStuckAfter = 5 * time.Minute
)

// WithDefaults fills in what the API server would, for a policy that has not been through it.
func (s TrunkCompatibilityPolicySpec) WithDefaults() TrunkCompatibilityPolicySpec {
	s.Mode = cmp.Or(s.Mode, ModeEnforce)
	s.Protect = cmp.Or(s.Protect, ProtectBoth)
	s.WhenInexact = cmp.Or(s.WhenInexact, InexactRestrict)
	s.Strategy = cmp.Or(s.Strategy, StrategyAllowlist)
	s.ReplaceNodes = cmp.Or(s.ReplaceNodes, ReplaceWhenExcluded)
	s.InstanceTypes.Base = cmp.Or(s.InstanceTypes.Base, BaseCompatible)
	s.StuckNodeClaims.Action = cmp.Or(s.StuckNodeClaims.Action, StuckRecover)
	s.StuckNodeClaims.After = cmp.Or(s.StuckNodeClaims.After, &metav1.Duration{Duration: DefaultStuckAfter})
	s.Interval = cmp.Or(s.Interval, &metav1.Duration{Duration: DefaultInterval})
	return s
}
