package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	memstore "github.com/go-git/go-git/v5/storage/memory"

	"github.com/nodetide/nodetide/internal/source"
)

// Commit is one that exists only in memory until it is pushed.
type Commit struct {
	repository *Repository
	objects    *memstore.Storage
	hash       plumbing.Hash
}

// CanPush reports whether the repository is reached by HTTP, the only way in which we write.
func (r *Repository) CanPush() bool { return strings.HasPrefix(r.address.scheme, "http") }

// Commit changes one file of a snapshot that Fetch returned. It takes its parent's time, so that the same edit always has the same ID.
func (r *Repository) Commit(on source.Snapshot, file string, content []byte, message string) (*Commit, error) {
	base, c := on.FS.(treeFS).tree, &Commit{repository: r, objects: memstore.NewStorage()}
	parent, err := object.GetCommit(base.store, plumbing.NewHash(on.Revision))
	if err != nil {
		return nil, err
	}
	root, err := c.replace(base, parent.TreeHash, strings.Split(file, "/"), content)
	if err != nil {
		return nil, err
	}
	author := object.Signature{Name: "nodetide", Email: "promote@nodetide.invalid", When: parent.Committer.When}
	c.hash, err = c.store((&object.Commit{Author: author, Committer: author, Message: message, TreeHash: root, ParentHashes: []plumbing.Hash{parent.Hash}}).Encode)
	return c, err
}

// ID is the commit's hash.
func (c *Commit) ID() string { return c.hash.String() }

func (c *Commit) store(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	encoded := c.objects.NewEncodedObject()
	if err := encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return c.objects.SetEncodedObject(encoded)
}

// replace returns what an object becomes, once the file at that path below it has the content.
func (c *Commit) replace(base *tree, hash plumbing.Hash, path []string, content []byte) (plumbing.Hash, error) {
	if len(path) == 0 {
		blob := &plumbing.MemoryObject{}
		blob.SetType(plumbing.BlobObject)
		_, _ = blob.Write(content) // Writing to memory cannot fail.
		return c.objects.SetEncodedObject(blob)
	}
	folder, err := object.GetTree(base.store, hash)
	if err != nil {
		return hash, err
	}
	at := slices.IndexFunc(folder.Entries, func(entry object.TreeEntry) bool { return entry.Name == path[0] })
	if at < 0 {
		return hash, fmt.Errorf("the commit has no %s", path[0])
	}
	folder.Entries[at].Hash, err = c.replace(base, folder.Entries[at].Hash, path[1:], content)
	if err != nil {
		return hash, err
	}
	return c.store(folder.Encode)
}

// Push sets a branch to the commit, whatever it was before.
func (c *Commit) Push(ctx context.Context, branch string) error {
	r := c.repository
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	server, err := newWebServer(ctx, r.address, r.options, r.app)
	if err != nil {
		return err
	}
	if err := c.send(ctx, server, plumbing.NewBranchReferenceName(branch)); err != nil {
		return fmt.Errorf("pushing branch %s, which takes the right to write: %w", branch, server.explain(err))
	}
	return nil
}

func (c *Commit) send(ctx context.Context, server *webServer, branch plumbing.ReferenceName) error {
	receiver, err := githttp.NewClient(&http.Client{Transport: server}).NewReceivePackSession(server.endpoint, server.auth)
	if err != nil {
		return err
	}
	offer, err := receiver.AdvertisedReferencesContext(ctx)
	if err != nil || offer.References[branch.String()] == c.hash {
		return err
	}
	var pack bytes.Buffer
	if _, err := packfile.NewEncoder(&pack, c.objects, false).Encode(slices.Collect(maps.Keys(c.objects.Objects)), 0); err != nil {
		return err
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(offer.Capabilities)
	request.Commands, request.Packfile = []*packp.Command{{Name: branch, Old: offer.References[branch.String()], New: c.hash}}, io.NopCloser(&pack)
	_, err = receiver.ReceivePack(ctx, request)
	return errors.Join(err, receiver.Close())
}
