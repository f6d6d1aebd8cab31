package state

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Address is where a server listens. Host is a lower-case name or an IP address.
type Address struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// IsZero reports whether there is no address.
func (a Address) IsZero() bool { return a.Host == "" }

func (a Address) String() string {
	switch {
	case a.IsZero():
		return ""
	case strings.Contains(a.Host, ":"):
		return "[" + a.Host + "]:" + strconv.Itoa(a.Port)
	}
	return a.Host + ":" + strconv.Itoa(a.Port)
}

// ParseAddress reads a URL, or a host with an optional port. Empty text is no address.
func ParseAddress(text string, defaultPort int) (Address, error) {
	if text == "" {
		return Address{}, nil
	}
	if ip, err := netip.ParseAddr(text); err == nil {
		return Address{Host: ip.Unmap().String(), Port: defaultPort}, nil
	}
	if at, err := netip.ParseAddrPort(text); err == nil {
		return Address{Host: at.Addr().Unmap().String(), Port: int(at.Port())}, nil
	}
	whole := text
	if !strings.Contains(text, "://") {
		whole = "https://" + text
	}
	parsed, err := url.Parse(whole)
	if err != nil || parsed.Hostname() == "" {
		return Address{}, fmt.Errorf("%q is not an address", text)
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), strconv.Itoa(defaultPort)), 10, 16)
	if err != nil {
		return Address{}, fmt.Errorf("%q has no valid port", text)
	}
	address := Address{Host: strings.ToLower(parsed.Hostname()), Port: int(port)}
	if ip, err := netip.ParseAddr(address.Host); err == nil {
		address.Host = ip.Unmap().String()
	}
	return address, nil
}

// ParseServer reads the server of a kubeconfig.
func ParseServer(text string) (Address, error) { return ParseAddress(text, 443) }
