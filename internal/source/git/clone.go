package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/net/proxy"

	"github.com/nodetide/nodetide/internal/source"
)

// session is one conversation with git-upload-pack, which ends when its context does.
type session struct {
	transport.UploadPackSession
	// explain puts a failure in the user's terms, and removes any secret.
	explain func(error) error
}

// configure changes what go-git keeps only in globals.
var configure = sync.OnceFunc(func() {
	// Azure DevOps and CodeCommit demand multi_ack, which is harmless for a client that has no objects.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
	// The host that is dialled must be the one that is looked up in known_hosts.
	gitssh.DefaultSSHConfig = nil
	proxy.RegisterDialerType(dialScheme, findDialer)
})

func (r *Repository) connect(ctx context.Context) (session, error) {
	configure()
	if r.address.scheme == "ssh" {
		return dialSSH(ctx, r.address, r.options)
	}
	return newHTTPSession(ctx, r.address, r.options, r.app)
}

// dial returns a connection that is closed when ctx ends, as it does with every fetch.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
	}
	return conn, err
}

// clone starts from nothing each time, so that no force-push can leave it with a stale or partial history.
// A depth of zero is the whole history.
func (r *Repository) clone(ctx context.Context, known string, depth int) (_ checkout, err error) {
	server, err := r.connect(ctx)
	if err != nil {
		return checkout{}, err
	}
	defer func() {
		if err != nil && !errors.Is(err, source.ErrUnchanged) {
			err = server.explain(err)
		}
	}()
	offer, err := server.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return checkout{}, errEmpty
	} else if err != nil {
		return checkout{}, err
	}
	if offer.Head != nil {
		offer.References["HEAD"] = *offer.Head
	}
	name, err := refs(offer.References).lookup(r.options.Ref)
	if err != nil {
		return checkout{}, err
	}
	if isKnown(offer, name, r.options.Ref, known) {
		_ = server.Close() // That only keeps the server from logging a failure.
		return checkout{}, source.ErrUnchanged
	}

	dir, err := os.MkdirTemp("", "nodetide-git-")
	if err != nil {
		return checkout{}, fmt.Errorf("making a folder for the clone: %w; point TMPDIR at a writable folder", err)
	}
	found := checkout{store: newStore(osfs.New(dir)), close: func() error { return os.RemoveAll(dir) }}
	err = download(ctx, server, newRequest(offer, name, r.options.Ref, depth), filepath.Join(dir, "objects", "pack"))
	switch {
	case err != nil:
	case name == "":
		found.commit, err = findCommit(found.store, r.options.Ref)
	default:
		found.commit, err = peel(found.store, offer.References[name])
	}
	if err != nil {
		return checkout{}, errors.Join(err, found.close())
	}
	return found, nil
}

func isKnown(offer *packp.AdvRefs, name, ref, known string) bool {
	if name == "" {
		return strings.HasPrefix(known, strings.ToLower(ref))
	}
	tip, annotated := offer.Peeled[name]
	if !annotated {
		tip = offer.References[name]
	}
	return tip.String() == known
}

// newRequest asks for one commit where the server allows that, and otherwise for the history to search.
func newRequest(offer *packp.AdvRefs, name, ref string, depth int) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(offer.Capabilities)
	enable := func(c capability.Capability) bool {
		return offer.Capabilities.Supports(c) && request.Capabilities.Set(c) == nil
	}
	enable(capability.NoProgress)

	tips := slices.Collect(maps.Values(offer.References))
	want := offer.References[name]
	if hash := plumbing.NewHash(ref); plumbing.IsHash(ref) &&
		(slices.Contains(tips, hash) || offer.Capabilities.Supports(capability.AllowReachableSHA1InWant)) {
		want = hash
	}
	if want.IsZero() {
		for name, tip := range offer.References {
			if name == "HEAD" || strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
				request.Wants = append(request.Wants, tip)
			}
		}
		return request
	}
	request.Wants = []plumbing.Hash{want}
	if depth > 0 && enable(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
	}
	return request
}

func download(ctx context.Context, server session, request *packp.UploadPackRequest, packDir string) error {
	response, err := server.UploadPack(ctx, request)
	if err != nil {
		return fmt.Errorf("asking for the commit: %w", err)
	}
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	if err := storePack(ctx, pack, packDir); err != nil {
		return fmt.Errorf("downloading the commit: %w", err)
	}
	return nil
}
