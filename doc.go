// Package coracle is the Kubernetes API without a cluster: a server that serves
// custom resources to unchanged kubectl, Helm, client-go and controller-runtime.
//
// [Start] runs one inside the calling process and returns when it is ready.
// [Server.RESTConfig] is the way in for any Kubernetes client. The zero [Config]
// keeps everything in memory and listens on a free loopback port; with
// [Config.DataDir] the objects are in SQLite, and outlive the process.
//
// Servers share nothing, so any number can run in one process.
package coracle
