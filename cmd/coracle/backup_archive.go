package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/backup"
)

// archiveFlags say how to read an archive.
type archiveFlags struct {
	keyFiles []string
	maxBytes int64
}

func (f *archiveFlags) add(command *cobra.Command) {
	f.maxBytes = backup.DefaultMaxBytes
	command.Flags().StringArrayVarP(&f.keyFiles, "identity", "i", nil,
		"decrypt with the age secret keys in this `file`; repeatable")
	command.Flags().Var((*byteSize)(&f.maxBytes), "max-size", "the most that the archive may unpack to")
}

func (f *archiveFlags) read(ctx context.Context, r *backupRun, name string) (*backup.Snapshot, error) {
	identities, err := readIdentities(f.keyFiles)
	if err != nil {
		return nil, err
	}
	options := backup.ReadOptions{Identities: identities, MaxBytes: f.maxBytes, Progress: r.show}
	return readArchive(ctx, name, r.command.InOrStdin(), options)
}

func readArchive(ctx context.Context, name string, in io.Reader, options backup.ReadOptions) (*backup.Snapshot, error) {
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it is only read
		in = file
	}
	snapshot, err := backup.Read(ctx, in, options)
	switch {
	case err == nil:
		return snapshot, nil
	case errors.Is(err, backup.ErrTooLarge):
		err = fmt.Errorf("%w; raise --max-size if you trust it", err)
	case errors.Is(err, backup.ErrEncrypted) && len(options.Identities) == 0:
		err = fmt.Errorf("%w; pass --identity", err)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}

func oneArchive(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("name one archive, such as shop.tar.gz")
	}
	return nil
}
