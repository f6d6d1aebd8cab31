package prometheus_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/prometheus"
	"github.com/nodetide/nodetide/spec"
)

var bounded = &spec.HealthGateSpec{Prometheus: &spec.QueryGate{Query: "errors # a remark", Min: new(0.0), Max: new(0.5)}}

// vector has a series for each value, sampled at the second 1000.
func vector(values ...string) string {
	for i, value := range values {
		values[i] = fmt.Sprintf(`{"metric":{"n":"%d"},"value":[1000,%q]}`, i, value)
	}
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(values, ",") + `]}}`
}

func ask(t *testing.T, address string, login prometheus.Login, gate *spec.HealthGateSpec) string {
	transport, err := login.Transport()
	require.NoError(t, err)
	client, err := prometheus.New(address, transport)
	require.NoError(t, err)
	return (&report.Gate{GateReading: client.Ask(t.Context(), gate)}).Standing()
}

func TestAnswers(t *testing.T) {
	warned := func(warning string) string {
		return strings.Replace(vector("0"), "{", `{"warnings":["`+warning+`"],`, 1)
	}
	for _, c := range []struct {
		body, sampled string
		status        int
		want          string
	}{
		{body: vector("0.3", "0.5", "0.2"), want: "passes at 0.5"},
		{body: vector("0.9", "0.6", "0.1"), want: `fails at 0.9: {n="0"}`},
		{body: vector("0.1", "-1"), want: `fails at -1: {n="1"}`},
		{body: vector("+Inf"), want: "fails at 1.798e+308"},
		{body: vector("NaN", "0.7"), want: "fails at 0.7"},
		{body: vector("NaN", "0.1"), want: "is unknown: a value is NaN"},
		{body: vector(), want: "is unknown: the query returns no series"},
		{body: vector("0.1"), sampled: "800", want: "is unknown: the answer is stale"},
		{body: vector("0.9"), sampled: "800", want: "is unknown: the answer is stale"},
		{body: `{"status":"success","data":{"resultType":"scalar","result":[1000,"0.25"]}}`, want: "passes at 0.25"},
		{body: `{"status":"success","data":{"resultType":"matrix","result":[]}}`, want: "is unknown: the query gives no single values"},
		{body: warned("store b is down"), want: "is unknown: the answer may be partial"},
		{body: warned("PromQL info: metric might not be a counter"), want: "passes"},
		{body: `{"status":"error","errorType":"bad_data","error":"parse error"}`, status: 400, want: "is unknown: the query was refused: bad_data: parse error"},
		{status: 503, want: "is unknown: the query was refused: server_error: server error: 503"},
		{status: 307, want: "is unknown"},
		{body: vector("0") + strings.Repeat(" ", 9<<20), want: "too large"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/api/v1/query", r.URL.Path)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(cmp.Or(c.status, http.StatusOK))
			if r.FormValue("query") == "min(timestamp(errors # a remark\n))" {
				fmt.Fprint(w, vector(cmp.Or(c.sampled, "990")))
			} else {
				fmt.Fprint(w, c.body)
			}
		}))
		assert.Contains(t, ask(t, server.URL, prometheus.Login{}, bounded), c.want)
		server.Close()
	}
}

func TestALabelStaysText(t *testing.T) {
	var first string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first = cmp.Or(first, r.FormValue("query"))
		fmt.Fprint(w, vector())
	}))
	defer server.Close()
	gate := &spec.HealthGateSpec{Alerts: &spec.AlertsGate{Watchdog: "Up", MatchLabels: map[string]string{"team": `a"} or up{b="\`}}}
	assert.Contains(t, ask(t, server.URL, prometheus.Login{}, gate), "alert Up does not fire")
	assert.Equal(t, `ALERTS{alertname!="Up",team="a\"} or up{b=\"\\"}`, first)
}

func TestLogins(t *testing.T) {
	var seen string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = fmt.Sprint(r.Header.Get("Authorization"), " ", len(r.TLS.PeerCertificates))
		fmt.Fprint(w, vector())
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	file := func(content []byte) string {
		name := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(name, content, 0o600))
		return name
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate, secret := file(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), file([]byte("secret\r\n"))
	assert.Contains(t, ask(t, server.URL, prometheus.Login{}, bounded), "certificate")
	for want, login := range map[string]prometheus.Login{
		"Bearer secret 0":          {TokenFile: secret},
		"Basic YWRhOnNlY3JldA== 0": {Username: "ada", PasswordFile: secret},
		" 1":                       {CertFile: certificate, KeyFile: file(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))},
	} {
		login.CAFile = certificate
		ask(t, server.URL, login, bounded)
		assert.Equal(t, want, seen)
	}
}
