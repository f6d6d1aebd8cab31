package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	githubSignature = "X-Hub-Signature-256"
	giteaSignature  = "X-Gitea-Signature"
	gitlabToken     = "X-Gitlab-Token"
	// gitlabSignature follows the Standard Webhooks specification.
	gitlabSignature = "Webhook-Signature"
)

// proof is shown a delivery's body as it streams past, and then says whether the sender knew the secret.
type proof struct {
	body  io.Writer
	holds func() bool
}

func claimsSecret(h http.Header) bool {
	return cmp.Or(h.Get(githubSignature), h.Get(giteaSignature), h.Get(gitlabToken), h.Get(gitlabSignature)) != ""
}

func proofOf(h http.Header, secret []byte) proof {
	encoded, prefixed := strings.CutPrefix(string(secret), "whsec_")
	if key, err := base64.StdEncoding.DecodeString(encoded); prefixed && err == nil && len(key) > 0 && h.Get(gitlabSignature) != "" {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.", h.Get("Webhook-Id"), h.Get("Webhook-Timestamp"))
		return proof{mac, func() bool {
			want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
			return slices.ContainsFunc(strings.Fields(h.Get(gitlabSignature)), func(got string) bool { return same(got, want) })
		}}
	}
	if token := h.Get(gitlabToken); token != "" {
		return proof{io.Discard, func() bool { return same(token, string(secret)) }}
	}
	mac := hmac.New(sha256.New, secret)
	got := cmp.Or(strings.TrimPrefix(h.Get(githubSignature), "sha256="), h.Get(giteaSignature))
	return proof{mac, func() bool { return same(got, hex.EncodeToString(mac.Sum(nil))) }}
}

// same compares digests, so that its time tells nothing of the secret, not even its length.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}
