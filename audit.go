package coracle

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/trace"
)

// AuditLog describes a log of events in audit.k8s.io/v1, one to a line. The zero value is no log.
type AuditLog struct {
	// Path is the file to append to, or "-" for standard output.
	Path string
	// PolicyFile holds a Policy of audit.k8s.io/v1. Without one, each request is logged once, without its bodies.
	PolicyFile string
	// Mode is one of kube-apiserver's. In "blocking", the default, a request waits up to a second for its events to be
	// written. In "batch" it does not wait. "blocking-strict" also refuses requests while the log cannot be written.
	Mode string
	// MaxBytes is the size at which the file is set aside as a backup. The default is 100 MiB.
	MaxBytes int64
	// MaxBackups and MaxAge bound the backups that are kept. The default keeps all.
	MaxBackups int
	MaxAge     time.Duration
	// Compress turns the backups into gzip files.
	Compress bool
}

func (a AuditLog) check() error {
	switch {
	case a.Path == "" && a.PolicyFile != "":
		return errors.New("an audit policy needs the path of an audit log, or - for standard output")
	case a.MaxBytes < 0 || a.MaxBackups < 0 || a.MaxAge < 0:
		return errors.New("the audit log's limits on size, backups and age cannot be negative")
	}
	return nil
}

// standardOutput is a log's destination that stays open after the server.
type standardOutput struct{ io.Writer }

func (standardOutput) Close() error { return nil }

func (a AuditLog) open(logger *slog.Logger) (io.WriteCloser, error) {
	if a.Path == "-" {
		return standardOutput{os.Stdout}, nil
	}
	rotation := audit.Rotation{MaxBytes: 100 << 20, MaxBackups: a.MaxBackups, MaxAge: a.MaxAge, Compress: a.Compress}
	if a.MaxBytes > 0 {
		rotation.MaxBytes = a.MaxBytes
	}
	return audit.OpenFile(a.Path, rotation, logger)
}

// newRecorder opens the audit log, and connects those who want every request.
func (s *Server) newRecorder(ctx context.Context, config Config) (*audit.Recorder, error) {
	recorder := &audit.Recorder{}
	if config.AuditLog.Path != "" {
		log, err := audit.OpenLog(audit.LogConfig{
			PolicyFile: config.AuditLog.PolicyFile, Mode: config.AuditLog.Mode, Logger: config.Logger,
			Open: func() (io.WriteCloser, error) { return config.AuditLog.open(config.Logger) },
		})
		if err != nil {
			return nil, err
		}
		recorder.Log = log
		s.closers = append(s.closers, log.Close)
	}
	if config.Trace != nil {
		recorder.Listen(trace.Filter{}, func(r *trace.Request) { config.Trace(*r) })
	}
	if config.Logger.Enabled(ctx, slog.LevelDebug) {
		recorder.Listen(trace.Filter{}, func(r *trace.Request) { logRequest(config.Logger, r) })
	}
	return recorder, nil
}

func logRequest(logger *slog.Logger, r *trace.Request) {
	if r.Source != trace.Client {
		return
	}
	attributes := []any{"verb", r.Verb, "path", r.Path, "code", r.Code, "duration", r.Duration, "user", r.User}
	if r.Impersonator != "" {
		attributes = append(attributes, "impersonator", r.Impersonator)
	}
	if r.Message != "" {
		attributes = append(attributes, "error", r.Message)
	}
	logger.Debug("request", append(attributes, "agent", r.Agent, "auditID", r.ID)...)
}

// replicaName tells a server from the others that may share its store. It is empty if there can be none.
func replicaName(config Config, address net.Addr) string {
	if !postgres.IsURL(config.Store) {
		return ""
	}
	host, _ := os.Hostname() // the address is some help without it
	return host + " (" + address.String() + ")"
}
