package aws

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQueryIsSignedAsItArrives(t *testing.T) {
	keys := credentials.NewStaticCredentialsProvider("id", "secret", "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		again := httptest.NewRequest(r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(body)))
		assert.NoError(t, v4.NewSigner().SignHTTP(r.Context(), keys.Value, again, fmt.Sprintf("%x", sha256.Sum256(body)), "aps", "eu-west-1", at))
		assert.Equal(t, again.Header.Get("Authorization"), r.Header.Get("Authorization"))
		_, _ = w.Write(body)
	}))
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/workspaces/ws-1/api/v1/query", strings.NewReader("query=up"))
	require.NoError(t, err)
	request.Header["Idempotency-Key"] = nil
	response, err := signer{keys, "eu-west-1", http.DefaultTransport}.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	echo, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "query=up", string(echo))
}
