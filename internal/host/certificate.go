package host

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
)

func parseCertificate(encoded string) (*x509.Certificate, error) {
	der, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func canonical(name string) string {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(name)
}

func namesOf(certificate *x509.Certificate) (names []string) {
	for _, name := range certificate.DNSNames {
		names = append(names, canonical(name))
	}
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	return sortedSet(names)
}

func (h *Hosts) certificateEdit(ctx context.Context, o op.SetAPICertificate) (edit, error) {
	s := h.script("kubeadm", "read")
	s.call("begin")
	s.call("read_certificate_file")
	s.call("end")
	found, err := h.look(ctx, o.Host, s)
	if err != nil {
		return edit{}, err
	}
	old, err := parseCertificate(found.one("certificate"))
	if err != nil {
		return edit{}, fmt.Errorf("reading the API server's certificate: %w", err)
	}
	extensions, err := extensionsFor(old, o.Add, o.Remove)
	if err != nil {
		return edit{}, err
	}
	serial := make([]byte, 15)
	rand.Read(serial)
	return edit{kind: "certificate", files: []string{"kubeadm", "certificate_edit"}, steps: func(s *script) {
		// The old dates are kept: a start of now would be in the future for a client whose clock is behind.
		s.call("reissue", found.one("digest"), fmt.Sprintf("01%X", serial), opensslTime(old.NotBefore), opensslTime(old.NotAfter), extensions)
	}}, nil
}

// extensionsFor writes the new certificate's extensions as OpenSSL's configuration.
func extensionsFor(old *x509.Certificate, add, remove []string) (string, error) {
	if len(old.URIs)+len(old.EmailAddresses) > 0 {
		return "", errors.New("the API server's certificate has URIs or mail addresses, so it is not kubeadm's; add the names where it is issued")
	}
	names := namesOf(old)
	for _, name := range add {
		names = append(names, canonical(name))
	}
	names = slices.DeleteFunc(sortedSet(names), func(name string) bool {
		return slices.ContainsFunc(remove, func(gone string) bool { return canonical(gone) == name })
	})
	if len(names) == 0 {
		return "", errors.New("the certificate would have no name")
	}
	usage := "serverAuth"
	if slices.Contains(old.ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		usage += ", clientAuth"
	}
	lines := []string{
		"basicConstraints = critical, CA:FALSE",
		"keyUsage = critical, digitalSignature, keyEncipherment",
		"extendedKeyUsage = " + usage,
		"authorityKeyIdentifier = keyid",
		"subjectAltName = @names",
		"[names]",
	}
	for i, name := range names {
		if err := checkHost(strings.TrimPrefix(name, "*.")); err != nil {
			return "", err
		}
		kind := "DNS"
		if _, err := netip.ParseAddr(name); err == nil {
			kind = "IP"
		}
		lines = append(lines, fmt.Sprintf("%s.%d = %s", kind, i, name))
	}
	return strings.Join(lines, "\n"), nil
}

// opensslTime follows X.509, in which years have two digits until 2050.
func opensslTime(at time.Time) string {
	at = at.UTC()
	if at.Year() < 2050 {
		return at.Format("060102150405Z")
	}
	return at.Format("20060102150405Z")
}
