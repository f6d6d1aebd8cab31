package aws

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// SignForPrometheus returns a transport to Amazon Managed Service for Prometheus, with the SDK's usual credentials.
func SignForPrometheus(ctx context.Context, region string, next http.RoundTripper) (http.RoundTripper, error) {
	settings, err := loadSettings(ctx, region)
	return signer{settings.Credentials, region, next}, err
}

type signer struct {
	credentials sdk.CredentialsProvider
	region      string
	next        http.RoundTripper
}

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	body, err := io.ReadAll(cmp.Or[io.ReadCloser](request.Body, http.NoBody))
	if err != nil {
		return nil, err
	}
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	request = request.Clone(ctx)
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	// The client marks a query as safe to repeat with a header that has no value and is never sent, so it must not be signed.
	request.Header.Del("Idempotency-Key")
	if err := v4.NewSigner().SignHTTP(ctx, credentials, request, fmt.Sprintf("%x", sha256.Sum256(body)), "aps", s.region, time.Now()); err != nil {
		return nil, err
	}
	return s.next.RoundTrip(request)
}
