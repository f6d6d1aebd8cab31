package invariant

import (
	"fmt"
	"maps"
	"slices"
)

// Versions holds minor versions by name. What is being changed is there both as it was and as it will be.
type Versions struct {
	APIServers map[string]int
	// Kubelets holds nodes, and the templates from which an autoscaler could launch one.
	Kubelets map[string]int
}

// faults follows https://kubernetes.io/releases/version-skew-policy/.
func (v Versions) faults() (faults []string) {
	if len(v.APIServers) == 0 {
		return nil
	}
	servers := slices.Sorted(maps.Values(v.APIServers))
	oldest, newest := servers[0], servers[len(servers)-1]
	if newest > oldest+1 {
		faults = append(faults, fmt.Sprintf("API servers run 1.%d and 1.%d", oldest, newest))
	}
	for _, name := range slices.Sorted(maps.Keys(v.Kubelets)) {
		if minor := v.Kubelets[name]; minor > oldest {
			faults = append(faults, fmt.Sprintf("%s has kubelet 1.%d, ahead of an API server", name, minor))
		} else if minor+3 < newest {
			faults = append(faults, fmt.Sprintf("%s has kubelet 1.%d, too far behind an API server", name, minor))
		}
	}
	return faults
}

func (c *Checker) checkSkew() {
	earlier := c.before.Versions.faults()
	for _, fault := range c.now.Versions.faults() {
		if !slices.Contains(earlier, fault) {
			c.report(Skew, "%s", fault)
		}
	}
}
