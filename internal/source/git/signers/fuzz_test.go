package signers

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// FuzzSSHSigner holds that whatever stands around an expiry, the line is refused or its key has lapsed.
func FuzzSSHSigner(f *testing.F) {
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	require.NoError(f, err)
	text := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	f.Add("ci@example.com ", " ")
	f.Add(`"a b",*@example.com namespaces="git,!file",`, `,valid-after="20190101Z" `)
	f.Add("", " ")
	f.Fuzz(func(t *testing.T, before, after string) {
		// In quotes, or as the end of a longer word, it is no option.
		if strings.Count(before, `"`)%2 == 1 || strings.ContainsAny(before+after, "\n\\") || (before != "" && !strings.ContainsAny(before[len(before)-1:], " \t,")) {
			return
		}
		var keys Keys
		if keys.add(before+`valid-before="20200101"`+after+text) == nil {
			require.NotEmpty(t, keys.ssh[0].lapse(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		}
	})
}
