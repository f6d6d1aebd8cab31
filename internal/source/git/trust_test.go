//go:build alltools

package git

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/test/gitserver"
)

func (f fixture) newSigner() *gitserver.SigningKey {
	f.t.Helper()
	key, err := f.NewSigningKey()
	require.NoError(f.t, err)
	require.NoError(f.t, f.SignWith(key))
	return key
}

// rewriteTip pushes the tip's own text with an edit, as Git would never write it.
func (f fixture) rewriteTip(edit func(string) string) string {
	f.t.Helper()
	hash := f.git("hash-object", "-t", "commit", "-w", writeFile(f.t, edit(f.git("cat-file", "commit", "HEAD")+"\n")))
	require.NoError(f.t, f.ForcePush(hash))
	return hash
}

func (f fixture) trusting(keys string) Options {
	return Options{URL: f.BareDir, TrustedKeyFiles: []string{writeFile(f.t, keys)}}
}

func requireUntrusted(t *testing.T, err error, revision, reason string) {
	t.Helper()
	untrusted, ok := errors.AsType[*source.Untrusted](err)
	require.True(t, ok, "the error is %v", err)
	assert.Equal(t, revision, untrusted.Revision)
	assert.Contains(t, untrusted.Reason, reason)
}

func TestTheTipMustBeSigned(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture, options Options) {
		unsigned := f.commit(files{"a": "1"})
		key := f.newSigner()
		options.TrustedKeyFiles = []string{key.PublicKeyFile}
		requireUntrusted(t, fetchError(t, options, ""), unsigned, "not signed")
		requireUntrusted(t, fetchError(t, options, unsigned), unsigned, "not signed")

		f.git("tag", "--sign", "--message", "Signed", "v1")
		signed := f.commit(files{"a": "2"})
		f.git("tag", "--annotate", "--message", "Not signed", "v2")
		f.git("push", "origin", "--tags")
		assert.Equal(t, "2", read(t, fetch(t, options, ""), "a"))

		own := f.newSigner()
		stranger := f.commit(files{"allowed_signers": own.PublicKey})
		requireUntrusted(t, fetchError(t, options, signed), stranger, "not among --git-trusted-keys")

		options.Ref = "v1"
		requireUntrusted(t, fetchError(t, options, ""), unsigned, "not signed")
		options.Ref = "v2"
		assert.Equal(t, signed, fetch(t, options, "").Revision)
	})
}

func TestASignedSourceCannotBeRewound(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture, options Options) {
		options.TrustedKeyFiles = []string{f.newSigner().PublicKeyFile}
		first, second, third := f.commit(files{"a": "1"}), f.commit(files{"a": "2"}), f.commit(files{"a": "3"})
		check := func(tip, earlier string) error {
			repository, err := New(options)
			require.NoError(t, err)
			return repository.CheckDescent(t.Context(), tip, earlier)
		}
		assert.NoError(t, check(third, first))
		f.git("push", "--force", "origin", second+":refs/heads/main")
		assert.ErrorContains(t, check(second, third), "--allow-rewind "+second[:12])
		options.RewindTo = first[:12]
		assert.Error(t, check(second, third), "the consent is for one commit")
		options.RewindTo = second[:12]
		assert.NoError(t, check(second, third))
	})
}

