// Package signers holds the keys that may sign commits, and checks a signature against them.
package signers

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
)

var pgpBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

// Keys are the trusted public keys.
type Keys struct {
	pgp openpgp.EntityList
	ssh []sshSigner
}

// Read takes files of armoured PGP keys, SSH public keys and allowed_signers lines, in any mix.
// What it cannot understand is an error, since that might have been meant as a restriction.
func Read(files []string) (*Keys, error) {
	keys := &Keys{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := keys.add(string(content)); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return keys, nil
}

func (k *Keys) add(text string) error {
	if strings.Contains(text, "PRIVATE KEY") {
		return errors.New("it holds a private key; give the public one")
	}
	before := len(k.pgp) + len(k.ssh)
	for _, block := range pgpBlock.FindAllString(text, -1) {
		if err := k.addPGP(block); err != nil {
			return err
		}
	}
	// The blocks leave their line breaks, so that the other lines keep their numbers.
	text = pgpBlock.ReplaceAllStringFunc(text, func(block string) string { return strings.Repeat("\n", strings.Count(block, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		signer, err := parseSSHSigner(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
		k.ssh = append(k.ssh, signer)
	}
	if len(k.pgp)+len(k.ssh) == before {
		return errors.New("it holds no key; add the output of `gpg --armor --export`, or an SSH public key")
	}
	return nil
}

// Verify says why a commit is not to be trusted, if so. A key must be valid now: the signer chooses the commit's date.
func (k *Keys) Verify(payload []byte, signature string, now time.Time) error {
	switch {
	case signature == "":
		return errors.New("it is not signed; push a commit signed by one of --git-trusted-keys")
	case strings.Count(signature, "-----BEGIN ") > 1:
		return errors.New("it has several signatures; sign it once")
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		return k.verifyPGP(payload, signature, now)
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		return k.verifySSH(payload, signature, now)
	}
	return errors.New("its signature is neither PGP nor SSH; set Git's gpg.format to openpgp or ssh")
}

var errWeakHash = errors.New("its signature rests on SHA-1 or a weaker hash; sign it with SHA-256 or better")

func unknownKey(name string) error {
	return fmt.Errorf("it is signed by %s, which is not among --git-trusted-keys", name)
}

func lapsedKey(name, state string) error {
	return fmt.Errorf("it is signed by %s, which %s; sign with another key, or update --git-trusted-keys", name, state)
}

func badSignature(cause error) error {
	return fmt.Errorf("its signature does not hold: %w", cause)
}
