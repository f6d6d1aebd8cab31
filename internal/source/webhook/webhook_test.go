package webhook

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The example in GitHub's guide to validating deliveries.
const (
	secret    = "It's a Secret to Everybody"
	body      = "Hello, World!"
	signature = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
)

type hook struct {
	http.Handler
	t      *testing.T
	file   string
	log    bytes.Buffer
	nudges int
}

func newHook(t *testing.T) *hook {
	h := &hook{t: t, file: filepath.Join(t.TempDir(), "secret")}
	h.rotate(secret + "\n")
	var err error
	h.Handler, err = New(h.file, slog.New(slog.NewTextHandler(&h.log, nil)), func() { h.nudges++ })
	require.NoError(t, err)
	return h
}

func (h *hook) rotate(secret string) {
	require.NoError(h.t, os.WriteFile(h.file, []byte(secret), 0o600))
}

// post takes the names and values of headers in turn. Only an accepted delivery may nudge.
func (h *hook) post(body string, headers ...string) int {
	h.t.Helper()
	request, response, want := httptest.NewRequest(http.MethodPost, "/hooks", strings.NewReader(body)), httptest.NewRecorder(), h.nudges
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(response, request)
	if response.Code == http.StatusAccepted {
		want++
	}
	assert.Equal(h.t, want, h.nudges)
	return response.Code
}

func TestEachForgeProvesItself(t *testing.T) {
	h := newHook(t)
	for name, value := range map[string]string{"X-Hub-Signature-256": "sha256=" + signature, "X-Gitea-Signature": signature, "X-Gitlab-Token": secret} {
		assert.Equal(t, 202, h.post(body, name, value), name)
		for _, wrong := range []string{"", "sha256=", value[:len(value)-1], value + "0"} {
			assert.Equal(t, 401, h.post(body, name, wrong), name)
		}
	}
	assert.Equal(t, 401, h.post(body+" ", "X-Hub-Signature-256", "sha256="+signature))
	assert.Equal(t, 401, h.post(body, "Webhook-Signature", "v1,"))
	assert.Equal(t, 1, strings.Count(h.log.String(), "refused"))
	assert.NotContains(t, h.log.String(), secret[:10])

	// The example of the Standard Webhooks libraries.
	h.rotate("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	headers := []string{
		"Webhook-Id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp", "1614265330",
		"Webhook-Signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
	}
	assert.Equal(t, 202, h.post(`{"test": 2432232314}`, headers...))
	assert.Equal(t, 401, h.post(`{"test": 1}`, headers...))
}

func TestTheSecretIsReread(t *testing.T) {
	h := newHook(t)
	h.rotate("next")
	assert.Equal(t, 401, h.post(body, gitlabToken, secret))
	assert.Equal(t, 202, h.post(body, gitlabToken, "next"))
	h.rotate("\n")
	assert.Equal(t, 503, h.post(body, gitlabToken, "next"))

	_, err := New(h.file, slog.Default(), nil)
	require.ErrorContains(t, err, "is empty")
	_, err = New(secret, slog.Default(), nil)
	require.ErrorContains(t, err, "reading --webhook-secret-file")
	assert.NotContains(t, err.Error(), secret)
}

func TestSizeAndRateAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHook(t)
		assert.Equal(t, 202, h.post(strings.Repeat("x", largestBody), gitlabToken, secret))
		assert.Equal(t, 413, h.post(strings.Repeat("x", largestBody+1), gitlabToken, secret))
		for range 2 * burst {
			require.Equal(t, 401, h.post(body), "a scanner uses up nothing")
		}
		for range burst - 2 {
			require.Equal(t, 202, h.post(body, gitlabToken, secret))
		}
		assert.Equal(t, 429, h.post(body, gitlabToken, secret))
		time.Sleep(time.Second)
		assert.Equal(t, 202, h.post(body, gitlabToken, secret))
	})
}

func TestABodyThatNeverEndsIsCutOff(t *testing.T) {
	r := newReceiver(newHook(t).file, slog.New(slog.DiscardHandler), func() { t.Error("nudged") })
	r.timeout = 50 * time.Millisecond
	server := httptest.NewServer(r)
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, "POST /hooks HTTP/1.1\r\nHost: test\r\n%s: %s\r\nContent-Length: 100\r\n\r\n{", gitlabToken, secret)
	status, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "408")
}

func TestBurstsCoalesceAndTheLastCallIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		call := Paced(t.Context(), func() { runs.Add(1) })
		for i := 1; i <= 100; i++ {
			call()
			synctest.Wait()
			require.EqualValues(t, min(i, freeRuns), runs.Load(), "no time has passed")
		}
		for _, wait := range []time.Duration{time.Second, time.Hour} {
			time.Sleep(wait)
			synctest.Wait()
			assert.EqualValues(t, freeRuns+1, runs.Load())
		}
	})
}
