package spec

import "time"

// A Maintenance patches or reboots machines in place, one drained node at a time.
type Maintenance struct {
	Header
	// The work, and when it is due.
	Spec MaintenanceSpec `json:"spec" required:"true"`
}

// MaintenanceSpec is the body of a Maintenance.
type MaintenanceSpec struct {
	// The nodes that it covers; all of them if omitted.
	NodeSelector Selector `json:"nodeSelector,omitzero"`
	// Names of NodeGroups. If given, a node must be in one of them and match nodeSelector too.
	NodeGroups []string `json:"nodeGroups,omitzero" min:"1" format:"name"`
	// Any one of these makes a node due.
	When MaintenanceTrigger `json:"when" required:"true"`
	// A script that runs while the node still serves, as to download packages. Scripts run as root, and need --allow-scripts.
	Prepare string `json:"prepare,omitzero" max:"16384"`
	// A script that runs once the node is drained.
	Run string `json:"run,omitzero" max:"16384"`
	// Whether the machine is rebooted after that.
	Reboot bool `json:"reboot,omitzero"`
	// A script that must succeed before the node takes pods again.
	Verify string `json:"verify,omitzero" max:"16384"`
	// How long each script, and the reboot, may take.
	Timeout Duration `json:"timeout" default:"30m" min:"1s" max:"24h"`
	// How many nodes go first. The others wait until those have soaked.
	Canary int `json:"canary" default:"1"`
	// How long the canaries must be back in service.
	Soak Duration `json:"soak" default:"2m"`
}

// MaintenanceTrigger says when a node is due.
type MaintenanceTrigger struct {
	// A file on the machine, such as /var/run/reboot-required. The work must remove it.
	FileExists string `json:"fileExists,omitzero" format:"absolutePath"`
	// A machine that has been up for longer than this.
	UptimeOver *Duration `json:"uptimeOver,omitzero" min:"1h" never:"true"`
	// Any text. The work is done once on each machine, and again when this changes.
	Revision string `json:"revision,omitzero" format:"line"`
}

// HasScripts reports whether it runs any command of the source's.
func (s *MaintenanceSpec) HasScripts() bool { return s.Prepare+s.Run+s.Verify != "" }

func (s *MaintenanceSpec) check(m *manifest) {
	s.NodeSelector.check(m, "spec.nodeSelector")
	switch {
	case !m.sound("spec.when", "spec.run", "spec.reboot"):
	case s.When == MaintenanceTrigger{}:
		m.fault("spec.when", "would never make a node due; add fileExists, uptimeOver or revision")
	case s.Run == "" && !s.Reboot:
		m.fault("spec", "would drain each node for nothing; add run, or reboot: true")
	case s.When.UptimeOver != nil && !s.Reboot:
		m.fault("spec.when.uptimeOver", "would hold for ever without a reboot; add reboot: true")
	case s.Reboot && s.Timeout.Std() < time.Minute && m.sound("spec.timeout"):
		m.warn("spec.timeout", "is under a minute, which few machines reboot in")
	}
}
