package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// The reasons for which [Read] refuses an archive.
var (
	ErrNotArchive = errors.New("this is not a Coracle backup")
	ErrDamaged    = errors.New("the archive is cut off or altered")
	ErrTooNew     = errors.New("the archive is of a newer format")
	ErrTooLarge   = errors.New("the archive is too large")
	ErrEncrypted  = errors.New("the archive is encrypted")
)

// DefaultMaxBytes is the default of [ReadOptions.MaxBytes].
const DefaultMaxBytes = 2 << 30

const maxEntryBytes = 32 << 20

// ReadOptions adjust [Read].
type ReadOptions struct {
	// Identities decrypt an encrypted archive.
	Identities []age.Identity
	// MaxBytes bounds the unpacked size.
	MaxBytes int64
	// Progress gets the number of objects read.
	Progress func(Progress)
}

// Read loads an archive. It returns a snapshot only once it has read to the end, and every checksum holds.
// The names in the archive never become paths.
func Read(ctx context.Context, in io.Reader, options ReadOptions) (*Snapshot, error) {
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	if options.MaxBytes < 0 {
		return nil, fmt.Errorf("the size limit must be positive, not %d", options.MaxBytes)
	}
	unzipped, err := unwrap(in, options.Identities)
	if err != nil {
		return nil, err
	}
	r := &archiveReader{
		Snapshot: newSnapshot(), options: options, sums: map[string][sha256.Size]byte{},
		stream: &boundedReader{ctx: ctx, in: unzipped, limit: options.MaxBytes},
	}
	if err := r.read(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r.Snapshot, nil
}

// unwrap decrypts and unzips.
func unwrap(in io.Reader, identities []age.Identity) (io.Reader, error) {
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(len(armor.Header))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	armored := string(start) == armor.Header
	in = buffered
	switch {
	case len(start) == 0:
		return nil, fmt.Errorf("%w: it is empty", ErrNotArchive)
	case armored || bytes.HasPrefix(start, []byte("age-encryption.org/")):
		if len(identities) == 0 {
			return nil, fmt.Errorf("%w, and no key was given", ErrEncrypted)
		}
		if armored {
			in = armor.NewReader(in)
		}
		in, err = age.Decrypt(in, identities...)
		if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
			return nil, fmt.Errorf("%w, and the key does not fit: %w", ErrEncrypted, err)
		} else if err != nil {
			return nil, damaged(err)
		}
	case !bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return nil, fmt.Errorf("%w: it is neither gzip nor age", ErrNotArchive)
	case len(identities) > 0:
		// A caller who gives a key relies on the encryption to detect tampering, so a plain archive is refused.
		return nil, errors.New("a key was given, but the archive is not encrypted")
	}
	unzipped, err := gzip.NewReader(in)
	return unzipped, damaged(err)
}

func damaged(err error) error {
	if err == nil || errors.Is(err, ErrTooLarge) || errors.Is(err, context.Canceled) ||
		errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// boundedReader ends with its context, and at its limit.
type boundedReader struct {
	ctx         context.Context
	in          io.Reader
	size, limit int64
}

func (b *boundedReader) Read(into []byte) (int, error) {
	n, err := b.in.Read(into)
	return n, cmp.Or(b.count(int64(n)), b.ctx.Err(), err)
}

func (b *boundedReader) count(size int64) error {
	b.size += size
	if b.size > b.limit {
		return fmt.Errorf("%w: it unpacks to more than %d bytes", ErrTooLarge, b.limit)
	}
	return nil
}

type archiveReader struct {
	*Snapshot
	options ReadOptions
	stream  *boundedReader
	// sums are those of the entries read, until the list of checksums has confirmed them.
	sums map[string][sha256.Size]byte
}

func (r *archiveReader) read() error {
	archive := tar.NewReader(r.stream)
	for checked := false; ; {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && checked:
			return r.finish()
		case errors.Is(err, io.EOF):
			return damaged(errors.New("it ends before " + checksumsName))
		case err != nil:
			return damaged(err)
		case entry.Typeflag == tar.TypeDir:
		case !checked && len(r.sums) == 0 && entry.Name != headerName:
			return fmt.Errorf("%w: it does not start with %s", ErrNotArchive, headerName)
		case checked || entry.Typeflag != tar.TypeReg:
			return damaged(fmt.Errorf("%q does not belong in it", entry.Name))
		case entry.Name == checksumsName:
			err, checked = damaged(r.check(archive)), true
		default:
			err = r.readEntry(entry, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (r *archiveReader) readEntry(entry *tar.Header, content io.Reader) error {
	const longestName = 1024
	if entry.Size > maxEntryBytes || len(entry.Name) > longestName {
		return damaged(fmt.Errorf("%.200q is larger than any entry can be", entry.Name))
	}
	if _, repeated := r.sums[entry.Name]; repeated {
		return damaged(fmt.Errorf("%q comes twice", entry.Name))
	}
	data, before := make([]byte, entry.Size), r.stream.size
	_, err := io.ReadFull(content, data)
	// The holes of a sparse entry take no room in the stream, but count all the same.
	if err = cmp.Or(err, r.stream.count(entry.Size-(r.stream.size-before))); err != nil {
		return damaged(err)
	}
	r.sums[entry.Name] = sha256.Sum256(data)
	if entry.Name == headerName {
		return r.readHeader(data)
	}
	object, err := decode(data)
	if err != nil {
		return damaged(fmt.Errorf("%q: %w", entry.Name, err))
	}
	folder, _, _ := strings.Cut(entry.Name, "/")
	known := r.byRef[refOf(object)]
	if folder != objectsFolder && folder != othersFolder || (folder == objectsFolder) != (known == nil) ||
		known.form(object.GroupVersionKind().Version) != nil {
		return damaged(fmt.Errorf("%q does not belong in it", entry.Name))
	}
	if r.options.Progress != nil {
		r.options.Progress(Progress{Step: "reading", Done: len(r.items), Total: r.report.Objects})
	}
	return r.add(object)
}

// readHeader reads the format by itself, as a newer one may have changed the rest.
func (r *archiveReader) readHeader(data []byte) error {
	var version struct{ Format int }
	switch err := json.Unmarshal(data, &version); {
	case err != nil:
		return damaged(err)
	case version.Format > format:
		return fmt.Errorf("%w (it has %d, this build reads %d); upgrade the binary", ErrTooNew, version.Format, format)
	case version.Format < 1:
		return damaged(errors.New(headerName + " names no format"))
	}
	return damaged(json.Unmarshal(data, &r.report))
}

func (r *archiveReader) check(checksums io.Reader) error {
	lines := bufio.NewScanner(checksums)
	for lines.Scan() {
		listed, name, _ := strings.Cut(lines.Text(), "  ")
		switch sum, read := r.sums[name]; {
		case !read:
			return cmp.Or(lines.Err(), fmt.Errorf("%.200q is missing", name))
		case hex.EncodeToString(sum[:]) != listed:
			return fmt.Errorf("%q does not match its checksum", name)
		}
		delete(r.sums, name)
	}
	for name := range r.sums {
		return cmp.Or(lines.Err(), fmt.Errorf("%q has no checksum", name))
	}
	return lines.Err()
}

// finish reads on to the end, which is where gzip and age make their own checks.
func (r *archiveReader) finish() error {
	if _, err := io.Copy(io.Discard, r.stream); err != nil {
		return damaged(err)
	}
	if len(r.items) != r.report.Objects {
		return damaged(fmt.Errorf("it has %d objects, and should have %d", len(r.items), r.report.Objects))
	}
	return nil
}
