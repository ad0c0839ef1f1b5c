// Package simulation drives the real reconcilers and the real webhook through random histories of an
// in-memory cluster, and checks the operator's six promises at every write and after every step.
//
//   - The world is in world, aws, machines, pools, pods, demands, store and api; replica and schedule run the operator in it.
//   - What can happen to it is in actions, users and workloads. reach has what a run must come across.
//   - What must hold is in promises, honesty, deletions, affinity, podlist and podsonly. They judge by rules and
//     podrules, which state the documented rules a second time and never call the planner, and by what witness has seen.
//
// Where a fault excuses the operator, a comment that starts with "Allowance" says how far.
package simulation