func TestAKnownCommitIsJudgedByTheKeysOfNow(t *testing.T) {
	f := newFixture(t)
	other, key := f.newSigner(), f.newSigner()
	hash := f.commit(files{"a": noise(1, 256<<10)})
	options, server := f.serve("https")
	keys := writeFile(t, other.PublicKey)
	options.TrustedKeyFiles = []string{keys}
	requireNoClones := isolateTemp(t)
	repository, err := New(options)
	require.NoError(t, err)
	poll := func(known, trusted string) (downloaded bool, err error) {
		require.NoError(t, os.WriteFile(keys, []byte(trusted), 0o600))
		before := server.BytesSent()
		snapshot, err := repository.Fetch(t.Context(), known)
		if err == nil {
			require.NoError(t, snapshot.Close())
		}
		return server.BytesSent()-before > 256<<10, err
	}

	_, err = poll("", other.PublicKey)
	requireUntrusted(t, err, hash, "not among")
	for range 2 {
		downloaded, err := poll(hash, other.PublicKey)
		requireUntrusted(t, err, hash, "not among")
		assert.False(t, downloaded)

		downloaded, err = poll(hash, other.PublicKey+key.PublicKey)
		require.NoError(t, err)
		assert.True(t, downloaded)

		downloaded, err = poll(hash, key.PublicKey)
		require.ErrorIs(t, err, source.ErrUnchanged)
		assert.False(t, downloaded)
	}
	_, err = poll(hash, "")
	require.ErrorContains(t, err, "holds no key")
	requireNoClones()
}

func TestAllowedSigners(t *testing.T) {
	f := newFixture(t)
	key := f.newSigner().PublicKey
	hash := f.commit(files{"a": "1"})
	for start, reason := range map[string]string{
		"# The team\r\n\r\n":                                       "",
		"ada@example.com,*@ops.example.com ":                       "",
		`"Ada L" namespaces="file,g*" `:                            "",
		`ada valid-after="20200101",valid-before="209901011200Z" `: "",
		`ada valid-before="20200101" ` + key + "ada ":              "",
		`ada valid-before="20200101120000" `:                       "has expired",
		`ada valid-after="20990101Z" `:                             "is not valid until 2099-01-01",
		`ada namespaces="file" `:                                   "not listed for the namespace git",
		`ada namespaces="*,!git" `:                                 "not listed for the namespace git",
	} {
		if _, err := tryFetch(t, f.trusting(start+key), ""); reason == "" {
			assert.NoError(t, err, start)
		} else {
			requireUntrusted(t, err, hash, reason)
		}
	}
	for content, fault := range map[string]string{
		"# Nobody\n":                          "holds no key",
		key + "ssh-ed25519 AAAA":              "line 2: it is not an SSH public key",
		"@revoked " + key:                     "line 1: it is not",
		`valid-before="20200101" ` + key:      "line 1: it is not",
		"cert-authority " + key:               "line 1: it is not",
		"ada cert-authority " + key:           `"cert-authority" is not supported`,
		`ada valid-before="soon" ` + key:      `"soon" is not a time`,
		"-----BEGIN OPENSSH PRIVATE KEY-----": "holds a private key",
	} {
		assert.ErrorContains(t, fetchError(t, f.trusting(content), ""), fault)
	}
}

func TestAnSSHSignatureCoversOneCommitForGit(t *testing.T) {
	f := newFixture(t)
	key := f.newSigner()
	options, signed := f.trusting(key.PublicKey), f.commit(files{"a": "1"})
	header := regexp.MustCompile(`gpgsig .*\n( .*\n)*`)
	resign := func(namespace string) func(string) string {
		return func(text string) string {
			sign := exec.Command("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", strings.TrimSuffix(key.PublicKeyFile, ".pub"))
			sign.Stdin, sign.Env = strings.NewReader(header.ReplaceAllString(text, "")), []string{}
			signature, err := sign.Output()
			require.NoError(t, err)
			return header.ReplaceAllString(text, "gpgsig "+strings.ReplaceAll(strings.TrimSpace(string(signature)), "\n", "\n ")+"\n")
		}
	}
	require.Equal(t, signed, f.rewriteTip(resign("git")))
	for reason, edit := range map[string]func(string) string{
		"does not hold":            func(text string) string { return text + "More.\n" },
		"namespace does not match": resign("file"),
		"several signatures":       func(text string) string { return header.ReplaceAllString(text, "$0$0") },
		"neither PGP nor SSH":      func(text string) string { return strings.ReplaceAll(text, "SSH SIGNATURE", "SIGNED MESSAGE") },
	} {
		require.NoError(t, f.ForcePush(signed))
		hash := f.rewriteTip(edit)
		requireUntrusted(t, fetchError(t, options, ""), hash, reason)
	}
}

