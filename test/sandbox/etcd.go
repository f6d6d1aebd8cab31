package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/nodetide/nodetide/test/tools"
)

// ExpireWatches restarts the API server, and compacts etcd meanwhile: a watch that is resumed meets 410 Gone.
func (s *Sandbox) ExpireWatches(ctx context.Context) error {
	s.end(tools.APIServer)
	// A watch may resume just before the revision that is kept, so two writes are needed to leave all behind.
	var revision string
	for range 2 {
		var err error
		revision, err = s.askEtcd(ctx, "put", `{"key": "c2FuZGJveA=="}`)
		if err != nil {
			return err
		}
	}
	if _, err := s.askEtcd(ctx, "compaction", fmt.Sprintf(`{"revision": %q}`, revision)); err != nil {
		return err
	}
	return s.RestartAPIServer(ctx)
}

// StorePods writes up to 128 pods to etcd in the API server's form, many times quicker than it would create them. Nothing checks or completes them.
func (s *Sandbox) StorePods(ctx context.Context, pods []*corev1.Pod) error {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	var puts []map[string]put
	for _, pod := range pods {
		value, err := runtime.Encode(encoder, pod)
		if err != nil {
			return err
		}
		puts = append(puts, map[string]put{"request_put": {[]byte("/registry/pods/" + pod.Namespace + "/" + pod.Name), value}})
	}
	body, err := json.Marshal(map[string][]map[string]put{"success": puts})
	if err == nil {
		_, err = s.askEtcd(ctx, "txn", string(body))
	}
	return err
}

func (s *Sandbox) askEtcd(ctx context.Context, method, body string) (revision string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address(s.ports.etcd)+"/v3/kv/"+method, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Header  struct{ Revision string }
		Message string
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("etcd answered %s with %s %s", method, response.Status, reply.Message)
	}
	return reply.Header.Revision, nil
}
