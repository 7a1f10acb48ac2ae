package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/envtest"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/serverflags"
)

func envtestCommand() *cobra.Command {
	var version string
	command := &cobra.Command{
		Use: "envtest [DIR]", Short: "Print a folder to use as KUBEBUILDER_ASSETS", Args: cobra.MaximumNArgs(1),
		Long: "Put an etcd and a kube-apiserver that are Coracle into a folder, by default in the user's cache, and " +
			"print its path.\n" +
			"As under envtest, garbage is not collected and namespaces do not go. " + envtest.CollectVariable +
			"=1 turns both on.\n" +
			"For a suite that sets DownloadBinaryAssets, name the folder that it would download to, such as bin/1.34.1-linux-amd64.",
		Example: "  KUBEBUILDER_ASSETS=$(coracle envtest) go test ./...",
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := assetsDir(args, version)
			if err == nil {
				err = envtest.Install(dir, version, command.ErrOrStderr())
			}
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), dir)
			}
			return err
		},
	}
	serverflags.Version(command.Flags(), &version)
	return command
}

func assetsDir(args []string, kubernetesVersion string) (string, error) {
	if len(args) > 0 {
		return filepath.Abs(args[0])
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("name a folder: %w", err)
	}
	version := strings.Trim(release.Version(), "()")
	// All the builds between two releases share a folder, or each would leave its own behind.
	version, _, _ = strings.Cut(version, "-")
	if kubernetesVersion != "" {
		version += "-kubernetes-" + kubernetesVersion
	}
	return filepath.Join(cache, "coracle", "envtest-"+version), nil
}
