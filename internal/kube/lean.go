package kube

import (
	"bytes"
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// cuts names the fields of a protobuf message to leave out: all of one that maps to nil, and parts of any other.
type cuts map[protowire.Number]cuts

// Most of a pod is of no use to us, and decoding it would be most of the time that it takes to read a cluster.
var (
	// command, args, env, the three probes, lifecycle, securityContext and envFrom
	containerCuts = cuts{3: nil, 4: nil, 7: nil, 10: nil, 11: nil, 22: nil, 12: nil, 15: nil, 19: nil}
	podCuts       = cuts{
		1: {17: nil},                                                // metadata.managedFields
		2: {1: {2: {26: nil}}, 2: containerCuts, 20: containerCuts}, // projected volumes, containers and initContainers
		3: {8: nil, 10: nil},                                        // the statuses of both
	}
	// An object travels as field 2 of an envelope.
	envelopeCuts = map[string]cuts{"Pod": {2: podCuts}, "PodList": {2: {2: podCuts}}}
)

const protobufMagic = "k8s\x00"

// leanPodClient reads pods without those parts, so what it returns must never be written back.
func leanPodClient(config *rest.Config, client *http.Client) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = leanCodecs{scheme.Codecs.WithoutConversion()}
	return rest.RESTClientForConfigAndClient(config, client)
}

type leanCodecs struct{ runtime.NegotiatedSerializer }

func (c leanCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	infos := slices.Clone(c.NegotiatedSerializer.SupportedMediaTypes())
	for i := range infos {
		if infos[i].MediaType == runtime.ContentTypeProtobuf {
			infos[i].Serializer = leanSerializer{infos[i].Serializer}
		}
	}
	return infos
}

type leanSerializer struct{ runtime.Serializer }

// Decode passes on whole whatever it does not understand.
func (s leanSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if envelope, ok := bytes.CutPrefix(data, []byte(protobufMagic)); ok {
		if unwanted := envelopeCuts[kindIn(envelope)]; unwanted != nil {
			if lean, ok := unwanted.appendRest(append(make([]byte, 0, len(data)/2), protobufMagic...), envelope); ok {
				data = lean
			}
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

func kindIn(envelope []byte) string {
	number, _, size := protowire.ConsumeTag(envelope)
	if number != 1 {
		return ""
	}
	var meta runtime.TypeMeta
	if encoded, _ := protowire.ConsumeBytes(envelope[size:]); meta.Unmarshal(encoded) != nil {
		return ""
	}
	return meta.Kind
}

// appendRest appends what the cuts leave of a message, and reports whether that was well formed.
func (c cuts) appendRest(out, message []byte) (_ []byte, ok bool) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		field := message[:size]
		message = message[size:]
		switch inner, named := c[number]; {
		case !named || kind != protowire.BytesType:
			out = append(out, field...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(field)
			content, _ := protowire.ConsumeBytes(field[tagSize:])
			out = append(out, field[:tagSize]...)
			start := len(out)
			out, ok = inner.appendRest(out, content)
			if !ok {
				return nil, false
			}
			var length [10]byte
			out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
		}
	}
	return out, true
}
