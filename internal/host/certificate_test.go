package host

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
)

func (n *node) servingPair() *tls.Certificate {
	pair, err := tls.LoadX509KeyPair(n.path(apiCertificate), n.path(apiKey))
	require.NoError(n.t, err)
	return &pair
}

func TestCertificateChangesOnlyItsNames(t *testing.T) {
	n := newNode(t)
	old, key := n.servingPair().Leaf, n.content(apiKey)

	require.NoError(t, n.Do(t.Context(), op.SetAPICertificate{
		OnHost: there, Add: []string{"New.Example", "192.0.2.7", "*.apps.example", "kubernetes"}, Remove: []string{"old.example"},
	}))

	assert.Equal(t, []string{"*.apps.example", "127.0.0.1", "192.0.2.7", "2001:db8::1", "kubernetes", "new.example"},
		n.read(kubeadmFacts).Kubeadm.APIServer.Names)
	issued := n.servingPair().Leaf
	assert.Equal(t, key, n.content(apiKey))
	assert.Equal(t, old.Subject.String(), issued.Subject.String())
	assert.Equal(t, []time.Time{old.NotBefore, old.NotAfter}, []time.Time{issued.NotBefore, issued.NotAfter})
	assert.NotEqual(t, old.SerialNumber, issued.SerialNumber)
	assert.False(t, issued.IsCA)
	assert.NoError(t, issued.CheckSignatureFrom(n.ca.parsed))
	n.requireNoSecretTravelled()
}

func TestCertificateStaysWhenItCannotBeReplaced(t *testing.T) {
	for words, spoil := range map[string]func(*node){
		"did not serve":     func(n *node) { n.frozen.Store(n.servingPair()) },
		"was not ready":     func(n *node) { n.unready.Store(true) },
		"CA's key is not":   func(n *node) { require.NoError(n.t, os.Remove(n.path("etc/kubernetes/pki/ca.key"))) },
		"could not issue":   func(n *node) { n.write("etc/kubernetes/pki/ca.key", n.client.key) },
		"is not the key of": func(n *node) { n.write(apiKey, n.client.key) },
	} {
		t.Run(words, func(t *testing.T) {
			n := newNode(t)
			n.patience = time.Second
			old, o := n.content(apiCertificate), op.SetAPICertificate{OnHost: there, Add: []string{"new.example"}}
			spoil(n)
			requireClass(t, op.Rejected, words, n.Do(t.Context(), o))
			assert.Equal(t, old, n.content(apiCertificate))
			assert.Equal(t, op.EditID(o), n.read(kubeadmFacts).Failure.Edit)
		})
	}
}

func TestNamesNeverBecomeOpenSSLSyntax(t *testing.T) {
	for _, name := range []string{"a\nbasicConstraints = CA:TRUE", "$ENV::HOME", "a,b", "a b", "a#b", "", "fe80::1%eth0"} {
		_, err := extensionsFor(&x509.Certificate{}, []string{name}, nil)
		assert.ErrorContains(t, err, "neither a host name", "%q", name)
	}
	_, err := extensionsFor(&x509.Certificate{DNSNames: []string{"a"}}, nil, []string{"A"})
	assert.ErrorContains(t, err, "no name")
}

func TestOpenSSLTimes(t *testing.T) {
	assert.Equal(t, "491231235959Z", opensslTime(time.Date(2049, 12, 31, 23, 59, 59, 0, time.UTC)))
	assert.Equal(t, "20500101000000Z", opensslTime(time.Date(2050, 1, 1, 0, 0, 0, 0, time.UTC)))
}
