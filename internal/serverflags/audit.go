package serverflags

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/coracle/coracle"
)

// Audit adds the flags of the audit log, by kube-apiserver's names and in its units.
func Audit(flags *pflag.FlagSet, log *coracle.AuditLog) {
	const megabyte, day = 1 << 20, 24 * 60 * 60 * 1e9
	flags.StringVar(&log.Path, "audit-log-path", "", "append an audit log to this `file`; - is standard output")
	flags.StringVar(&log.PolicyFile, "audit-policy-file", "",
		"log what the audit Policy in this `file` asks for (default: each request once, without bodies)")
	flags.StringVar(&log.Mode, "audit-log-mode", "blocking",
		"the `mode`: blocking, batch (requests never wait) or blocking-strict (they fail while the log does)")
	flags.Var(units{&log.MaxBytes, megabyte}, "audit-log-maxsize", "start a new file after this many `megabytes` (default 100)")
	flags.IntVar(&log.MaxBackups, "audit-log-maxbackup", 0, "keep this `number` of earlier files (default: all)")
	flags.Var(units{(*int64)(&log.MaxAge), day}, "audit-log-maxage", "delete earlier files after this many `days` (default: never)")
	flags.BoolVar(&log.Compress, "audit-log-compress", false, "compress earlier files with gzip")
}

// units is a flag that counts in multiples of its value's own unit.
type units struct {
	value *int64
	unit  int64
}

func (units) Type() string     { return "int" }
func (u units) String() string { return strconv.FormatInt(*u.value/u.unit, 10) }

func (u units) Set(text string) error {
	const most = 100_000 // more days would overflow a time.Duration
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 0 || count > most {
		return errors.New("want a whole number from 0 to 100000")
	}
	*u.value = count * u.unit
	return nil
}
