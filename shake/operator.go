package shake

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/shake/process"
	"github.com/coracle/coracle/internal/shake/webhooks"
)

// Operator runs one life of an operator, until the context ends. To return earlier is to crash. It must keep
// nothing in memory from one call to the next, as a process would not, and may be called for several runs at once.
type Operator func(ctx context.Context, env Environment) error

// Environment is what one life of an operator gets.
type Environment struct {
	// Config leads to the run's server, and Kubeconfig is the path of a file that does. A kill
	// cuts off their clients at once, so nothing that the operator does while it stops has any effect.
	Config     *rest.Config
	Kubeconfig string
	// TempDir is an empty folder, but for CertDir, that lasts for this life.
	TempDir string
	// WebhookHost, WebhookPort and CertDir are for controller-runtime's webhook.Options.
	// CertDir holds tls.crt and tls.key.
	WebhookHost string
	WebhookPort int
	CertDir     string
	// Log takes what a finding shows as the operator's log. After a kill it drops what it gets.
	Log io.Writer

	// output is the log for a program, whose last lines may still be in a pipe when it is killed.
	output io.Writer
}

// Command returns an operator that is a program. It runs in a process group of its own, which a kill ends.
//
// Its environment has KUBECONFIG, TMPDIR, CORACLE_WEBHOOK_PORT and CORACLE_CERT_DIR, which is where controller-runtime
// looks by default. In its arguments, {kubeconfig}, {webhook-port} and {cert-dir} stand for the same,
// and each {port} for another free port.
func Command(name string, args ...string) Operator {
	return func(ctx context.Context, env Environment) error {
		expanded, err := env.expand(args)
		if err != nil {
			return err
		}
		command := exec.Command(name, expanded...)
		output := cmp.Or(env.output, env.Log)
		command.Stdout, command.Stderr = output, output
		command.Env = append(kubeconfig.Environ(env.Kubeconfig),
			"TMPDIR="+env.TempDir, "TMP="+env.TempDir,
			"CORACLE_WEBHOOK_PORT="+strconv.Itoa(env.WebhookPort), "CORACLE_CERT_DIR="+env.CertDir)
		return process.Run(ctx, command)
	}
}

func (env Environment) expand(args []string) (expanded []string, _ error) {
	fixed := strings.NewReplacer(
		"{kubeconfig}", env.Kubeconfig, "{webhook-port}", strconv.Itoa(env.WebhookPort), "{cert-dir}", env.CertDir)
	for _, arg := range args {
		for strings.Contains(arg, "{port}") {
			port, err := webhooks.FreePort(0)
			if err != nil {
				return nil, err
			}
			arg = strings.Replace(arg, "{port}", strconv.Itoa(port), 1)
		}
		expanded = append(expanded, fixed.Replace(arg))
	}
	return expanded, nil
}
