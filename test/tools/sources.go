package tools

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// A source is one way to install a bundle.
type source interface {
	// String completes "installing NAME ...".
	String() string
	// needs names the program that must be on PATH.
	needs() string
	// commands, run in order, leave the tools in dir/bin.
	commands(ctx context.Context, dir string) ([]*exec.Cmd, error)
}

// condaForge lists packages, as NAME=VERSION.
type condaForge []string

func (condaForge) String() string { return "from conda-forge" }
func (condaForge) needs() string  { return "micromamba" }

func (c condaForge) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	args := []string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	return []*exec.Cmd{exec.CommandContext(ctx, c.needs(), append(args, c...)...)}, nil
}

// pip is a requirement to install in a virtual environment.
type pip string

func (pip) String() string { return "with pip" }
func (pip) needs() string  { return "python3" }

func (p pip) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	return []*exec.Cmd{
		exec.CommandContext(ctx, p.needs(), "-m", "venv", dir),
		exec.CommandContext(ctx, filepath.Join(dir, "bin", "python"), "-m", "pip", "install", "--no-input", string(p)),
	}, nil
}

// onPath is a tool that the machine has already, at that version.
type onPath struct {
	tool    Tool
	version string
}

func (onPath) String() string  { return "from PATH" }
func (o onPath) needs() string { return string(o.tool) }

func (o onPath) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	const script = `"$2" --version 2>&1 | grep -F "version $3" && mkdir -p "$1/bin" && cp "$(command -v "$2")" "$1/bin/"`
	return []*exec.Cmd{exec.CommandContext(ctx, "sh", "-c", script, "sh", dir, string(o.tool), o.version)}, nil
}

// debian unpacks a tool from a package, given as NAME=VERSION. It needs no root, and starts no service.
type debian struct {
	tool   Tool
	pinned string
}

func (debian) String() string { return "from a Debian package" }
func (debian) needs() string  { return "apt-get" }

func (d debian) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	const script = `set -e; mkdir -p "$1/bin"; cd "$1"; apt-get download "$3"
		dpkg-deb --extract ./*.deb unpacked; mv "unpacked/usr/bin/$2" bin/; rm -r unpacked ./*.deb`
	return []*exec.Cmd{exec.CommandContext(ctx, "sh", "-c", script, "sh", dir, string(d.tool), d.pinned)}, nil
}

// goModule builds static binaries from a module under tools/.
type goModule struct {
	folder   string
	packages map[Tool]string
	ldflags  string
	// unoptimized builds take about half the time, which is worth more than speed in a program that mostly waits.
	unoptimized bool
	// files holds folders to copy beside the binaries: for each name, a module and a path in it.
	files map[string][2]string
}

func (goModule) String() string { return "from Go modules, which takes minutes" }
func (goModule) needs() string  { return "go" }

func (m goModule) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	folder, err := moduleFolder(m.folder)
	if err != nil {
		return nil, err
	}
	var builds []*exec.Cmd
	gcflags := ""
	if m.unoptimized {
		gcflags = "all=-N -l -dwarf=false"
	}
	for _, tool := range slices.Sorted(maps.Keys(m.packages)) {
		build := exec.CommandContext(ctx, m.needs(), "build", "-v", "-buildvcs=false",
			"-gcflags="+gcflags, "-ldflags=-s -w "+m.ldflags, "-o", binary(dir, tool), m.packages[tool])
		builds = append(builds, build)
	}
	for name, from := range m.files {
		const script = `cp -R "$(go list -m -f '{{.Dir}}' "$1")/$2" "$3" && chmod -R u+w "$3"`
		builds = append(builds, exec.CommandContext(ctx, "sh", "-c", script, "sh", from[0], from[1], filepath.Join(dir, name)))
	}
	for _, build := range builds {
		build.Dir = folder
		// The caller's flags and target are meant for nodetide: -race, for one, cannot build without cgo.
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=readonly",
			"GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	}
	return builds, nil
}

// moduleFolder looks above this source file, since tests change directory, and then above the working directory,
// since -trimpath hides the source.
func moduleFolder(name string) (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	workingDir, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(thisFile), workingDir} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if folder := filepath.Join(dir, "tools", name); exists(filepath.Join(folder, "go.mod")) {
				return folder, nil
			}
		}
	}
	return "", errors.New("tools/" + name + "/go.mod not found; run this inside a checkout of nodetide")
}
