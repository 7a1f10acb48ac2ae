package pods

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// probesAndHooksOf lists the fields that only a container which keeps running may have.
func probesAndHooksOf(container *corev1.Container) []member {
	return []member{
		{"lifecycle", container.Lifecycle != nil},
		{"livenessProbe", container.LivenessProbe != nil},
		{"readinessProbe", container.ReadinessProbe != nil},
		{"startupProbe", container.StartupProbe != nil},
	}
}

func (r *specRules) validateProbesAndHooks(check *define.Checker, container *corev1.Container) {
	if container.Lifecycle != nil {
		r.validateLifecycle(check.At("lifecycle"), container.Lifecycle)
	}
	if container.LivenessProbe != nil {
		validateRestartingProbe(check.At("livenessProbe"), container.LivenessProbe)
	}
	if probe := container.ReadinessProbe; probe != nil {
		validateProbe(check.At("readinessProbe"), probe)
		if seconds := probe.TerminationGracePeriodSeconds; seconds != nil {
			check.At("readinessProbe", "terminationGracePeriodSeconds").Invalid(*seconds,
				"must not be set, as a readiness probe stops no container")
		}
	}
	if container.StartupProbe != nil {
		validateRestartingProbe(check.At("startupProbe"), container.StartupProbe)
	}
}

// validateRestartingProbe checks a probe whose failure restarts the container.
func validateRestartingProbe(check *define.Checker, probe *corev1.Probe) {
	validateProbe(check, probe)
	if probe.SuccessThreshold != 1 {
		check.At("successThreshold").Invalid(probe.SuccessThreshold, "must be 1")
	}
	if seconds := probe.TerminationGracePeriodSeconds; seconds != nil && *seconds <= 0 {
		check.At("terminationGracePeriodSeconds").Invalid(*seconds, "must be greater than 0")
	}
}

func validateProbe(check *define.Checker, probe *corev1.Probe) {
	if !check.AtMostOne(probe.ProbeHandler, "handler") {
		check.Required("must specify a handler type")
	}
	if !validateCommonHandler(check, probe.Exec, probe.HTTPGet, probe.TCPSocket) && probe.GRPC != nil {
		check.At("grpc", "port").Port(probe.GRPC.Port)
		if mode := probe.GRPC.Mode; mode != nil {
			define.OneOf(check.At("grpc", "mode"), *mode, corev1.GRPCProbeModePlaintext, corev1.GRPCProbeModeTLS)
		}
	}
	define.NonNegative(check.At("initialDelaySeconds"), &probe.InitialDelaySeconds)
	define.NonNegative(check.At("timeoutSeconds"), &probe.TimeoutSeconds)
	define.NonNegative(check.At("periodSeconds"), &probe.PeriodSeconds)
	define.NonNegative(check.At("successThreshold"), &probe.SuccessThreshold)
	define.NonNegative(check.At("failureThreshold"), &probe.FailureThreshold)
}

// validateCommonHandler checks the first of the actions that probes and hooks share, and reports whether there is one.
func validateCommonHandler(
	check *define.Checker, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction,
) bool {
	switch {
	case exec != nil:
		if len(exec.Command) == 0 {
			check.At("exec", "command").Required("")
		}
	case get != nil:
		validateHTTPGet(check.At("httpGet"), get)
	case socket != nil:
		check.At("tcpSocket", "port").PortOrName(socket.Port)
	default:
		return false
	}
	return true
}

func validateHTTPGet(check *define.Checker, get *corev1.HTTPGetAction) {
	check.At("port").PortOrName(get.Port)
	define.OneOf(check.At("scheme"), get.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	for _, header := range get.HTTPHeaders {
		check.At("httpHeaders").Invalid(header.Name, validation.IsHTTPHeaderName(header.Name)...)
	}
	if get.Protocol == nil {
		return
	}
	define.OneOf(check.At("protocol"), *get.Protocol, corev1.HTTPProtocolHTTP1, corev1.HTTPProtocolHTTP2)
	if *get.Protocol == corev1.HTTPProtocolHTTP2 && get.Scheme != corev1.URISchemeHTTP {
		check.At("protocol").Invalid(*get.Protocol, "needs `scheme` to be HTTP")
	}
}

func (r *specRules) validateLifecycle(check *define.Checker, lifecycle *corev1.Lifecycle) {
	if lifecycle.PostStart != nil {
		r.validateHook(check.At("postStart"), lifecycle.PostStart)
	}
	if lifecycle.PreStop != nil {
		r.validateHook(check.At("preStop"), lifecycle.PreStop)
	}
	switch signal := lifecycle.StopSignal; {
	case signal == nil:
	case r.spec.OS == nil:
		check.At("stopSignal").Forbidden("needs `spec.os.name` to be set")
	case r.spec.OS.Name == corev1.Windows:
		define.OneOf(check.At("stopSignal"), *signal, corev1.SIGKILL, corev1.SIGTERM)
	case r.spec.OS.Name == corev1.Linux:
		define.OneOf(check.At("stopSignal"), *signal, linuxSignals()...)
	}
}

func (r *specRules) validateHook(check *define.Checker, hook *corev1.LifecycleHandler) {
	if !check.AtMostOne(*hook, "handler") {
		check.Required("must specify a handler type")
	}
	if validateCommonHandler(check, hook.Exec, hook.HTTPGet, hook.TCPSocket) || hook.Sleep == nil {
		return
	}
	grace := ptr.Deref(r.spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if seconds := hook.Sleep.Seconds; seconds < 0 || seconds > grace {
		check.At("sleep").Invalid(seconds, fmt.Sprintf("must be between 0 and terminationGracePeriodSeconds (%d)", grace))
	}
}

func linuxSignals() []corev1.Signal {
	signals := []corev1.Signal{
		corev1.SIGABRT, corev1.SIGALRM, corev1.SIGBUS, corev1.SIGCHLD, corev1.SIGCLD, corev1.SIGCONT, corev1.SIGFPE,
		corev1.SIGHUP, corev1.SIGILL, corev1.SIGINT, corev1.SIGIO, corev1.SIGIOT, corev1.SIGKILL, corev1.SIGPIPE,
		corev1.SIGPOLL, corev1.SIGPROF, corev1.SIGPWR, corev1.SIGQUIT, corev1.SIGSEGV, corev1.SIGSTKFLT, corev1.SIGSTOP,
		corev1.SIGSYS, corev1.SIGTERM, corev1.SIGTRAP, corev1.SIGTSTP, corev1.SIGTTIN, corev1.SIGTTOU, corev1.SIGURG,
		corev1.SIGUSR1, corev1.SIGUSR2, corev1.SIGVTALRM, corev1.SIGWINCH, corev1.SIGXCPU, corev1.SIGXFSZ,
		corev1.SIGRTMIN, corev1.SIGRTMAX,
	}
	// The real-time signals between those two are named by their distance from the nearer one.
	for distance := 1; distance <= 15; distance++ {
		signals = append(signals, corev1.SIGRTMIN+corev1.Signal("+"+strconv.Itoa(distance)))
	}
	for distance := 1; distance <= 14; distance++ {
		signals = append(signals, corev1.SIGRTMAX+corev1.Signal("-"+strconv.Itoa(distance)))
	}
	return signals
}
