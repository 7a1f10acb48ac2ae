// Package backup copies applications out of any Kubernetes API server and into any other, custom resources included.
//
// [Take] reads a [Snapshot] at one resourceVersion. [Snapshot.WriteFile] saves it as an archive, and [Read] checks
// and loads one. [Restore] creates its objects, each after those that it needs, and links each dependent to its
// owner's new UID. [Verify] tries that on a throwaway server, and compares.
// [Migrate] takes and restores in one call. [Suspend] pauses an application, and [Activate] puts it back as it was.
//
// Package registration says which custom kinds are taken, and how each is paused. The data in volumes is not copied.
package backup
