package rollout

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func (k *keeper) stored() *world.Template { return k.World.Cloud.Owned.Templates[k.owned.Template] }

func (k *keeper) firstVersion(build *state.Build) world.TemplateVersion {
	return k.stored().Find(func(v world.TemplateVersion) bool { return v.Fingerprint == build.Fingerprint })
}

func (k *keeper) edition() world.Edition {
	edition := world.Edition{Tags: k.pool.Spec.Tags}
	if pool := k.pool.Spec.WarmPool; pool != nil {
		if edition.Warm = spec.WarmPoolStopped; pool.State == spec.WarmPoolHibernated {
			edition.Warm = pool.State
		}
	}
	return edition
}

// locate fills in where the cloud keeps a build. If it does not yet, it returns the op that stores it.
func (k *keeper) locate(build *state.Build, template *spec.Template) op.Op {
	build.Launch.Template = k.owned.Template
	var found world.TemplateVersion
	if managed := k.World.Cloud.Owned.Managed[k.owned.Name]; managed != nil && k.owned.Cluster != "" {
		// Any other version would have EKS replace the nodes.
		found = k.stored().Find(func(v world.TemplateVersion) bool {
			return v.Fingerprint == build.Fingerprint && v.Number == managed.TemplateVersion
		})
	}
	if found.Number == 0 {
		found = k.stored().Find(func(v world.TemplateVersion) bool { return v.Fingerprint == build.Fingerprint && v.Equal(k.edition()) })
	}
	if found.Number == 0 {
		add := k.addVersion(build.Fingerprint, k.edition())
		add.Template, add.Tuning = *template, build.Tuning
		return add
	}
	build.Launch.Version = strconv.Itoa(found.Number)
	k.noteFirewalls(template, found)
	return nil
}

func (k *keeper) addVersion(fingerprint string, edition world.Edition) op.AddTemplateVersion {
	return op.AddTemplateVersion{
		Name: k.owned.Template, Owner: k.owner, Fingerprint: fingerprint, Edition: edition, Cluster: snapshot.ManagedCluster(k.Source), Managed: k.owned.Cluster != "",
	}
}

func (k *keeper) noteFirewalls(template *spec.Template, version world.TemplateVersion) {
	firewall, given := k.World.Cloud.Owned.ClusterFirewall, template.SecurityGroups
	if firewall != "" && !slices.Contains(given, firewall) && (len(given) > 0 || (version.DefaultFirewall && k.owned.Cluster == "")) {
		k.wants.Note("the nodes of group %s lack the cluster's security group; unless theirs admit the control plane and the other nodes, add %s to template.securityGroups", k.pool.Name, firewall)
	}
}

// trusting returns the build or, if its version predates one of the control plane's certificate authorities, its successor.
func (k *keeper) trusting(build *state.Build) *state.Build {
	if !k.firstVersion(build).Untrusting || build.Fields["bootstrap"] == string(spec.BootstrapCustom) {
		return build
	}
	base, _, _ := strings.Cut(build.Fingerprint, "-")
	next := *build
	next.Fields, next.Fingerprint = maps.Clone(build.Fields), base+"-"+k.World.Cloud.Owned.Trust
	if made := k.stored().Find(func(v world.TemplateVersion) bool { return strings.HasPrefix(v.Fingerprint, base+"-") && !v.Untrusting }); made.Number > 0 {
		next.Fingerprint = made.Fingerprint
	}
	next.Fields["certificateAuthority"] = "digest " + strings.TrimPrefix(next.Fingerprint, base+"-")
	return &next
}

// lastGood returns the build to go back to. Its manifest is kept nowhere, so a new certificate authority goes into a copy of its version.
func (k *keeper) lastGood() (*state.Build, op.Op) {
	good := k.trusting(k.owned.Good)
	if good == k.owned.Good {
		return good, nil
	}
	if made := k.firstVersion(good); made.Number > 0 {
		good.Launch.Version, k.owned.Good = strconv.Itoa(made.Number), good
		return good, nil
	}
	old := k.firstVersion(k.owned.Good)
	renew := k.addVersion(good.Fingerprint, old.Edition)
	renew.Renews = old.Number
	return good, renew
}
