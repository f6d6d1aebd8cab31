package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/nodetide/nodetide/test/tools"
)

const logTailLines = 20

type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// startProcess runs a program in dir with a bare environment, so that no ETCD_* or KWOK_* setting leaks in.
func startProcess(dir, program string, args []string, env ...string) (*process, error) {
	p := &process{
		cmd:    exec.Command(program, args...),
		log:    filepath.Join(dir, filepath.Base(program)+".log"),
		exited: make(chan struct{}),
	}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Dir, p.cmd.Env = dir, append([]string{"HOME=" + dir}, env...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.SysProcAttr = childAttributes()

	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return p, nil
}

func (p *process) run(started chan<- error) {
	// Linux sends the parent-death signal when the thread that forked ends, so that thread must outlast the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // the outcome is in ProcessState
	}
}

// kill is not graceful, since the process has nothing worth saving.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// failure is nil while the process runs.
func (p *process) failure() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended (%s); %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.logTail())
	default:
		return nil
	}
}

func (p *process) logTail() string {
	return fmt.Sprintf("%s ends:\n%s", filepath.Base(p.log), tools.Tail(p.log, logTailLines))
}

// await waits until the process passes its check, and gives up at once if it ends.
func (p *process) await(ctx context.Context, check Condition) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := WaitFor(ctx, filepath.Base(p.cmd.Path)+" to start", check)
	if failure := p.failure(); failure != nil {
		return failure
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, p.logTail())
	}
	return nil
}
