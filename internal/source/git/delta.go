package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// applyDelta writes the object that delta makes of base, and returns its hash. The format is in
// gitformat-pack(5). go-git's streaming version rereads the base from its start on each backward copy.
func applyDelta(
	ctx context.Context, w io.Writer, kind plumbing.ObjectType, base *io.SectionReader, delta *bufio.Reader,
) (plumbing.Hash, error) {
	baseSize, errBase := binary.ReadUvarint(delta)
	size, errSize := binary.ReadUvarint(delta)
	if errBase != nil || errSize != nil || int64(baseSize) != base.Size() || int64(size) < 0 {
		return plumbing.ZeroHash, packfile.ErrInvalidDelta
	}
	hasher := plumbing.NewHasher(kind, int64(size))
	w = io.MultiWriter(w, hasher)
	buffer := make([]byte, min(size+1, 32<<10))
	for left := int64(size); left > 0; {
		from, length, err := nextInstruction(base, delta)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return plumbing.ZeroHash, err
		}
		copied, err := io.CopyBuffer(w, io.LimitReader(from, length), buffer)
		left -= copied
		if err != nil || copied != length || left < 0 {
			return plumbing.ZeroHash, cmp.Or(err, packfile.ErrInvalidDelta)
		}
	}
	return hasher.Sum(), nil
}

// nextInstruction returns where the next bytes of the result come from, and how many they are.
func nextInstruction(base *io.SectionReader, delta *bufio.Reader) (io.Reader, int64, error) {
	const copyFlag, defaultLength = 0x80, 0x10000
	code, err := delta.ReadByte()
	if err != nil || code == 0 {
		return nil, 0, errors.Join(packfile.ErrInvalidDelta, err)
	}
	if code&copyFlag == 0 {
		return delta, int64(code), nil
	}
	// The low seven bits say which bytes of a four-byte offset and a three-byte length follow.
	var fields [8]byte
	for bit := range 7 {
		if code&(1<<bit) == 0 {
			continue
		}
		fields[bit], err = delta.ReadByte()
		if err != nil {
			return nil, 0, errors.Join(packfile.ErrInvalidDelta, err)
		}
	}
	offset := int64(binary.LittleEndian.Uint32(fields[:4]))
	length := cmp.Or(int64(binary.LittleEndian.Uint32(fields[4:])), defaultLength)
	return io.NewSectionReader(base, offset, length), length, nil
}
