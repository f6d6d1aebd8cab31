package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/nodetide/nodetide/internal/source/links"
)

const (
	// A burst of events ends after quietPeriod without one, or at the latest after longestBurst.
	quietPeriod  = 150 * time.Millisecond
	longestBurst = 2 * time.Second
	// Watches are shared by all of a user's processes. Deeper folders are left to the poll.
	maxWatchedFolders = 1000
)

// Watch calls changed once the watches are in place, so that no change since an earlier Fetch is lost,
// and then after each burst of changes. It returns nil when ctx ends, and an error if the system
// refuses to watch. It does not see dot folders, or folders outside the source's own path.
func (f *Folder) Watch(ctx context.Context, changed func()) error {
	// Watching afresh after each burst covers new, removed, renamed and swapped folders alike.
	for ctx.Err() == nil {
		w, err := startWatch(f.absolute)
		if err != nil {
			return fmt.Errorf("watching %s: %w", f, err)
		}
		// A link that was swapped before its watch began sent no event.
		if now, _ := follow(f.absolute); slices.Equal(now.stops(), w.stops) && now.isDir == w.isDir {
			changed()
			w.awaitBurst(ctx)
		}
		if err := w.events.Close(); err != nil {
			return fmt.Errorf("watching %s: %w", f, err)
		}
	}
	return nil
}

type watch struct {
	events  *fsnotify.Watcher
	stops   []string // watched through their parents, whose other entries do not matter
	isDir   bool
	folders map[string]bool
}

func startWatch(path string) (*watch, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	// A broken trail is watched where it breaks off; Fetch reports the fault.
	found, broken := follow(path)
	w := &watch{events: events, stops: found.stops(), isDir: found.isDir, folders: map[string]bool{}}
	for _, stop := range w.stops {
		err = errors.Join(err, w.add(filepath.Dir(stop)))
	}
	if err == nil && broken == nil && found.isDir {
		err = w.addTree(found.end)
	}
	if err != nil {
		return nil, errors.Join(err, events.Close())
	}
	return w, nil
}

// addTree goes breadth first, and watches a folder before listing it so that no subfolder slips between.
func (w *watch) addTree(top string) error {
	for queue := []string{top}; len(queue) > 0 && len(w.folders) < maxWatchedFolders; queue = queue[1:] {
		dir := queue[0]
		if err := w.add(dir); err != nil {
			return err
		}
		w.folders[dir] = true
		entries, _ := os.ReadDir(dir) // Fetch reports a folder that cannot be read.
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				queue = append(queue, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return nil
}

func (w *watch) add(dir string) error {
	err := w.events.Add(dir)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
		return nil // It is no folder any more.
	}
	return fmt.Errorf("adding %s: %w; on Linux, raise fs.inotify.max_user_watches", dir, err)
}

func (w *watch) awaitBurst(ctx context.Context) {
	var quiet, overdue <-chan time.Time
	for {
		select {
		case event := <-w.events.Events:
			if !w.matters(filepath.Clean(event.Name)) {
				continue
			}
		case <-w.events.Errors: // Events were lost, so any file may have changed.
		case <-quiet:
			return
		case <-overdue:
			return
		case <-ctx.Done():
			return
		}
		quiet = time.After(quietPeriod)
		if overdue == nil {
			overdue = time.After(longestBurst)
		}
	}
}

func (w *watch) matters(name string) bool {
	if w.folders[filepath.Dir(name)] {
		return !links.IsGitFolder(filepath.Base(name))
	}
	return slices.ContainsFunc(w.stops, func(stop string) bool { return name == stop || name == filepath.Dir(stop) })
}
