package main

import "github.com/spf13/cobra"

// toolkitCommands are those that reach any Kubernetes API through a kubeconfig.
func toolkitCommands() []*cobra.Command { return nil }
