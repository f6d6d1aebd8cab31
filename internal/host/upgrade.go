package host

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/k8stext"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// upgradeScript returns the text of one of our own steps.
func (h *Hosts) upgradeScript(step op.UpgradeStep) string {
	s := h.script("kubeadm", "tuning", "etcd", "upgrade")
	s.set("version", step.Version)
	s.set("install", step.Install)
	s.set("patches", step.Patches)
	s.set("file", step.File)
	s.set("patience", strconv.Itoa(int(h.patience/time.Second)))
	s.call("upgrade_" + string(step.Action))
	return s.String()
}

func parseControlPlane(found answer) world.HostControlPlane {
	var served struct {
		Version string `json:"gitVersion"`
	}
	_ = json.Unmarshal([]byte(found.one("api-version")), &served) // One that is down has no version.
	facts := world.HostControlPlane{Version: world.ReleaseOf(served.Version), Ready: found.has("api-ready"), Etcd: parseEtcd(found), Expiries: map[string]time.Time{}}
	for _, line := range found["expiry"] {
		name, date, _ := strings.Cut(line, " ")
		if end, err := time.Parse("Jan _2 15:04:05 2006 GMT", date); err == nil {
			facts.Expiries[name] = end
		}
	}
	return facts
}

// parseUpgrade keeps a failure to itself, since other work shares the reading.
func parseUpgrade(found answer) world.HostUpgrade {
	text, decodeErr := base64.StdEncoding.DecodeString(found.one("kubelet-config"))
	settings, settingsErr := k8stext.KubeletSettings(string(text))
	deprecated, metricErr := k8stext.DeprecatedAPIs(found["deprecated"])
	facts := world.HostUpgrade{Problem: brief(found.one("upgrade-problem")), Deprecated: deprecated, Edits: found["edit"], Kubelet: settings}
	if err := cmp.Or(decodeErr, settingsErr, metricErr); err != nil {
		facts.Problem = brief(fmt.Sprint("reading its kubelet's configuration and its metrics: ", err))
	}
	return facts
}
