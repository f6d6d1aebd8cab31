package host

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
)

const apiCertificate, apiKey = "etc/kubernetes/pki/apiserver.crt", "etc/kubernetes/pki/apiserver.key"

type keyPair struct {
	parsed           *x509.Certificate
	signer           *ecdsa.PrivateKey
	certificate, key string
}

// issue makes a CA when there is no issuer.
func issue(t *testing.T, issuer *keyPair, subject string, names ...string) *keyPair {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: subject, Organization: []string{"tests"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	if issuer == nil {
		issuer = &keyPair{parsed: template, signer: signer}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, signer.Public(), issuer.signer)
	require.NoError(t, err)
	parsed, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	key, err := x509.MarshalECPrivateKey(signer)
	require.NoError(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return &keyPair{parsed, signer, encode("CERTIFICATE", der), encode("EC PRIVATE KEY", key)}
}

// node is a machine with kubeadm's files, and a TLS server in the place of its API server.
type node struct {
	*machine
	ca, client *keyPair
	address    world.Address
	unready    atomic.Bool
	// frozen, when set, is served whatever the file holds.
	frozen   atomic.Pointer[tls.Certificate]
	renewals atomic.Int64
}

func newNode(t *testing.T) *node {
	n := &node{machine: newMachine(t), ca: issue(t, nil, "kubernetes")}
	n.client = issue(t, n.ca, "client")
	serving := issue(t, n.ca, "kube-apiserver", "127.0.0.1", "Old.Example", "kubernetes", "2001:db8::1")
	for name, pair := range map[string]*keyPair{"ca": n.ca, "apiserver": serving, "apiserver-kubelet-client": n.client} {
		n.write("etc/kubernetes/pki/"+name+".crt", pair.certificate)
		n.write("etc/kubernetes/pki/"+name+".key", pair.key)
	}
	n.address = n.serve(func() (tls.Certificate, error) {
		if frozen := n.frozen.Load(); frozen != nil {
			return *frozen, nil
		}
		return tls.LoadX509KeyPair(n.path(apiCertificate), n.path(apiKey))
	})
	n.write("etc/kubernetes/manifests/kube-apiserver.yaml", fmt.Sprintf(`spec:
  containers:
  - command:
    - kube-apiserver
    - --advertise-address=127.0.0.1
    # - --secure-port=1
    - "--secure-port=%d"
    - --service-account-issuer=https://a.example
    - --service-account-issuer=https://b.example
`, n.address.Port))
	n.program("systemctl", `echo "$*" >>"$root/restarts"`)
	return n
}

func (n *node) serveAs(pair *keyPair) world.Address {
	return n.serve(func() (tls.Certificate, error) { return tls.X509KeyPair([]byte(pair.certificate), []byte(pair.key)) })
}

func (n *node) serve(certificate func() (tls.Certificate, error)) world.Address {
	clients := x509.NewCertPool()
	clients.AddCert(n.ca.parsed)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := certificate()
			return &pair, err
		},
	})
	require.NoError(n.t, err)
	server := &http.Server{Handler: n, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { server.Close() })
	return world.Address{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
}

// ServeHTTP lets anonymous requests see only /healthz. The Lease is renewed once the kubelet has been restarted, unless it is dead.
func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/healthz":
	case len(r.TLS.PeerCertificates) == 0 && r.Header.Get("Authorization") != "Bearer good-token":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/readyz" && n.unready.Load():
		w.WriteHeader(http.StatusInternalServerError)
	case strings.HasSuffix(r.URL.Path, "/kube-node-lease/leases/"+somewhere.Name):
		if n.exists("restarts") && !n.exists("dead") {
			n.renewals.Add(1)
		}
		fmt.Fprintf(w, "{\n  \"spec\": {\n    \"renewTime\": \"%d\"\n  }\n}", n.renewals.Load())
	}
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// kubeconfig is laid out as kubeadm writes it. Without lines for the user, it embeds the client's key.
func (n *node) kubeconfig(server world.Address, user ...string) string {
	if user == nil {
		user = []string{"client-certificate-data: " + encoded(n.client.certificate), "client-key-data: " + encoded(n.client.key)}
	}
	return fmt.Sprintf(`apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: %s
    server: https://%s
  name: kubernetes
contexts:
- context:
    cluster: kubernetes
    user: system:node:node-1
  name: system:node:node-1@kubernetes
current-context: system:node:node-1@kubernetes
kind: Config
preferences: {}
users:
- name: system:node:node-1
  user:
    %s
`, encoded(n.ca.certificate), server, strings.Join(user, "\n    "))
}

func (n *node) requireNoSecretTravelled() {
	secrets := []string{encoded(n.client.key)[40:100], "good-token"}
	for _, key := range []string{n.client.key, n.ca.key, n.content(apiKey)} {
		secrets = append(secrets, strings.Split(key, "\n")[1])
	}
	for _, secret := range secrets {
		require.NotContains(n.t, n.traffic.String(), secret)
	}
	require.NoDirExists(n.t, n.path("var/lib/nodetide/work"))
}
