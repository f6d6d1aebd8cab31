package signers

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

var weakHashes = []crypto.Hash{crypto.MD5, crypto.SHA1, crypto.RIPEMD160}

func (k *Keys) addPGP(block string) error {
	entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
	if err != nil {
		return fmt.Errorf("reading a PGP key: %w; give the output of `gpg --armor --export`", err)
	}
	for _, entity := range entities {
		// The first copy would win, and hide a revocation in the second.
		if len(k.pgp.KeysById(entity.PrimaryKey.KeyId)) > 0 {
			return fmt.Errorf("%s is listed twice; keep only its latest export", pgpName(entity.PrimaryKey.KeyId))
		}
		k.pgp = append(k.pgp, entity)
	}
	return nil
}

func (k *Keys) verifyPGP(payload []byte, armoured string, now time.Time) error {
	claim, err := readPGPSignature(armoured)
	if err != nil {
		return badSignature(err)
	}
	name, config := pgpName(*claim.IssuerKeyId), &packet.Config{Time: func() time.Time { return now }}
	_, err = openpgp.CheckArmoredDetachedSignature(k.pgp, bytes.NewReader(payload), strings.NewReader(armoured), config)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return unknownKey(name)
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return lapsedKey(name, "is revoked")
	case errors.Is(err, pgperrors.ErrKeyExpired):
		return lapsedKey(name, "has expired")
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		return errors.New("its signature has expired, or is dated in the future; check the signer's clock")
	case err != nil:
		return badSignature(err)
	case slices.Contains(weakHashes, claim.Hash):
		return errWeakHash
	}
	return nil
}

func readPGPSignature(armoured string) (*packet.Signature, error) {
	block, err := armor.Decode(strings.NewReader(armoured))
	if err != nil {
		return nil, err
	}
	packets := packet.NewReader(block.Body)
	first, err := packets.Next()
	if err != nil {
		return nil, err
	}
	signature, ok := first.(*packet.Signature)
	if second, _ := packets.Next(); !ok || signature.IssuerKeyId == nil || second != nil {
		return nil, errors.New("it is not one signature by a named key")
	}
	return signature, nil
}

func pgpName(id uint64) string { return fmt.Sprintf("PGP key %016X", id) }
