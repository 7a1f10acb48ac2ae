// Package shake finds the bugs that an operator shows only when it crashes between two writes, loses an
// answer, misses an event or reads a stale cache.
//
// [Run] first takes the operator through some steps undisturbed, and learns its writes and the settled states.
// It then repeats the steps on a fresh server for each fault that a cluster could cause, and reports
// where the operator settles otherwise. [Test] does that in a Go test. The operator needs no change, and can
// be a function that starts a manager, or a [Command] in any language.
package shake
