package hostmodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// A machine takes shutdownTime to go down, and its kubelet takes kubeletLag to start after sshd.
const shutdownTime, usualBootTime, kubeletLag, scriptTime = 20 * time.Second, 90 * time.Second, 15 * time.Second, 10 * time.Second

// System is a machine's operating system.
type System struct {
	Booted time.Time
	// Files holds those that exist. Those under /var/run do not outlast a reboot.
	Files map[string]bool
	// BootTime is how long it is down for a reboot. With Bricked it stays so, and with Hung it ignores the command.
	BootTime      time.Duration
	Bricked, Hung bool
	// Reboots counts them, and Ran holds the name of each script that was started.
	Reboots int
	Ran     []string

	runs      map[string]world.ScriptRun
	revisions map[string]string
	running   *run
	// A reboot goes through these in turn.
	downAt, upAt, kubeletAt time.Time
	cloudReboots            int
	// apiBackAt is when its kubelet will have started the API server again.
	apiBackAt time.Time
}

type run struct {
	op.RunScript
	ends time.Time
}

func (m *Machine) bootID() string { return fmt.Sprint(m.IP, "-boot-", m.Reboots) }

func (m *Machine) locked() bool { return m.edit != nil || m.running != nil || !m.downAt.IsZero() }

// working reports whether it is no place for pods yet.
func (m *Machine) working() bool {
	return !cmp.Or(m.downAt, m.upAt, m.kubeletAt).IsZero() || (m.running != nil && !strings.HasSuffix(m.running.Name, ".prepare"))
}

func (n *Network) maintenanceFacts(m *Machine, files []string) world.HostMaintenance {
	return world.HostMaintenance{
		BootID: m.bootID(), Uptime: n.now().Sub(m.Booted).Truncate(time.Second), Revisions: maps.Clone(m.revisions), Runs: maps.Clone(m.runs),
		Files: slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !m.Files[file] }),
	}
}

// maintain carries out the ops that are no edits, and reports whether it was one.
func (n *Network) maintain(m *Machine, o op.HostOp) (known bool, err error) {
	starts := func(name, id, try string) bool {
		last := m.runs[name]
		if last.ID == id && last.Try == try {
			return false
		}
		m.runs[name] = world.ScriptRun{ID: id, Try: try}
		return true
	}
	switch o := o.(type) {
	case op.RunScript:
		if starts(o.Name, o.ID, o.Try) {
			takes, _, _ := interpret(o.Text, maps.Clone(m.Files))
			if o.Own.Action != "" {
				takes = n.beginStep(m, o.Own)
			} else if strings.HasSuffix(o.Name, ".run") {
				n.OnDisrupt(m.Node, o.String())
			}
			m.running, m.Ran = &run{o, n.now().Add(min(takes, o.Limit))}, append(m.Ran, o.Name)
		}
	case op.Reboot:
		if o.BootID != m.bootID() {
			return true, op.Stale("it has rebooted already")
		}
		if starts(op.RebootRun, o.BootID, o.Try) {
			n.OnDisrupt(m.Node, o.String())
			if !m.Hung {
				m.downAt = n.now().Add(shutdownTime)
			}
		}
	case op.NoteRevision:
		m.revisions[o.Maintenance] = o.Digest
	default:
		return false, nil
	}
	n.OnWrite(o.String())
	if !n.Sleep(replyTime) || m.Down || m.Unreachable {
		return true, errHungUp
	}
	return true, nil
}

// interpret runs commands that are separated by semicolons: sleep DURATION, touch FILE, rm FILE, need FILE, echo WORD and exit STATUS.
func interpret(script string, files map[string]bool) (takes time.Duration, status int, output string) {
	takes = scriptTime
	for command := range strings.SplitSeq(script, ";") {
		switch verb, word, _ := strings.Cut(strings.TrimSpace(command), " "); verb {
		case "sleep":
			takes += duration(word, 0)
		case "touch", "rm":
			files[word] = verb == "touch"
		case "echo":
			output += word + "\n"
		case "need":
			if !files[word] {
				return takes, 1, output
			}
		case "exit":
			status, _ = strconv.Atoi(word)
			return takes, status, output
		}
	}
	return takes, 0, output
}

// Reboot is one that nodetide has not asked the machine for.
func (n *Network) Reboot(m *Machine) { m.downAt = n.now() }

// stepSystem ends a script, and takes a reboot on. It reports whether anything happened.
func (n *Network) stepSystem(m *Machine) bool {
	due := func(at time.Time) bool { return !at.IsZero() && !at.After(n.now()) }
	switch {
	case due(m.downAt):
		m.Down, m.running, m.downAt, m.upAt, m.kubeletAt = true, nil, time.Time{}, n.now().Add(cmp.Or(m.BootTime, usualBootTime)), time.Time{}
		n.OnPower(m)
	case due(m.upAt) && !m.Bricked:
		m.Down, m.Unreachable, m.Hung, m.Booted, m.upAt, m.kubeletAt = false, false, false, n.now(), time.Time{}, n.now().Add(kubeletLag)
		m.Reboots++
		maps.DeleteFunc(m.Files, func(file string, _ bool) bool { return strings.HasPrefix(file, "/var/run/") })
		n.OnPower(m)
	case due(m.kubeletAt):
		m.kubeletAt = time.Time{}
		n.cluster.Rebooted(m.Node, m.bootID())
	case due(m.apiBackAt):
		m.apiBackAt = time.Time{}
	case m.running != nil && due(m.running.ends):
		takes, status, output := interpret(m.running.Text, m.Files)
		if takes > m.running.Limit {
			status = world.TimedOut
		}
		if step := m.running.Own; step.Action != "" {
			status, output = n.endStep(m, step)
		}
		m.runs[m.running.Name] = world.ScriptRun{ID: m.running.ID, Try: m.running.Try, Ended: true, Status: status, Output: output}
		m.running = nil
	default:
		return false
	}
	return true
}

func (m *Machine) nextEvents() []time.Time {
	events := []time.Time{m.downAt, m.kubeletAt, m.apiBackAt}
	if !m.Bricked {
		events = append(events, m.upAt)
	}
	if m.running != nil {
		events = append(events, m.running.ends)
	}
	if m.edit != nil {
		events = append(events, m.edit.ends)
	}
	return slices.DeleteFunc(events, time.Time.IsZero)
}
