package ansible

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// stopGrace is how long Ansible has to stop its workers before it is killed.
	stopGrace = 5 * time.Second

	shell = "/bin/sh"
	// announce tells the guard its process ID before it becomes the program, so the program is never unguarded.
	announce = `echo $$ >&3 && exec "$@" 3>&-`
	// guard reads to the end of the lifeline, which comes when this process dies.
	guard = `read -r pid && { read -r _; kill -TERM "$pid"; }`
)

// tiedCommand is a program that gets one SIGTERM when ctx ends or this process is killed. Call release once it has ended.
//
// Linux's parent-death signal will not do: it can come again for each thread that dies, and a second signal
// ends Ansible before it has stopped its workers.
func tiedCommand(ctx context.Context, path string, args []string) (cmd *exec.Cmd, release func(), err error) {
	far, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer far.Close()
	// Sessions of their own keep the terminal's signals and prompts from both.
	detached := &syscall.SysProcAttr{Setsid: true}
	watcher := exec.CommandContext(context.WithoutCancel(ctx), shell, "-c", guard)
	watcher.Stdin, watcher.Env, watcher.SysProcAttr = far, []string{}, detached
	if err := watcher.Start(); err != nil {
		_ = lifeline.Close()
		return nil, nil, err
	}
	cmd = exec.CommandContext(ctx, shell, append([]string{"-c", announce, program, path}, args...)...)
	cmd.ExtraFiles, cmd.SysProcAttr, cmd.WaitDelay = []*os.File{lifeline}, detached, stopGrace
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd, func() {
		// The guard goes first, or it would signal an ID that is free again.
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
		_ = lifeline.Close()
	}, nil
}
