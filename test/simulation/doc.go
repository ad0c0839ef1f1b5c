// Package simulation drives the real reconcilers and the real webhooks through random histories of an
// in-memory cluster, and checks the operator's seven promises at every write and after every step.
//
//   - The world is in world, aws, labels, machines, pools, pods, demands, store and api; replica and schedule run the operator in it.
//   - What can happen to it is in actions, users and workloads. admission, backstop, ownership, recover and undo each have one story,
//     with its checks. reach has what a run must come across.
//   - outcomes says what follows from the world: what a pool can launch, which nodes are replaced, which pods can be stranded.
//   - version and asks say what the policies ask for, in the view that a replica has.
//   - promises, nodes, entryoff, deletions, affinity, podlist, honesty, evidence and calm hold the outcomes against that, and
//     against what witness has seen. They never call the planner, and say what may come of a decision, not how it is made.
//   - foresight asks the planner as `plan` does before a change, and holds the answer against what the operator then does.
//
// Where the operator is excused, a comment with the word "Allowance" says how far.
package simulation
