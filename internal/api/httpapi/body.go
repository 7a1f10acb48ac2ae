package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
)

const (
	// batchBytes is how much of a body is joined for one write, as each write is a frame or a system call of its own.
	batchBytes = 256 << 10
	// holdBackBytes is how much of a body of unknown size is collected before the answer begins.
	// One that ends by then has a Content-Length, and one that fails by then is answered with its error.
	holdBackBytes = 2 << 20
	unknownSize   = -1
)

var errWrongSize = errors.New("the answer does not have the size that was stated for it")

// bodyWriter writes the body of an answer piece by piece, and begins the answer when it first has to.
type bodyWriter struct {
	exchange    *exchange
	code        int
	contentType string
	// size is that of the whole body, or unknownSize.
	size, written int64
	batch         []byte
	// liftLimit is set once the answer has begun.
	liftLimit func()
	// compressor is set from then on if the answer is compressed.
	compressor *compressor
	// disconnected is set if a write has failed, which means that the client has gone or stalled.
	disconnected bool
}

// stream sends the body that fill writes. An error is returned for the caller to answer with only if the answer has
// not begun. After that, it aborts the answer, so that the client cannot take a part for the whole.
func (x *exchange) stream(code int, contentType string, size int64, fill func(*bodyWriter) error) error {
	body := &bodyWriter{exchange: x, code: code, contentType: contentType, size: size}
	spare, has := x.batches.Get().(*[]byte)
	if !has {
		spare = new(make([]byte, 0, batchBytes))
	}
	body.batch = *spare
	defer func() {
		// After a failed write, HTTP/2 may still be reading the batch.
		if !body.disconnected {
			*spare = body.batch[:0]
			x.batches.Put(spare)
		}
		if body.liftLimit != nil {
			body.liftLimit()
		}
	}()
	err := fill(body)
	if err == nil {
		err = body.finish()
	}
	if err == nil || !x.unfinished {
		return err
	}
	if !body.disconnected && !errors.Is(err, context.Canceled) {
		x.Log.Warn("aborting an answer that has begun", "method", x.in.Method, "path", x.in.URL.Path, "error", err)
	}
	return nil
}

// write adds pieces to the body. It does not keep them, and writes a large one without copying it.
func (b *bodyWriter) write(pieces ...[]byte) error {
	for _, piece := range pieces {
		b.written += int64(len(piece))
		room := batchBytes
		if b.size == unknownSize && b.liftLimit == nil {
			room = holdBackBytes
		}
		if len(b.batch)+len(piece) <= room {
			b.batch = append(b.batch, piece...)
			continue
		}
		if err := b.send(b.batch); err != nil {
			return err
		}
		b.batch = b.batch[:0]
		if len(piece) < batchBytes {
			b.batch = append(b.batch, piece...)
		} else if err := b.send(piece); err != nil {
			return err
		}
	}
	return nil
}

func (b *bodyWriter) send(data []byte) error {
	x := b.exchange
	if b.size != unknownSize && b.written > b.size {
		return errWrongSize
	}
	if b.liftLimit == nil {
		if x.compresses(b.size) {
			b.compressor = x.compress()
		} else if b.size != unknownSize {
			x.out.Header().Set("Content-Length", strconv.FormatInt(b.size, 10))
		}
		b.liftLimit = x.limitWrites(x.timeout)
		x.unfinished = true
		x.begin(b.code, b.contentType)
	}
	var out io.Writer = x.out
	if b.compressor != nil {
		out = b.compressor
	}
	_, err := out.Write(data)
	b.disconnected = err != nil
	return err
}

func (b *bodyWriter) finish() error {
	if b.size == unknownSize {
		b.size = b.written
	}
	if b.written != b.size {
		return errWrongSize
	}
	if err := b.send(b.batch); err != nil {
		return err
	}
	if b.compressor != nil {
		if err := b.compressor.finish(); err != nil {
			b.disconnected = true
			return err
		}
	}
	b.exchange.unfinished = false
	return nil
}

// abortUnfinished is deferred. If a body was begun and not finished, it makes the HTTP server reset the stream or
// close the connection, where it would otherwise mark the body's end. This panic is the server's only way to ask that.
func (x *exchange) abortUnfinished() {
	if x.unfinished {
		panic(http.ErrAbortHandler)
	}
}
