package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// maxBodyBytes bounds the body of a write, its answer, and an event.
	maxBodyBytes  = 64 << 20
	protobufMagic = "k8s\x00"
)

var errTooLarge = errors.New("the body is larger than the 64 MiB that a shake's proxy holds")

func readBody(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	if len(data) > maxBodyBytes {
		return nil, errTooLarge
	}
	return data, err
}

// metadataOf returns that of an object or a patch in JSON or protobuf. For any other body it is empty.
func metadataOf(body []byte) metav1.ObjectMeta {
	var obj metav1.PartialObjectMetadata
	wrapped, isProtobuf := bytes.CutPrefix(body, []byte(protobufMagic))
	if !isProtobuf {
		if gjson.GetBytes(body, "kind").Str == "Status" || json.Unmarshal(body, &obj) != nil {
			return metav1.ObjectMeta{}
		}
		return obj.ObjectMeta
	}
	// Every object has its metadata in its first field, and the decoder passes over the others.
	var envelope runtime.Unknown
	if envelope.Unmarshal(wrapped) != nil || envelope.Kind == "Status" || obj.Unmarshal(envelope.Raw) != nil {
		return metav1.ObjectMeta{}
	}
	return obj.ObjectMeta
}

func statusJSON(refusal *apierrors.StatusError) []byte {
	status := refusal.ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	data, _ := json.Marshal(status) // it has only strings and numbers
	return data
}

// framing is how a watch's events are laid out in its stream.
type framing interface {
	// next returns one event, as it is to be sent.
	next() ([]byte, error)
	// failure returns the event that ends a watch with an error.
	failure(*apierrors.StatusError) ([]byte, error)
}

// jsonFraming has an event to a line, or to several lines if the client asked for indentation.
type jsonFraming struct{ *json.Decoder }

func (f jsonFraming) next() ([]byte, error) {
	var event json.RawMessage
	if err := f.Decode(&event); err != nil {
		return nil, err
	}
	return append(event, '\n'), nil
}

func (jsonFraming) failure(refusal *apierrors.StatusError) ([]byte, error) {
	return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", watch.Error, statusJSON(refusal)), nil
}

// protobufFraming has each event after its length, in four bytes.
type protobufFraming struct{ *bufio.Reader }

func (f protobufFraming) next() ([]byte, error) {
	const prefix = 4
	head, err := f.Peek(prefix)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head)
	if length > maxBodyBytes {
		return nil, errTooLarge
	}
	event := make([]byte, prefix+length)
	if _, err := io.ReadFull(f, event); err != nil {
		return nil, err
	}
	return event, nil
}

func (protobufFraming) failure(refusal *apierrors.StatusError) ([]byte, error) {
	status, statusErr := refusal.ErrStatus.Marshal()
	envelope := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "Status"}, Raw: status}
	wrapped, envelopeErr := envelope.Marshal()
	event := metav1.WatchEvent{Type: string(watch.Error)}
	event.Object.Raw = append([]byte(protobufMagic), wrapped...)
	data, eventErr := event.Marshal()
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
	return framed, errors.Join(statusErr, envelopeErr, eventErr)
}
