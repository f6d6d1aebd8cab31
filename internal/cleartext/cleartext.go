// Package cleartext tells which URLs others on the network could read or change.
package cleartext

import (
	"net/netip"
	"net/url"
	"strings"
)

// Exposed reports whether a request to the URL would leave this machine unencrypted.
func Exposed(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address, which is not loopback.
	return u.Scheme == "http" && !strings.EqualFold(u.Hostname(), "localhost") && !ip.IsLoopback()
}
