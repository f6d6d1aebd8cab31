package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/internal/source/git"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// loadBase reads the same source at another revision. It returns nil if ref is empty.
func (s *sourceFlags) loadBase(ctx context.Context, args []string, ref string) (*reconcile.Base, error) {
	if ref == "" {
		return nil, nil
	}
	options, err := s.repository(args)
	if err != nil {
		return nil, err
	}
	// A checkout made for a request often has the base only as a remote's branch.
	refs, local := []string{ref}, !git.IsURL(options.URL)
	if local {
		refs = append(refs, "origin/"+ref)
	}
	var first error
	for _, options.Ref = range refs {
		if local {
			// What the base has gained since the request parted from it is none of the request's doing.
			options.Ref = cmp.Or(git.MergeBase(ctx, options.URL, s.git.Ref, options.Ref), options.Ref)
		}
		base, err := readBase(ctx, options)
		if err == nil {
			base.Ref = ref
			return base, nil
		}
		if first == nil {
			first = err
		}
	}
	if strings.ContainsAny(ref, "~^") {
		return nil, fmt.Errorf("--base %s is an expression; name the branch that this one will be merged into, such as main, and the merge base is used", ref)
	}
	if local && errors.Is(first, git.ErrNoRef) {
		return nil, fmt.Errorf("--base %s is not in the checkout at %s, which may be shallow; run `git fetch origin %s`", ref, options.URL, refspec(ref))
	}
	return nil, fmt.Errorf("reading --base %s: %s", ref, strings.ReplaceAll(first.Error(), "--ref", "--base"))
}

// repository returns where Git keeps the source, which for a folder is the checkout around it.
func (s *sourceFlags) repository(args []string) (git.Options, error) {
	options := s.gitOptions(".")
	if len(args) > 0 {
		options.URL = args[0]
	}
	origin, err := s.origin(args)
	if files, ok := origin.(*folder.Folder); ok && err == nil {
		options.App = git.AppOptions{} // A checkout needs no login.
		options.URL, options.Path, ok = files.Checkout()
		if !ok {
			err = fmt.Errorf("--base needs a Git URL or a checkout, and %s is a plain folder", files)
		}
	}
	return options, err
}

// readBase fails only if the revision cannot be had. One that cannot be used comes back with its problem.
func readBase(ctx context.Context, options git.Options) (*reconcile.Base, error) {
	origin, err := git.New(options)
	if err != nil {
		return nil, err
	}
	base := &reconcile.Base{}
	base.Revision, base.Source, err = reconcile.Read(ctx, origin, "")
	if faults, ok := errors.AsType[spec.Diagnostics](err); ok {
		base.Problem, err = "it does not validate: "+faults[0].String(), nil
	} else if untrusted, ok := errors.AsType[*source.Untrusted](err); ok {
		base.Problem, err = untrusted.Reason, nil
	} else if errors.Is(err, git.ErrNoPath) {
		base.Problem, err = "it does not have "+options.Path, nil
	}
	return base, err
}

// refspec is what to fetch so that ref can be found. A checkout of one branch stores no other unless told where.
func refspec(ref string) string {
	const hashLength = 40
	switch branch := strings.TrimPrefix(ref, "origin/"); {
	case len(ref) == hashLength && strings.Trim(ref, "0123456789abcdef") == "":
		return ref
	case strings.HasPrefix(ref, "refs/"):
		return ref + ":" + ref
	default:
		return branch + ":refs/remotes/origin/" + branch
	}
}
