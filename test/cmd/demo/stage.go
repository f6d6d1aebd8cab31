package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
)

// stage is what a scene plays on. After the first failure its methods do nothing, so a scene reads as a script.
type stage struct {
	ctx     context.Context
	box     *sandbox.Sandbox
	repo    *gitserver.Repo
	server  *gitserver.HTTPServer
	watcher *live.Watcher
	daemon  *exec.Cmd
	// env holds further variables for nodetide.
	env []string
	// manifests is the content of the repository's one file.
	manifests string
	lookedAt  time.Time
	err       error
}

func setUp(ctx context.Context) (s *stage, err error) {
	s = &stage{ctx: ctx}
	s.box, err = sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(s.box.Dir, "git")
	err = os.Mkdir(dir, 0o700)
	if err == nil {
		s.repo, err = gitserver.New(dir)
	}
	if err == nil {
		s.server, err = s.repo.StartHTTP(gitserver.HTTPOptions{})
	}
	if err != nil {
		return nil, errors.Join(err, s.box.Stop())
	}
	return s, nil
}

func (s *stage) tearDown() error {
	s.killDaemon()
	s.server.Close()
	return s.box.Stop()
}

func (s *stage) do(step func() error) {
	if s.err == nil {
		s.err = errors.Join(step(), s.ctx.Err())
	}
}

func (s *stage) say(format string, args ...any) {
	s.do(func() error {
		_, err := fmt.Printf("\n━━ "+format+"\n", args...)
		return err
	})
}

func (s *stage) until(what string, holds func() bool) {
	s.do(func() error {
		return sandbox.WaitFor(s.ctx, what, func(context.Context) error {
			if !holds() {
				return errors.New("not yet")
			}
			return nil
		})
	})
}

func (s *stage) addGroup(spec awssim.GroupSpec) {
	s.do(func() error {
		_, err := s.box.AddGroup(s.ctx, spec)
		return err
	})
}

// shop runs a Deployment under a PodDisruptionBudget, and starts the invariant checker.
func (s *stage) shop(replicas, needed int32, limits invariant.Limits) {
	s.do(func() error {
		return s.box.Create(s.ctx, sandbox.Deployment("shop", "web", replicas), sandbox.PodDisruptionBudget("shop", "web", needed))
	})
	s.do(func() error { return sandbox.WaitFor(s.ctx, "the Deployment", s.box.DeploymentReady("shop", "web")) })
	s.watcher = live.Watch(s.ctx, s.box, limits)
}

// verdict fails the demo if the checker saw an invariant broken.
func (s *stage) verdict(claim string) {
	s.do(func() error {
		if violations := append(s.watcher.Violations(), s.watcher.Leftovers()...); len(violations) > 0 {
			return fmt.Errorf("invariants were broken: %v", violations)
		}
		return nil
	})
	s.say("An independent checker watched every event: %s", claim)
}

func (s *stage) commitExample(name string) {
	s.do(func() error {
		content, err := os.ReadFile(filepath.Join("examples", name, "cluster.yaml"))
		s.manifests = string(content)
		return err
	})
	s.commit("Add examples/" + name)
}

// add appends to the manifests, for the next commit.
func (s *stage) add(text string) {
	s.do(func() error {
		s.manifests += text
		_, err := fmt.Print("+ " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n+ ") + "\n")
		return err
	})
}

// edit commits a replacement of text in the manifests, and shows the difference.
func (s *stage) edit(message, before, after string) {
	s.do(func() error {
		if !strings.Contains(s.manifests, before) {
			return fmt.Errorf("the manifests have no %q", before)
		}
		s.manifests = strings.Replace(s.manifests, before, after, 1)
		fmt.Printf("- %s\n+ %s\n", before, after)
		return nil
	})
	s.commit(message)
}

func (s *stage) commit(message string) {
	s.do(func() error {
		fmt.Printf("$ git commit -m %q && git push\n", message)
		_, err := s.repo.Commit(map[string]string{"cluster.yaml": s.manifests}, message)
		return err
	})
}

// command returns a run of nodetide, with $REPO standing for the repository's URL.
func (s *stage) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, filepath.Join("bin", "nodetide"), strings.Fields(strings.ReplaceAll(line, "$REPO", s.server.URL))...)
	cmd.Env = append(s.box.Environ(), "NODETIDE_CLOUD_POLL=250ms", "NODETIDE_LEASE_DURATION=4s", "NODETIDE_INTERVAL=500ms", "TMPDIR="+s.box.Dir)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// nodetide shows a command and its output, and expects that exit status.
func (s *stage) nodetide(line string, status int) {
	s.do(func() error {
		fmt.Println("$ nodetide", line)
		cmd := s.command(line)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
		if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
			return errors.Join(fmt.Errorf("nodetide %s: expected exit status %d", line, status), err, s.ctx.Err())
		}
		return nil
	})
}

// statusSays waits until `nodetide status` prints all of those texts.
func (s *stage) statusSays(texts ...string) {
	s.until("the status to say "+strings.Join(texts, " and "), func() bool { return s.says(texts) })
}

func (s *stage) says(texts []string) bool {
	// Each look starts a process, which must not crowd out the sandbox.
	if time.Since(s.lookedAt) < 500*time.Millisecond {
		return false
	}
	out, _ := s.command("status").Output()
	s.lookedAt = time.Now()
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(out), text) })
}

// follow is statusSays, with a line whenever the cloud's instances change meanwhile.
func (s *stage) follow(texts ...string) {
	began, shown := time.Now(), ""
	s.until("the status to say "+strings.Join(texts, " and "), func() bool {
		images := map[string]int{}
		for _, instance := range s.box.AWS.Instances() {
			if instance.End == "" {
				images[instance.Group+" on "+instance.Image[:8]]++
			}
		}
		var counts []string
		for _, name := range slices.Sorted(maps.Keys(images)) {
			counts = append(counts, fmt.Sprintf("%2d %s", images[name], name))
		}
		if line := strings.Join(counts, "   "); line != shown {
			fmt.Printf("%4s  %s\n", time.Since(began).Round(time.Second), line)
			shown = line
		}
		return s.says(texts)
	})
}

func (s *stage) kubectl(args ...string) {
	s.do(func() error {
		out, err := s.box.Kubectl(args...)
		fmt.Printf("$ kubectl %s\n%s\n", strings.Join(args, " "), strings.TrimRight(out, "\n"))
		return err
	})
}

func (s *stage) startDaemon() {
	s.do(func() error {
		fmt.Println("$ nodetide run $REPO &")
		s.daemon = s.command("run $REPO")
		return s.daemon.Start()
	})
}

func (s *stage) killDaemon() {
	if s.daemon != nil && s.daemon.Process != nil {
		_ = s.daemon.Process.Signal(syscall.SIGKILL)
		_ = s.daemon.Wait()
		s.daemon = nil
	}
}
