package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// storePack writes a pack and its index into dir. Decoding is go-git's, but its own PackWriter holds each object
// whole in memory, so that one large file beside the manifests could end the daemon. This one streams them.
func storePack(ctx context.Context, stream io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	pack, err := os.CreateTemp(dir, "incoming-")
	if err != nil {
		return err
	}
	defer pack.Close()
	if _, err := io.Copy(pack, stream); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	scratch, err := os.CreateTemp(dir, "scratch-")
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()

	index, err := buildIndex(ctx, pack, scratch)
	if err != nil {
		return fmt.Errorf("the pack is cut short or damaged: %w", err)
	}
	base := filepath.Join(dir, "pack-"+plumbing.Hash(index.PackfileChecksum).String())
	file, err := os.Create(base + ".idx")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	_, err = idxfile.NewEncoder(buffered).Encode(index)
	return errors.Join(err, buffered.Flush(), file.Close(), pack.Close(), os.Rename(pack.Name(), base+".pack"))
}

// packed is an object in a pack. A delta has its type and hash only once it is applied.
type packed struct {
	offset int64
	crc    uint32
	kind   plumbing.ObjectType
	hash   plumbing.Hash
}

type indexer struct {
	scanner *packfile.Scanner
	index   idxfile.Writer
	// Deltas that wait for their base, which they name in one of two ways.
	byOffset map[int64][]packed
	byHash   map[plumbing.Hash][]packed
	// scratch is a stack of the contents along the current chain of deltas.
	scratch *os.File
	writer  *bufio.Writer
}

func buildIndex(ctx context.Context, pack, scratch *os.File) (*idxfile.MemoryIndex, error) {
	x := &indexer{
		scanner:  packfile.NewScanner(cancellableFile{ctx, pack}),
		byOffset: map[int64][]packed{},
		byHash:   map[plumbing.Hash][]packed{},
		scratch:  scratch,
		writer:   bufio.NewWriter(nil),
	}
	whole, err := x.scan()
	if err != nil {
		return nil, err
	}
	checksum, err := x.scanner.Checksum()
	if err != nil {
		return nil, err
	}
	for _, object := range whole {
		if err := x.add(ctx, object, nil); err != nil {
			return nil, err
		}
	}
	if len(x.byOffset)+len(x.byHash) > 0 {
		return nil, packfile.ErrReferenceDeltaNotFound
	}
	if err := x.index.OnFooter(checksum); err != nil {
		return nil, err
	}
	return x.index.Index()
}

// scan returns the objects that are stored whole, and files each delta under its base.
func (x *indexer) scan() (whole []packed, err error) {
	_, count, err := x.scanner.Header()
	if err != nil {
		return nil, err
	}
	for range count {
		header, err := x.scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		object := packed{offset: header.Offset}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		_, object.crc, err = x.scanner.NextObject(hasher)
		if err != nil {
			return nil, err
		}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], object)
		case plumbing.REFDeltaObject:
			x.byHash[header.Reference] = append(x.byHash[header.Reference], object)
		default:
			object.kind, object.hash = header.Type, hasher.Sum()
			whole = append(whole, object)
		}
	}
	return whole, nil
}

// add indexes an object and the deltas built on it. Its content is nil if it is stored whole.
func (x *indexer) add(ctx context.Context, object packed, content *io.SectionReader) (err error) {
	x.index.Add(object.hash, uint64(object.offset), object.crc)
	deltas := slices.Concat(x.byOffset[object.offset], x.byHash[object.hash])
	delete(x.byOffset, object.offset)
	delete(x.byHash, object.hash)
	if content == nil && len(deltas) > 0 {
		content, err = x.inflate(object, 0)
		if err != nil {
			return err
		}
	}
	for _, child := range deltas {
		delta, err := x.inflate(child, end(content))
		if err != nil {
			return err
		}
		result, err := x.push(end(delta), func(w io.Writer) error {
			patched, err := packfile.ReaderFromDelta(deltaBase{ctx: ctx, content: content}, delta)
			if err != nil {
				return err
			}
			defer patched.Close()
			_, err = io.Copy(w, patched)
			return err
		})
		if err != nil {
			return err
		}
		hasher := plumbing.NewHasher(object.kind, result.Size())
		if _, err := io.Copy(hasher, result); err != nil {
			return err
		}
		child.kind, child.hash = object.kind, hasher.Sum()
		if err := x.add(ctx, child, result); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) inflate(object packed, at int64) (*io.SectionReader, error) {
	if _, err := x.scanner.SeekObjectHeader(object.offset); err != nil {
		return nil, err
	}
	return x.push(at, func(w io.Writer) error {
		_, _, err := x.scanner.NextObject(w)
		return err
	})
}

// push stores what fill writes in the scratch file, over whatever was there from at on.
func (x *indexer) push(at int64, fill func(io.Writer) error) (*io.SectionReader, error) {
	section := io.NewOffsetWriter(x.scratch, at)
	x.writer.Reset(section)
	if err := errors.Join(fill(x.writer), x.writer.Flush()); err != nil {
		return nil, err
	}
	size, err := section.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(x.scratch, at, size), err
}

func end(section *io.SectionReader) int64 {
	_, start, size := section.Outer()
	return start + size
}

// deltaBase is as much of an object as a delta asks for.
type deltaBase struct {
	plumbing.EncodedObject
	ctx     context.Context
	content *io.SectionReader
}

func (b deltaBase) Size() int64 { return b.content.Size() }

func (b deltaBase) Reader() (io.ReadCloser, error) {
	return io.NopCloser(cancellableFile{b.ctx, io.NewSectionReader(b.content, 0, b.Size())}), nil
}

// cancellableFile lets a context interrupt the reading of one large object.
type cancellableFile struct {
	ctx context.Context
	io.ReadSeeker
}

func (f cancellableFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.ReadSeeker.Read(p)
}