// keyring is a GnuPG home that the fixture's Git signs with.
type keyring struct {
	fixture
	home string
}

func newKeyring(t *testing.T) keyring {
	// The agent's socket needs a shorter path than a test's folder has.
	home, err := os.MkdirTemp("", "gpg")
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run())
		assert.NoError(t, os.RemoveAll(home))
	})
	k, program := keyring{newFixture(t), home}, filepath.Join(home, "sign")
	require.NoError(t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\nexec gpg --homedir '%s' \"$@\"\n", home), 0o700))
	k.git("config", "gpg.program", program)
	k.git("config", "commit.gpgSign", "true")
	return k
}

func (k keyring) gpg(args ...string) string {
	k.t.Helper()
	var complaint strings.Builder
	command := exec.Command("gpg", append([]string{"--homedir", k.home, "--batch", "--passphrase", ""}, args...)...)
	command.Stderr = &complaint
	output, err := command.Output()
	require.NoError(k.t, err, "gpg, from the package gnupg: %s", &complaint)
	return string(output)
}

func (k keyring) configure(line string) {
	require.NoError(k.t, os.WriteFile(filepath.Join(k.home, "gpg.conf"), []byte(line+"\n"), 0o600))
}

// newKey returns the fingerprint of a key that signs from now on.
func (k keyring) newKey(name, algorithm, usage, life string) string {
	status := k.gpg("--status-fd", "1", "--quick-generate-key", name, algorithm, usage, life)
	fingerprint := regexp.MustCompile(`KEY_CREATED \w (\w+)`).FindStringSubmatch(status)[1]
	k.git("config", "user.signingKey", fingerprint)
	return fingerprint
}

func (k keyring) export(key string) string { return k.gpg("--armor", "--export", key) }

func TestPGP(t *testing.T) {
	k := newKeyring(t)
	ada := k.newKey("ada", "rsa2048", "sign", "never")
	byAda := k.commit(files{"a": "1"})
	assert.Equal(t, byAda, fetch(t, k.trusting(k.export(ada)), "").Revision)
	k.configure("digest-algo SHA1")
	weak := k.commit(nil)
	requireUntrusted(t, fetchError(t, k.trusting(k.export(ada)), ""), weak, "SHA-1")

	k.configure("")
	bob := k.newKey("bob", "ed25519", "cert", "1y")
	k.gpg("--quick-add-key", bob, "ed25519", "sign", "1y")
	bySubkey := k.commit(nil)
	requireUntrusted(t, fetchError(t, k.trusting(k.export(ada)), ""), bySubkey, "not among")
	sshKey, err := k.NewSigningKey()
	require.NoError(t, err)
	before := k.export(bob)
	mixed := k.trusting(k.export(ada) + sshKey.PublicKey + before)
	assert.Equal(t, bySubkey, fetch(t, mixed, "").Revision)
	altered := k.rewriteTip(func(text string) string { return text + "More.\n" })
	requireUntrusted(t, fetchError(t, mixed, ""), altered, "does not hold")

	require.NoError(t, k.ForcePush(bySubkey))
	stored, err := os.ReadFile(filepath.Join(k.home, "openpgp-revocs.d", bob+".rev"))
	require.NoError(t, err)
	_, revocation, _ := strings.Cut(string(stored), "\n:")
	k.gpg("--import", writeFile(t, revocation))
	requireUntrusted(t, fetchError(t, k.trusting(k.export(bob)), ""), bySubkey, "is revoked")
	require.ErrorContains(t, fetchError(t, k.trusting(before+k.export(bob)), ""), "listed twice")
	require.ErrorContains(t, fetchError(t, k.trusting(before+revocation), ""), "reading a PGP key")

	k.configure(fmt.Sprintf("faked-system-time %d!", time.Now().AddDate(0, -1, 0).Unix()))
	old := k.newKey("eve", "ed25519", "sign", "1w")
	backdated := k.commit(nil)
	requireUntrusted(t, fetchError(t, k.trusting(k.export(old)), ""), backdated, "has expired")
}
