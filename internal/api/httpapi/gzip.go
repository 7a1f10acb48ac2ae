package httpapi

import (
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// compressAbove is the size of an answer beyond which it is compressed for a client that asks, as in Kubernetes.
const compressAbove = 128 << 10

// compresses reports whether an answer of some size, which may be unknownSize, is to be sent with gzip.
func (x *exchange) compresses(size int64) bool {
	if size != unknownSize && size <= compressAbove {
		return false
	}
	for offer := range strings.SplitSeq(x.in.Header.Get("Accept-Encoding"), ",") {
		coding, parameter, _ := strings.Cut(offer, ";")
		if strings.EqualFold(strings.TrimSpace(coding), "gzip") {
			weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(parameter), "q="), 64)
			return err != nil || weight > 0
		}
	}
	return false
}

// compressor writes an answer's body with gzip, at the fastest level.
type compressor struct {
	*gzip.Writer
	handler *Handler
}

// compress sets the headers of a compressed answer, and returns the writer for its body.
func (x *exchange) compress() *compressor {
	x.out.Header().Set("Content-Encoding", "gzip")
	x.out.Header().Add("Vary", "Accept-Encoding")
	writer, spare := x.compressors.Get().(*gzip.Writer)
	if !spare {
		writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // it refuses only an unknown level
	}
	writer.Reset(x.out)
	return &compressor{Writer: writer, handler: x.Handler}
}

// finish ends the body. The compressor must not be used afterwards.
func (c *compressor) finish() error {
	err := c.Close()
	c.Reset(io.Discard)
	c.handler.compressors.Put(c.Writer)
	return err
}
