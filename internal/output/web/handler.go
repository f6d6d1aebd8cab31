package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var assets embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"plural":  report.Plural,
		"prose":   prose,
		"percent": func(share float64) string { return fmt.Sprintf("%.3f%%", share) },
	}).ParseFS(assets, "assets/*.html"))
})

// span is a part of a sentence, which Code says was between backticks.
type span struct {
	Text string
	Code bool
}

func prose(sentence string) (spans []span) {
	parts := strings.Split(sentence, "`")
	if len(parts)%2 == 0 {
		return []span{{Text: sentence}}
	}
	for i, part := range parts {
		spans = append(spans, span{part, i%2 == 1})
	}
	return spans
}

// document is one drawing of the page.
type document struct {
	plain, packed []byte
	tag           string
	at            time.Time
}

func draw(v *view) (*document, error) {
	var plain, packed bytes.Buffer
	if err := layout().Execute(&plain, v); err != nil {
		return nil, fmt.Errorf("drawing the page: %w", err)
	}
	// Writing to memory cannot fail.
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(plain.Bytes())
	_ = packer.Close()
	digest := sha256.Sum256(plain.Bytes())
	return &document{plain: plain.Bytes(), packed: packed.Bytes(), tag: fmt.Sprintf(`W/"%x"`, digest[:12])}, nil
}

// Handler serves the page to a listener at that address.
func (p *Page) Handler(address string) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", p.serveDocument)
	routes.HandleFunc("GET /status.json", p.serveStatus)
	for _, name := range []string{"page.css", "page.js", "icon.svg"} {
		routes.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+name) })
	}
	ip, literal := parseHost(address)
	private := literal && ip.IsLoopback()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// Another site can point a name of its own at loopback, and so read the page. It cannot do that with an address.
		if _, literal := parseHost(r.Host); private && !literal {
			http.Error(w, "This page listens on loopback, and answers only to localhost or an IP address.", http.StatusMisdirectedRequest)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// parseHost returns the address of a host that needs no DNS to be found. The port is optional.
func parseHost(hostPort string) (ip netip.Addr, literal bool) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if strings.EqualFold(host, "localhost") {
		return netip.IPv6Loopback(), true
	}
	ip, err = netip.ParseAddr(host)
	return ip, err == nil
}

func (p *Page) serveDocument(w http.ResponseWriter, r *http.Request) {
	drawn, err := p.document(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header, body := w.Header(), drawn.plain
	header.Set("ETag", drawn.tag)
	header.Set("Vary", "Accept-Encoding")
	if r.Header.Get("If-None-Match") == drawn.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		body = drawn.packed
	}
	_, _ = w.Write(body) // A viewer who has gone needs no answer.
}
