package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/console"
)

type consoleFlags struct {
	connection connectionFlags
	port       uint16
	noBrowser  bool
	json       jsonFlag
}

func consoleCommand() *cobra.Command {
	var f consoleFlags
	command := &cobra.Command{
		Use: "console", Short: "Open a web page with the timeline, the objects, the owner graph and the trace", Args: cobra.NoArgs,
		Long: "Serve a web page on a loopback port, print its URL and open it, until interrupted. The page acts with your " +
			"kubeconfig, and so does whoever has the URL.",
		Example: "  coracle console\n  coracle console --context staging --as ann --no-browser",
		RunE:    func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.connection.add(command)
	f.json.add(command)
	flags := command.Flags()
	flags.StringVarP(&f.connection.overrides.Context.Namespace, "namespace", "n", "", "the `namespace` to show first")
	flags.Uint16Var(&f.port, "port", 0, "the `port` on 127.0.0.1, in place of a free one")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the URL")
	return command
}

func (f *consoleFlags) run(command *cobra.Command) error {
	if _, err := f.connection.restConfig(command); err != nil {
		return err
	}
	namespace, err := f.connection.namespace()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(command.Context())
	defer stop()
	page, err := console.Start(ctx, console.Options{
		Connect:       func() (*rest.Config, error) { return f.connection.restConfig(command) },
		Namespace:     namespace,
		ShowNamespace: command.Flags().Changed("namespace"),
		Port:          f.port,
	})
	if err != nil {
		return err
	}
	if f.json {
		err = writeIndented(command.OutOrStdout(), map[string]string{"url": page.URL()})
	} else {
		_, err = fmt.Fprintln(command.OutOrStdout(), page.URL())
	}
	if err != nil {
		return errors.Join(err, page.Close())
	}
	if !f.noBrowser {
		openBrowser(ctx, command, page.URL())
	}
	<-ctx.Done()
	return page.Close()
}

// openBrowser returns when ctx ends. The browser gets a private file that leads on to the URL, as every user
// of the machine can read a program's arguments.
func openBrowser(ctx context.Context, command *cobra.Command, url string) {
	warn := func(err error) {
		command.PrintErrf("Open the console's URL in a browser; none could be started: %v\n", err)
	}
	dir, err := os.MkdirTemp("", "coracle-console-")
	if err != nil {
		warn(err)
		return
	}
	defer func() { _ = os.RemoveAll(dir) }() // the URL in it ends with this process
	file := filepath.Join(dir, "open.html")
	redirect := fmt.Sprintf(`<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, html.EscapeString(url))
	if err := os.WriteFile(file, []byte(redirect), 0o600); err != nil {
		warn(err)
		return
	}
	opener, err := browserOpener(file)
	if err == nil {
		err = opener.Start()
	}
	if err != nil {
		warn(err)
		return
	}
	// The opener may be the browser itself, which must outlive this process. So its waiter ends only with the process.
	ended := make(chan error, 1)
	go func() { ended <- opener.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			warn(err)
		}
		<-ctx.Done()
	case <-ctx.Done():
	}
}

func browserOpener(file string) (*exec.Cmd, error) {
	switch {
	case os.Getenv("BROWSER") != "":
		return exec.Command(os.Getenv("BROWSER"), file), nil
	case runtime.GOOS == "darwin":
		return exec.Command("open", file), nil
	case runtime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", file), nil
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return nil, errors.New("there is no display")
	}
	return exec.Command("xdg-open", file), nil
}
