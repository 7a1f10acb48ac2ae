package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/testbed"
)

// factoryInstall times "coracle crd install" against kubectl's apply and wait. Each installs the corpus
// twice on a new kube-apiserver. It fails if the factory would write to what it has installed.
func factoryInstall(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
	folders, err := s.corpusFolders()
	if err != nil {
		return nil, nil, err
	}
	definitions, err := crd.FromFiles(folders...)
	if err != nil {
		return nil, nil, err
	}
	kubectl := filepath.Join(s.reference, "kubectl")
	apply := []string{kubectl, "apply", "--server-side"}
	for _, folder := range folders {
		apply = append(apply, "-f", folder)
	}
	installers := [2][][]string{
		{slices.Concat([]string{s.binary, "crd", "install"}, folders)},
		{apply, {kubectl, "wait", "--for=condition=Established", "crd", "--all"}},
	}
	var runs [2][][]figure
	for range s.starts {
		for i, commands := range installers {
			err := withServer(ctx, testbed.Reference{Binaries: s.reference}.Start, dir, func(server *testbed.Server, _ client, _ time.Time) error {
				time.Sleep(settle)
				first, firstErr := timeCommands(ctx, server, commands)
				time.Sleep(settle)
				second, secondErr := timeCommands(ctx, server, commands)
				runs[i] = append(runs[i], []figure{
					duration(fmt.Sprintf("Install %d real CRDs on kube-apiserver: the factory, or kubectl", len(definitions)), first), duration("The same again", second),
				})
				if err := errors.Join(firstErr, secondErr); err != nil || i > 0 {
					return err
				}
				return installReadOnly(ctx, server.Config, definitions)
			})
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return medians(runs[0]), medians(runs[1]), nil
}

func timeCommands(ctx context.Context, server *testbed.Server, commands [][]string) (time.Duration, error) {
	began := time.Now()
	for _, words := range commands {
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Env = append(os.Environ(), "KUBECONFIG="+server.Kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(server.Kubeconfig), "cache"))
		if output, err := command.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w: %s", filepath.Base(words[0]), err, output)
		}
	}
	return time.Since(began), nil
}

func installReadOnly(ctx context.Context, config *rest.Config, definitions []*crd.Definition) error {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	factory, err := crd.NewFactory(config)
	if err == nil {
		_, err = factory.Install(ctx, definitions, crd.InstallOptions{})
	}
	return err
}

type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errors.New("a second install must write nothing")
	}
	return r.next.RoundTrip(request)
}
