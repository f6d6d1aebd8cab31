package aws

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

func (k *keeper) stored() *awsworld.Template { return k.facts.Templates[k.owned.Template] }

func (k *keeper) firstVersion(build *state.Build) awsworld.TemplateVersion {
	return k.stored().Find(func(v awsworld.TemplateVersion) bool { return v.Fingerprint == build.Fingerprint })
}

func (k *keeper) edition() awsworld.Edition {
	edition := awsworld.Edition{Tags: k.pool.Spec.Tags}
	if pool := k.pool.Spec.WarmPool; pool != nil {
		edition.Warm = spec.WarmPoolStopped
		if pool.State == spec.WarmPoolHibernated {
			edition.Warm = pool.State
		}
	}
	return edition
}

// locate fills in where the cloud keeps a build. If it does not yet, it returns the op that stores it.
// Managed is nil for an Auto Scaling group, and empty for a managed one that is yet to be made.
func (k *keeper) locate(build *state.Build, template *spec.Template, managed *awsworld.Managed) op.Op {
	build.Launch.Template = k.owned.Template
	var found awsworld.TemplateVersion
	if managed != nil {
		// Any other version would have EKS replace the nodes.
		found = k.stored().Find(func(v awsworld.TemplateVersion) bool {
			return v.Fingerprint == build.Fingerprint && v.Number == managed.TemplateVersion
		})
	}
	if found.Number == 0 {
		found = k.stored().Find(func(v awsworld.TemplateVersion) bool {
			return v.Fingerprint == build.Fingerprint && v.Equal(k.edition())
		})
	}
	if found.Number == 0 {
		add := k.addVersion(build.Fingerprint, k.edition())
		add.Template, add.Tuning, add.Managed = *template, build.Tuning, managed != nil
		return add
	}
	build.Launch.Version = strconv.Itoa(found.Number)
	// EKS gives the cluster's group to a managed one that names none.
	k.noteFirewalls(template, found.DefaultFirewall && managed == nil)
	return nil
}

func (k *keeper) addVersion(fingerprint string, edition awsworld.Edition) awsop.AddTemplateVersion {
	return awsop.AddTemplateVersion{
		Name: k.owned.Template, Owner: k.owner, Fingerprint: fingerprint, Edition: edition, Cluster: managedCluster(k.Source),
	}
}

func (k *keeper) noteFirewalls(template *spec.Template, getsDefault bool) {
	firewall, given := k.facts.ClusterFirewall, template.SecurityGroups
	if firewall != "" && !slices.Contains(given, firewall) && (len(given) > 0 || getsDefault) {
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
	next.Fields, next.Fingerprint = maps.Clone(build.Fields), base+"-"+k.facts.Trust
	if made := k.stored().Find(func(v awsworld.TemplateVersion) bool {
		return strings.HasPrefix(v.Fingerprint, base+"-") && !v.Untrusting
	}); made.Number > 0 {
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
