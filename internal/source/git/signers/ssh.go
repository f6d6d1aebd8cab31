package signers

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// namespace keeps a signature that was made for another purpose from passing for a commit's.
const namespace = "git"

// principals does not match an option or a marker such as @revoked, which would be lost if taken for a name.
var principals = regexp.MustCompile(`^("[^"]*"|[^@="\s][^="\s]*)\s+`)

// sshSigner is a line of the format in ssh-keygen(1), ALLOWED SIGNERS, or a bare public key.
type sshSigner struct {
	key           ssh.PublicKey
	notForGit     bool
	after, before time.Time
}

func parseSSHSigner(line string) (signer sshSigner, err error) {
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil || len(options) > 0 {
		names := principals.FindString(line)
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[len(names):]))
		if err != nil || names == "" || strings.EqualFold(strings.TrimSpace(names), "cert-authority") {
			return signer, errors.New("it is not an SSH public key, an allowed_signers entry or part of an armoured PGP key")
		}
	}
	signer.key = key
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "namespaces":
			signer.notForGit = !coversGit(value)
		case "valid-after":
			signer.after, err = parseSSHTime(value)
		case "valid-before":
			signer.before, err = parseSSHTime(value)
		default:
			err = fmt.Errorf("the option %q is not supported; list each key, with namespaces, valid-after or valid-before", name)
		}
		if err != nil {
			return signer, err
		}
	}
	return signer, nil
}

func coversGit(patterns string) (covered bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matches, _ := path.Match(pattern, namespace); matches && negated {
			return false
		} else if matches {
			covered = true
		}
	}
	return covered
}

func parseSSHTime(text string) (time.Time, error) {
	zone := time.Local
	digits, utc := strings.CutSuffix(text, "Z")
	if utc {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if at, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write YYYYMMDD or YYYYMMDDHHMM, with Z for UTC", text)
}

// lapse says why the key does not count now, if so.
func (s sshSigner) lapse(now time.Time) string {
	switch {
	case s.notForGit:
		return "is not listed for the namespace " + namespace
	case now.Before(s.after):
		return "is not valid until " + s.after.Format(time.RFC3339)
	case !s.before.IsZero() && now.After(s.before):
		return "has expired"
	}
	return ""
}

func (k *Keys) verifySSH(payload []byte, armoured string, now time.Time) error {
	signature, err := sshsig.Unarmor([]byte(armoured))
	if err != nil {
		return badSignature(err)
	}
	if err := sshsig.Verify(bytes.NewReader(payload), signature, signature.PublicKey, signature.HashAlgorithm, namespace); err != nil {
		return badSignature(err)
	}
	if format := signature.Signature.Format; format == ssh.KeyAlgoRSA || format == "ssh-dss" {
		return errWeakHash
	}
	name := "SSH key " + ssh.FingerprintSHA256(signature.PublicKey)
	err = unknownKey(name)
	for _, signer := range k.ssh {
		if !bytes.Equal(signer.key.Marshal(), signature.PublicKey.Marshal()) {
			continue
		}
		state := signer.lapse(now)
		if state == "" {
			return nil
		}
		err = lapsedKey(name, state)
	}
	return err
}
