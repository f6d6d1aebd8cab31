package git

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

var (
	withScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// As for git, a slash before the first colon makes a local path; so does a drive letter.
	scpLike = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9_][A-Za-z0-9_.-]+):(.+)$`)
	// Some forges begin a folder's name with @. Any other ends a password, if a colon came before it.
	passwordEnd = regexp.MustCompile(`[^/]@`)
)

var errPasswordInPath = errors.New("the Git URL seems to have a password in its path; give the password with --git-token-file, " +
	"or write a URL with a scheme, each / of the password as %2F, and each @ of the path as %40")

// address is a parsed Options.URL.
type address struct {
	scheme         string // https, http, ssh or file
	user, password string
	url            *url.URL // for HTTP, without credentials
	hostPort       string   // for SSH
	path           string   // for SSH and local repositories
	display        string
}

// IsURL reports whether s is a URL or an scp-like address (git@host:repo), rather than a local path.
// That includes schemes that New refuses, so that the user hears why.
func IsURL(s string) bool {
	return withScheme.MatchString(s) || scpLike.MatchString(s)
}

func parseAddress(raw string) (address, error) {
	if raw == "" {
		return address{}, errors.New("the Git URL is empty; name a repository")
	}
	if withScheme.MatchString(raw) {
		return parseURL(raw)
	}
	if match := scpLike.FindStringSubmatch(raw); match != nil {
		if match[1] == "" && passwordEnd.MatchString(match[3]) {
			return address{}, errPasswordInPath
		}
		hostPort := net.JoinHostPort(strings.Trim(match[2], "[]"), "22")
		return address{scheme: "ssh", user: match[1], hostPort: hostPort, path: match[3], display: raw}, nil
	}
	return address{scheme: "file", path: raw, display: raw}, nil
}

// parseURL never quotes the URL in an error: in a malformed one, any part may be the token.
func parseURL(raw string) (address, error) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "file" && u.Hostname() == "") {
		return address{}, errors.New("the Git URL is malformed; write it as https://host/repo.git, " +
			"ssh://user@host:port/repo.git or user@host:repo.git, and give a token with --git-token-file")
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return address{}, errors.New("the Git URL has a part after ? or #; use --ref, --path and --git-token-file instead")
	}
	_, rest, _ := strings.Cut(raw, "://")
	_, path, _ := strings.Cut(rest, "/")
	if u.Scheme != "file" && passwordEnd.MatchString(path) && strings.Contains(rest[:strings.LastIndex(rest, "@")], ":") {
		return address{}, errPasswordInPath
	}
	a := address{scheme: u.Scheme, user: u.User.Username(), path: u.Path, url: u}
	a.password, _ = u.User.Password()
	u.User = nil
	switch u.Scheme {
	case "https", "http":
	case "ssh":
		a.hostPort = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))
		if strings.HasPrefix(a.path, "/~") {
			a.path = a.path[1:]
		}
		if a.user != "" {
			u.User = url.User(a.user)
		}
	case "file":
		if u.Host != "" && u.Host != "localhost" {
			return address{}, errors.New("a file:// URL needs an absolute path, as in file:///srv/fleet.git")
		}
	default:
		return address{}, fmt.Errorf("%s:// is not supported; use https://, ssh:// or file://", u.Scheme)
	}
	a.display = u.String()
	return a, nil
}
